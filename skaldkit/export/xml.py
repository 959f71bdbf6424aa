"""Final Cut 7 XML, which Premiere and Resolve read."""

import math
from collections.abc import Iterator
from fractions import Fraction
from itertools import count
from xml.etree.ElementTree import Element, SubElement, indent, tostring

from skaldkit.export.layout import File, Layout, Piece
from skaldkit.export.timecode import SMPTE_RATES, drops_frames, label, start_frame
from skaldkit.media.sound import SAMPLE_RATE
from skaldkit.timeline.frames import Join

_ATTRIBUTES = ("id", "frameBlend", "version")
_TRANSITION = {"effectcategory": "Dissolve", "effecttype": "transition", "mediatype": "video"}


class Xml(Layout):
    def fit_fade(self, old: Piece | None, new: Piece, join: Join) -> Join:
        """A dip is black in its middle, and both files must reach to its ends."""
        if old is None or old.file.info is None:
            return Join()
        spare = round(old.file.info.duration_s * self.rate - old.start - old.count)
        before = max(0, min(join.before, join.after, round(new.start), spare))
        return Join("fade", before, max(0, min(join.after, before + 1, spare)))

    def cut_in(self, piece: Piece) -> list[Piece]:
        """A fade is one transition, and a held frame is cut in again and again."""
        held = range(piece.first, piece.end) if piece.frozen else []
        return [Piece(piece.file, at, at + 1, piece.start) for at in held] or [piece.slid()]

    def text(self) -> str:
        self._file_ids, self._numbers = dict[File, str](), count(1)
        pictures, *sounds = (_node("track", *self._items(track)) for track in self.tracks.values() if track)
        video = _node("video", _node("format", _picture(*self.size, self.rate)), pictures)
        parts = [_timecode(0, self.rate, self.drop_frame), _node("media", video, _node("audio", *sounds))]
        parts += [_node("marker", name=text, in_=first, out=end) for text, first, end, _ in self.markers()]
        name, frames = self.name, self.pictures[-1].end
        sequence = _node("sequence", _rate(self.rate), *parts, id="sequence-1", name=name, duration=frames)
        root = _node("xmeml", _node("project", _node("children", sequence), name=name), version=4)
        indent(root, "    ")
        return f'<?xml version="1.0" encoding="UTF-8"?>\n{tostring(root, "unicode")}\n'

    def _items(self, pieces: list[Piece]) -> Iterator[Element]:
        """Under a transition a clip's start or end is -1, and its in and out take in the whole transition."""
        for piece, closing in zip(pieces, [*(later.opening for later in pieces[1:]), Join()], strict=True):
            join, start = piece.opening, round(piece.start)
            if join.after:
                name = "Dip to Color Dissolve" if join.kind == "fade" else "Cross Dissolve"
                effect = _node("effect", name=name, effectid=name, **_TRANSITION)
                span = {"start": piece.first - join.before, "end": piece.first + join.after}
                yield _node("transitionitem", _rate(self.rate), effect, **span, alignment="center")
            about = {"id": f"clipitem-{next(self._numbers)}", "frameBlend": "FALSE", "name": piece.file.name}
            span = {"start": -1 if join.after else piece.first, "end": -1 if closing.after else piece.end}
            span |= {"in": start - join.before, "out": start + piece.count + closing.after}
            parts = [_rate(self.rate), self._file(piece.file)]
            if pieces is not self.pictures:
                parts.append(_node("sourcetrack", mediatype="audio", trackindex=1))
            yield _node("clipitem", *parts, **about, duration=piece.count, **span)

    def _file(self, file: File) -> Element:
        """A file is described where it first plays, and from then on named by its id."""
        if file in self._file_ids:
            return _node("file", id=self._file_ids[file])
        self._file_ids[file] = f"file-{len(self._file_ids) + 1}"
        info, rate = file.info, file.rate if file.rate in SMPTE_RATES else self.rate
        media = [_node("video", _picture(info.width, info.height, rate))] if info else []
        if info is None or info.has_sound:
            media.append(_node("audio", _node("samplecharacteristics", depth=16, samplerate=SAMPLE_RATE)))
        parts = [_timecode(start_frame(info, rate), rate, drops_frames(info, rate)), _node("media", *media)]
        about = {"id": self._file_ids[file], "name": file.name, "pathurl": file.path.as_uri()}
        return _node("file", _rate(rate), *parts, **about, duration=math.ceil(file.length_s * rate))


def _picture(width: int, height: int, rate: Fraction) -> Element:
    return _node("samplecharacteristics", _rate(rate), width=width, height=height, pixelaspectratio="square")


def _timecode(frame: int, rate: Fraction, drops: bool) -> Element:
    mode = "DF" if drops else "NDF"
    return _node("timecode", _rate(rate), string=label(frame, rate, drops), frame=frame, displayformat=mode)


def _rate(rate: Fraction) -> Element:
    return _node("rate", timebase=round(rate), ntsc="FALSE" if rate.denominator == 1 else "TRUE")


def _node(tag: str, *children: Element, **values: object) -> Element:
    """Each keyword is a child with that text (`in_` gives <in>), unless it is one of `_ATTRIBUTES`."""
    node = Element(tag, {key: str(values.pop(key)) for key in _ATTRIBUTES if key in values})
    for key, value in values.items():
        SubElement(node, key.rstrip("_")).text = str(value)
    node.extend(children)
    return node
