"""An Edit as an MP4 that plays everywhere: H.264 and AAC, in BT.709."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack, closing
from fractions import Fraction
from heapq import merge
from itertools import chain
from pathlib import Path
from typing import Any

import av
from av.container import OutputContainer
from av.video.frame import PictureType
from av.video.reformatter import ColorPrimaries, ColorRange, ColorTrc
from tqdm.auto import tqdm

from skaldkit.errors import OptionError, check_choice, check_range, warn_unused
from skaldkit.export.subtitles import Cue, asked_cues, beside, subtitle_kind, track_samples
from skaldkit.files import ENCODER_NAME, PathLike, replacing
from skaldkit.media.sound import SAMPLE_RATE
from skaldkit.render.compositing import pictures
from skaldkit.render.fitting import FITS, PIXEL_FORMAT
from skaldkit.render.lettering import Lettering
from skaldkit.render.mixing import LOUDNESS_LUFS, soundtrack
from skaldkit.timeline.edit import Edit
from skaldkit.timeline.frames import Rate, check_shape, place, read_rate

SUFFIXES = (".mp4", ".m4v", ".mov")
PRESETS = ("ultrafast", "superfast", "veryfast", "faster", "fast", "medium", "slow", "slower", "veryslow")
# LAME fails at a constant 160 kbit/s or more, and not at that average.
CODECS = {"aac": {"aac_coder": "fast"}, "mp3": {"abr": "1"}}
_BT709_MATRIX = 1


def render(
    edit: Edit,
    path: PathLike,
    *,
    size: tuple[int, int] | None = None,
    fps: Rate | None = None,
    aspect: str | None = None,
    fit: str = "pad",
    preset: str = "veryfast",
    crf: float = 20,
    subtitles: bool | str | None = None,
    font: PathLike | None = None,
    source_sound: bool = True,
    loudness_lufs: float | None = LOUDNESS_LUFS,
    sound_kbps: int = 160,
    sound_codec: str = "aac",
    overwrite: bool = False,
    progress: bool = True,
) -> Path:
    """Write the edit to `path`, which is replaced only once the video is complete.

    size, fps: by default what most of the edit's footage has. Odd sides are rounded down.
    aspect: "16:9", "9:16" or "1:1", in place of `size`.
    fit: for footage of another shape: "pad" with black, "blur" to fill those bars, "crop" to the middle,
        or "follow" to crop to the subject.
    preset, crf: x264's speed and quality.
    subtitles: True or "srt" for a file beside the video and a track inside it, "vtt" for the same in
        WebVTT, or "burn" to draw them into the picture.
    font: for those, and for titles and names.
    source_sound: False leaves the footage's own sound out, but for quotes and clips that play alone.
    sound_codec: "aac", or "mp3" for players that lack it.
    loudness_lufs: the integrated loudness, or None to leave the level as it is.
    overwrite: also replace a video or subtitles that skaldkit did not write. What the edit knows as
        its sources or its library's footage is never replaced.
    """
    path = Path(path).expanduser()
    check_options(path, size, fps, aspect, fit, preset, crf, subtitles, loudness_lufs)
    check_range("sound_kbps", sound_kbps, 16, 512)
    check_choice("sound_codec", sound_codec, CODECS)
    if subtitles != "burn" and not edit.lettered:
        warn_unused('without a title, a name or subtitles="burn"', font=font)
    edit.check_media()
    size, rate = edit.format(size, aspect, fps, subtitled=bool(subtitles))
    placed = place(edit.timeline, rate)
    cues = asked_cues(edit, subtitles, size, rate)

    with ExitStack() as stack:
        stack.enter_context(beside(path, cues, subtitle_kind(subtitles), overwrite=overwrite))
        draft = stack.enter_context(
            replacing(path, videos="any" if overwrite else "ours", sources=edit.source_files())
        )
        frames: Iterable[av.VideoFrame] = stack.enter_context(closing(pictures(placed, size, rate, fit)))
        if subtitles == "burn" or edit.lettered:
            burned, cues = (cues, []) if subtitles == "burn" else ([], cues)
            frames = Lettering(burned, edit.sentences, size, rate, font).over(frames)
        frames = stack.enter_context(
            tqdm(frames, f"Rendering {path.name}", placed[-1].end, unit="frame", disable=not progress)
        )
        sound = soundtrack(edit, placed, rate, source_sound=source_sound, loudness_lufs=loudness_lufs)
        stack.enter_context(closing(sound))
        with new_video(draft, "mov" if path.suffix.lower() == ".mov" else "mp4") as container:
            interleave(
                container,
                picture_track(container, frames, size, rate, {"preset": preset, "crf": str(crf)}),
                sound_track(container, sound, sound_codec, sound_kbps),
                *([_subtitle_track(container, cues)] if cues else []),
            )
    return path


def check_options(
    path: Path,
    size: tuple[int, int] | None = None,
    fps: Rate | None = None,
    aspect: str | None = None,
    fit: str = "pad",
    preset: str = "veryfast",
    crf: float = 20,
    subtitles: bool | str | None = None,
    loudness_lufs: float | None = LOUDNESS_LUFS,
) -> None:
    """Refuse what `render` would, as far as that can be told without the edit."""
    if path.suffix.lower() not in SUFFIXES:
        raise OptionError(
            f"Cannot render to {path}: a video's name must end in {', '.join(SUFFIXES)}. "
            "For a timeline, export to .otio, .edl or .xml."
        )
    check_shape(size, aspect)
    if fps is not None:
        read_rate(fps)
    check_choice("fit", fit, FITS)
    check_choice("preset", preset, PRESETS)
    check_range("crf", crf, 1, 51)  # 0 is lossless, in a profile that browsers do not play
    subtitle_kind(subtitles)
    if loudness_lufs is not None:
        check_range("loudness_lufs", loudness_lufs, -40, -8)


def new_video(path: Path, muxer: str = "mp4") -> OutputContainer:
    flags = {"movflags": "+faststart", "movie_timescale": str(SAMPLE_RATE)}
    return av.open(f"file:{path}", "w", format=muxer, container_options=flags)


def interleave(container: OutputContainer, *tracks: Iterable[av.Packet]) -> None:
    for packet in merge(*tracks, key=lambda packet: (packet.dts or 0) * float(packet.time_base or 0)):
        container.mux(packet)


def picture_track(
    container: OutputContainer,
    frames: Iterable[av.VideoFrame],
    size: tuple[int, int],
    rate: Fraction,
    options: dict[str, str],
) -> Iterator[av.Packet]:
    stream = container.add_stream("libx264", rate=rate, options=options)
    stream.metadata["encoder"] = ENCODER_NAME
    encoder = stream.codec_context
    encoder.width, encoder.height, encoder.pix_fmt = *size, PIXEL_FORMAT
    encoder.time_base, encoder.thread_type = 1 / rate, "FRAME"
    encoder.colorspace, encoder.color_range = _BT709_MATRIX, ColorRange.MPEG
    encoder.color_primaries, encoder.color_trc = ColorPrimaries.BT709, ColorTrc.BT709

    def packets() -> Iterator[av.Packet]:
        for number, frame in enumerate(frames):
            # A frame remembers its type in the source, which the encoder would take as an order.
            frame.pts, frame.time_base, frame.pict_type = number, 1 / rate, PictureType.NONE
            frame.duration = 1
            yield from stream.encode(frame)
        yield from stream.encode()

    return packets()


def sound_track(
    container: OutputContainer,
    frames: Iterable[av.AudioFrame],
    codec: str,
    kbps: int,
    rate: int = SAMPLE_RATE,
    **options: str,
) -> Iterator[av.Packet]:
    stream: Any = container.add_stream(codec, rate=rate, options=CODECS[codec] | options, layout="stereo")
    stream.codec_context.bit_rate = 1000 * kbps
    return (packet for frame in chain(frames, [None]) for packet in stream.encode(frame))


def _subtitle_track(container: OutputContainer, cues: Sequence[Cue]) -> Iterator[av.Packet]:
    # The packets are ours. The encoder is opened only to write the track's description, which MP4 requires.
    stream: Any = container.add_stream("mov_text")
    stream.codec_context.subtitle_header = b"[Script Info]\nScriptType: v4.00+\n"
    stream.time_base = stream.codec_context.time_base = millisecond = Fraction(1, 1000)

    def packets() -> Iterator[av.Packet]:
        for start_ms, duration_ms, content in track_samples(cues):
            packet = av.Packet(content)
            packet.stream, packet.time_base = stream, millisecond
            packet.pts, packet.dts, packet.duration = start_ms, start_ms, duration_ms
            yield packet

    return packets()
