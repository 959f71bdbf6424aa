"""A small MP4 of an Edit. Each clip is encoded and kept by itself, so a change costs only the clips that it touches."""

import io
import math
from collections.abc import Iterator, Sequence
from contextlib import closing
from dataclasses import replace
from fractions import Fraction
from functools import partial
from itertools import islice
from pathlib import Path

import av
from av.container import OutputContainer

from skaldkit import __version__
from skaldkit.cache import cached
from skaldkit.files import PathLike
from skaldkit.media.pictures import fitted
from skaldkit.media.source import stamp_of
from skaldkit.render.compositing import pictures
from skaldkit.render.lettering import Lettering
from skaldkit.render.mixing import soundtrack
from skaldkit.render.mp4 import interleave, new_video, picture_track, sound_track
from skaldkit.timeline.edit import Edit
from skaldkit.timeline.frames import Join, Placed, place
from skaldkit.workers import aside

BOX, SAMPLE_RATE = (426, 426), 24_000  # an MP3 this small holds no higher tones anyway
# With no B-frames and one set of parameters, pieces can be cut short and joined without decoding them.
_X264 = {"preset": "veryfast", "crf": "32", "bf": "0", "x264-params": "stitchable=1"}


def preview(edit: Edit, font: PathLike | None = None) -> bytes:
    edit.check_media()
    size, rate = edit.format()
    width, height = fitted(size, BOX) if max(size) > max(BOX) else size
    pieces = _Pieces(edit, (max(width, 16), max(height, 16)), rate / 2 if rate > 30 else rate, font)
    heard = [(item.first, item.end, edit.voices(item.clip)) for item in pieces.placed]
    sounds = [sound.key for sound in edit.sounds]

    def join(path: Path) -> None:
        sound = soundtrack(edit, pieces.placed, pieces.rate, sample_rate=SAMPLE_RATE, keep=True)
        with new_video(path) as container, closing(sound), aside() as start:
            packets = start(
                list, sound_track(container, sound, "mp3", 48, SAMPLE_RATE, compression_level="7")
            )
            interleave(container, pieces.track(container), packets())

    return cached("previews", repr((pieces.keys, heard, sounds)), ".mp4", join).read_bytes()


class _Pieces:
    """A clip's piece starts with the dissolve into it, and ends before the one out of it."""

    def __init__(self, edit: Edit, size: tuple[int, int], rate: Fraction, font: PathLike | None) -> None:
        self.placed, self.rate, self._size = place(edit.timeline, rate), rate, size
        self._lettering = Lettering([], edit.sentences, size, rate, font if edit.lettered else None)
        starts = [item.first - item.lead for item in self.placed]
        self._spans = list(zip(starts, [*starts[1:], self.placed[-1].end], strict=True))
        self.keys = []
        for at, span in enumerate(self._spans):
            texts = self._lettering.within(*span)
            lettered = texts and (texts, font and (str(font), stamp_of(Path(font).expanduser())))
            self.keys.append(repr((__version__, size, rate, list(map(_look, self._shown(at))), lettered)))

    def track(self, container: OutputContainer) -> Iterator[av.Packet]:
        files = [
            cached("pieces", key, ".mp4", partial(self._write, at), prune=False).read_bytes()
            for at, key in enumerate(self.keys)
        ]
        with av.open(io.BytesIO(files[0]), "r", format="mp4") as first:
            stream = container.add_stream_from_template(first.streams.video[0])
            stream.metadata.update(first.streams.video[0].metadata)

        def packets() -> Iterator[av.Packet]:
            tick = 1 / self.rate
            for file, span in zip(files, self._spans, strict=True):
                with av.open(io.BytesIO(file), "r", format="mp4") as piece:
                    for number, packet in zip(range(*span), piece.demux(video=0), strict=False):
                        packet.stream, packet.time_base = stream, tick
                        packet.pts, packet.dts, packet.duration = number, number, 1
                        yield packet

        return packets()

    def _shown(self, at: int) -> Sequence[Placed]:
        """The clip, after the one that dissolves into it.

        It is as long as rounding could make it anywhere, so that its piece still serves once it has moved.
        """
        item = self.placed[at]
        if not item.closing.before and not self._lettering.within(*self._spans[at]):
            item = replace(
                item, end=max(item.end, item.first + math.ceil(item.clip.duration_s * self.rate - 1e-6))
            )
        return (
            [replace(self.placed[at - 1], opening=Join()), item]
            if item.opening.kind == "dissolve"
            else [item]
        )

    def _write(self, at: int, path: Path) -> None:
        *before, item = self._shown(at)
        with (
            closing(pictures([*before, item], self._size, self.rate, "pad")) as frames,
            new_video(path) as container,
        ):
            earlier = sum(each.count - each.closing.before for each in before)
            own = self._lettering.over(islice(frames, earlier, None), self._spans[at][0])
            interleave(container, picture_track(container, own, self._size, self.rate, _X264))


def _look(item: Placed) -> tuple[object, ...]:
    """All that a clip's pictures depend on, wherever it lies."""
    clip, shot = item.clip, item.clip.shot
    times_s = [
        round(float(own), 6) for own in (shot.start_s, shot.end_s, clip.start_s, clip.end_s, clip.hold_s)
    ]
    return shot.source.fingerprint, times_s, item.count, item.opening, item.closing
