"""The options that shape a finished video or timeline, for each command that writes one, and `render`."""

import argparse
import re
from pathlib import Path
from typing import TYPE_CHECKING, Any

from skaldkit.errors import FileError, OptionError, warn_unused

if TYPE_CHECKING:
    from skaldkit.timeline.edit import Edit

_TIMING = ("narrate", "voice", "voice_over", "music", "length_s", "words_per_minute")
_TIMELINE = ("size", "fps", "aspect", "subtitles")
_PICTURE_AND_MIX = ("fit", "preset", "crf", "loudness_lufs", "font")
_MUSIC = "a sound file to play under the whole edit"


def register(commands: argparse._SubParsersAction[argparse.ArgumentParser]) -> None:
    parser = commands.add_parser("render", help="turn a saved edit into a video, or into another timeline")
    parser.add_argument("edit", type=Path, metavar="EDIT.otio", help="an edit that skaldkit saved")
    parser.add_argument(
        "--footage", type=Path, metavar="FOLDER", help="where to look for files that have moved"
    )
    parser.add_argument("--music", type=Path, metavar="FILE", help=_MUSIC)
    parser.add_argument("--as-saved", action="store_true", help="ignore changes made in another program")
    add_output_options(parser)
    parser.set_defaults(run=_render)


def add_timing_options(parser: argparse.ArgumentParser) -> None:
    group = parser.add_argument_group("speech, music and length")
    group.add_argument(
        "--narrate", action="store_true", default=None, help="speak the script with a local voice"
    )
    group.add_argument(
        "--voice", metavar="NAME", help="a Piper voice's name or .onnx file; implies --narrate"
    )
    group.add_argument("--voice-over", type=Path, metavar="FILE", help="your own recording of the script")
    group.add_argument("--music", type=Path, metavar="FILE", help=_MUSIC)
    group.add_argument("--length", dest="length_s", type=float, metavar="SECONDS", help="of the whole edit")
    group.add_argument(
        "--words-per-minute", type=float, metavar="N", help="the pace of speech (default: 150)"
    )


def timing_options(options: argparse.Namespace) -> dict[str, Any]:
    """The keywords for `assemble`, of those options that were given."""
    return _given(options, _TIMING)


def add_output_options(parser: argparse.ArgumentParser, default: str | Path | None = None) -> None:
    """Without a `default`, -o is required."""
    add = parser.add_argument_group("output").add_argument
    add(
        *("-o", "--output"),
        type=Path,
        default=default,
        required=default is None,
        metavar="FILE",
        help="a video (.mp4) or a timeline (.otio, .edl, .xml)"
        + (" (default: %(default)s)" if default else ""),
    )
    add(
        "--subtitles",
        nargs="?",
        const="srt",
        choices=["srt", "vtt", "burn", "none"],
        help="a file beside the video and a track in it (srt, if no choice follows), or burned-in text",
    )
    add("--save", type=Path, metavar="EDIT.otio", help="also keep the edit whole, with its runners-up")
    add(
        "--font",
        type=Path,
        metavar="FILE",
        help="a .ttf or .otf font for titles, names and burned-in subtitles",
    )
    add("--size", type=_size, metavar="WxH", help="such as 1280x720 (default: that of most of the footage)")
    add("--fps", metavar="RATE", help="such as 25 or 29.97 (default: that of most of the footage)")
    add("--aspect", choices=["16:9", "9:16", "1:1"], help="the shape of the picture")
    add(
        "--fit", choices=["pad", "blur", "crop", "follow"], help="for footage of another shape (default: pad)"
    )
    add("--transition", choices=["cut", "dissolve", "fade"], help="how all clips are joined")
    add("--transition-s", type=float, metavar="SECONDS", help="its length (default: 0.5)")
    add("--overwrite", action="store_true", help="replace a video or subtitles that skaldkit did not write")
    add("--mute-footage", action="store_true", help="leave out the footage's own sound")
    add("--loudness", dest="loudness_lufs", type=float, metavar="LUFS", help="the target (default: -16)")
    add("--preset", help="x264's speed, from ultrafast to veryslow (default: veryfast)")
    add("--crf", type=float, metavar="N", help="x264's quality, from 1 (best) to 51 (default: 20)")


def check_output(options: argparse.Namespace) -> None:
    """Refuse a bad name or option before any slow work."""
    from skaldkit.editing.timing import check_timing
    from skaldkit.export import timelines
    from skaldkit.render import mp4
    from skaldkit.timeline.parts import Transition

    output = options.output.expanduser()
    if output.suffix.lower() in timelines.SUFFIXES:
        timelines.check_options(output, **_given(options, _TIMELINE))
        warn_unused("on a timeline", **_given(options, _PICTURE_AND_MIX))
    elif output.suffix.lower() in mp4.SUFFIXES:
        mp4.check_options(output, **_given(options, _TIMELINE + _PICTURE_AND_MIX[:-1]))
    else:
        raise OptionError(
            f"Cannot write {output}: the name must end in {', '.join(mp4.SUFFIXES)} for a video, "
            f"or in {', '.join(timelines.SUFFIXES)} for a timeline."
        )
    if options.save and Path(options.save).suffix.lower() != ".otio":
        raise OptionError(
            f"Only an .otio file holds a whole edit. Give --save one in place of {options.save}."
        )
    Transition(options.transition or "cut", options.transition_s or 0)
    if not options.transition:
        warn_unused("without --transition", **{"--transition-s": options.transition_s})
    timing = timing_options(options)
    check_timing(**{name: value for name, value in timing.items() if name not in ("voice", "music")})
    for name, path in _given(options, ("music", "voice_over", "font")).items():
        if not path.expanduser().is_file():
            raise FileError(f"{path}, given for --{name.replace('_', '-')}, is not a file. Check the path.")


def write_output(edit: Edit, options: argparse.Namespace) -> Path:
    """Render or export, as the name's suffix says, and print what was written."""
    from skaldkit.export import timelines

    if options.transition:
        edit = edit.with_transitions(
            options.transition, 0.5 if options.transition_s is None else options.transition_s
        )
    if options.save:
        print(f"Saved {edit.save(options.save)}.")
    both = {"source_sound": not options.mute_footage, "overwrite": options.overwrite}
    if options.output.suffix.lower() in timelines.SUFFIXES:
        path = edit.export(options.output, **both, **_given(options, _TIMELINE))
    else:
        path = edit.render(options.output, **both, **_given(options, _TIMELINE + _PICTURE_AND_MIX))
    beside = options.subtitles in ("srt", "vtt") and any(sentence.text for sentence in edit.sentences)
    also = f" and {path.with_suffix('.' + options.subtitles).name}" if beside else ""
    print(f"Wrote {path}{also}: {len(edit.timeline)} clips, {edit.duration_s:.1f} s.")
    return path


def _render(options: argparse.Namespace) -> None:
    from skaldkit.timeline.edit import Edit

    check_output(options)
    edit = Edit.load(options.edit, footage=options.footage, as_saved=options.as_saved)
    write_output(edit.with_music(options.music) if options.music else edit, options)


def _given(options: argparse.Namespace, names: tuple[str, ...]) -> dict[str, Any]:
    return {name: value for name in names if (value := getattr(options, name, None)) not in (None, "none")}


def _size(text: str) -> tuple[int, int]:
    match = re.fullmatch(r"\s*(\d+)\s*[xX×]\s*(\d+)\s*", text)
    if match is None:
        raise argparse.ArgumentTypeError(f"{text!r} is not a size. Write it as 1280x720.")
    return int(match[1]), int(match[2])
