"""Writing an Edit as a timeline for an editor, in the format that the file's name asks for."""

from dataclasses import replace
from fractions import Fraction
from pathlib import Path

from skaldkit.errors import FileError, FootageError, OptionError, warn
from skaldkit.export.edl import Edl
from skaldkit.export.otio import MAX_BYTES, Otio, has_runners_up
from skaldkit.export.subtitles import asked_cues, beside, subtitle_kind
from skaldkit.export.timecode import SMPTE_RATES, smpte_rate
from skaldkit.export.xml import Xml
from skaldkit.files import PathLike, check_target, fingerprint, replacing
from skaldkit.timeline import saving
from skaldkit.timeline.edit import Edit
from skaldkit.timeline.frames import Rate, check_shape, read_rate
from skaldkit.timeline.parts import Sound

SUFFIXES = {".otio": Otio, ".edl": Edl, ".xml": Xml}


def export(
    edit: Edit,
    path: PathLike,
    *,
    size: tuple[int, int] | None = None,
    fps: Rate | None = None,
    aspect: str | None = None,
    subtitles: bool | str | None = None,
    source_sound: bool = True,
    overwrite: bool = False,
    whole: bool = False,
) -> Path:
    """Write a timeline that points at the original media: .otio, .edl (CMX 3600) or .xml (Final Cut 7).

    The options mean what they do for `render`. Synthesised narration and subtitles are written beside it.
    `whole` is what `Edit.save` passes, to keep what does not play.
    """
    path = Path(path).expanduser()
    check_options(path, size, fps, aspect, subtitles)
    form = SUFFIXES[path.suffix.lower()]
    if whole and not form.holds_edit:
        raise OptionError(f"Only an .otio file holds a whole edit. Name one in place of {path}, or export.")
    check_target(path, sources=edit.source_files())
    if not (whole or overwrite) and form.holds_edit and has_runners_up(path):
        raise FileError(
            f"{path} is a saved edit, which would lose its runners-up. Call save in place of export (--save), "
            "or pass overwrite=True (--overwrite)."
        )
    edit = edit if whole else saving.what_plays(edit)
    size, rate = edit.format(size, aspect, fps, subtitled=bool(subtitles))
    if not form.any_rate and rate not in SMPTE_RATES:
        odd, rate = rate, smpte_rate(rate)
        warn(f"There is no timecode at {_fps(odd)} fps, so {path.name} is a timeline at {_fps(rate)} fps.")
    try:
        edit.check_media()
    except FootageError as error:
        if not form.holds_edit:
            raise
        warn(f"{path.name} is saved, but will not render as things are. {error}")
    cues = asked_cues(edit, subtitles, size, rate)
    with beside(path, cues, subtitle_kind(subtitles), overwrite=overwrite), replacing(path) as draft:
        edit = _with_narration_in(path.parent.resolve(), path.stem, edit)
        layout = form(edit, path, rate, size, source_sound)
        for loss in [] if whole else layout.losses():
            warn(loss)
        text = layout.text()
        if draft.write_bytes(text.encode()) > MAX_BYTES:
            raise FileError(
                f"{path} would pass the limit of {MAX_BYTES:,} bytes. Export it, or save it in chapters."
            )
    return path


def check_options(
    path: Path,
    size: tuple[int, int] | None = None,
    fps: Rate | None = None,
    aspect: str | None = None,
    subtitles: bool | str | None = None,
) -> None:
    """Refuse what `export` would, as far as that can be told without the edit."""
    if path.suffix.lower() not in SUFFIXES:
        raise OptionError(f"Cannot export to {path}: a timeline's name must end in {', '.join(SUFFIXES)}.")
    check_shape(size, aspect)
    if subtitle_kind(subtitles) == "burn":
        raise OptionError(f"{path} is a timeline, with no picture to burn text into. Choose srt or vtt.")
    if fps is not None and read_rate(fps) not in SMPTE_RATES and not SUFFIXES[path.suffix.lower()].any_rate:
        raise OptionError(
            f"{path} needs a rate with a timecode, and {fps} fps has none. "
            f"Choose one of {', '.join(map(_fps, SMPTE_RATES))}."
        )


def _with_narration_in(folder: Path, stem: str, edit: Edit) -> Edit:
    """Give synthesised speech a file. It is named by its content, so no other take is replaced."""
    copies: dict[str, Path] = {}

    def kept(sound: Sound) -> Sound:
        if sound.fingerprint not in copies:
            sound.check()
            copy = copies[sound.fingerprint] = folder / f"{stem}.narration-{sound.fingerprint[:8]}.wav"
            if copy.exists() and fingerprint(copy) != sound.fingerprint:
                raise FileError(
                    f"The narration would overwrite {copy}, which was edited. Move that file away."
                )
            with replacing(copy) as draft:
                draft.write_bytes(sound.wav or sound.path.read_bytes())
        return replace(sound, path=copies[sound.fingerprint], wav=None)

    return replace(edit, sounds=tuple(kept(sound) if sound.synthesised else sound for sound in edit.sounds))


def _fps(rate: Fraction) -> str:
    return f"{float(rate):.5g}"
