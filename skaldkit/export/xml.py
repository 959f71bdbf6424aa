"""Final Cut 7 XML, in the shape in which Premiere writes it."""

import math
from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import suppress
from fractions import Fraction
from functools import cache, cached_property
from itertools import count
from pathlib import Path, PurePath
from urllib.parse import quote
from xml.etree.ElementTree import Element, SubElement, indent, tostring

from skaldkit.errors import FootageError
from skaldkit.export.layout import BLACK, STILL_LEAD_S, File, Layout, Piece
from skaldkit.export.timecode import SMPTE_RATES, drops_frames, label
from skaldkit.media.frame import Orientation
from skaldkit.media.photo import nearness
from skaldkit.media.sound import SAMPLE_RATE, sound_format
from skaldkit.media.video import Video
from skaldkit.timeline.frames import Join

_ATTRIBUTES = ("id", "frameBlend", "version", "premiereChannelType")
_TRANSITION = {"effectcategory": "Dissolve", "effecttype": "transition", "mediatype": "video"}
_MOTION = {"effectid": "basic", "effectcategory": "motion", "effecttype": "motion", "mediatype": "video"}
_TEXTS = {"title": (44, 0.0), "name": (24, 0.24)}  # the size of the letters, and how far below the middle


class Xml(Layout):
    draws_text = moves_photos = True

    @cached_property
    def _orientation_of(self) -> Callable[[Path], Orientation]:
        """Opens each video once an export."""
        return cache(_orientation)

    def losses(self) -> Iterator[str]:
        yield from super().losses()
        videos = {piece.file.path for piece in self.pictures if piece.file.info and not piece.file.info.still}
        if mirrored := sorted(path.name for path in videos if self._orientation_of(path).mirrored):
            yield f"An XML cannot say that {', '.join(mirrored)} should be mirrored. Flip it there, if it is not."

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
        self._sound_of = cache(sound_format)
        self._linked: dict[int | None, list[tuple[Element, dict[str, object]]]] = defaultdict(list)
        pictures, sounds = _node("track", *self._items(self.pictures)), list(self._sound_tracks())
        for clip, items in self._linked.items():
            for item, _ in items if clip is not None and len(items) > 1 else []:
                item.extend(_node("link", linkclipref=other.get("id"), **place) for other, place in items)
        texts = [_node("track", *own) for kind in _TEXTS if (own := list(self._texts(kind)))]
        video = _node("video", _node("format", _picture(*self.size, self.rate)), pictures, *texts)
        mix = _node("format", _node("samplecharacteristics", depth=16, samplerate=SAMPLE_RATE))
        outputs = (
            _node("group", _node("channel", index=at), index=at, numchannels=1, downmix=0) for at in (1, 2)
        )
        audio = _node("audio", mix, _node("outputs", *outputs), *sounds, numOutputChannels=2)
        parts = [_timecode(0, self.rate, self.drop_frame), _node("media", video, audio)]
        parts += [_node("marker", name=text, in_=first, out=end) for text, first, end, _ in self.markers()]
        name, frames = self.name, self.pictures[-1].end
        sequence = _node("sequence", _rate(self.rate), *parts, id="sequence-1", name=name, duration=frames)
        root = _node("xmeml", _node("project", _node("children", sequence), name=name), version=4)
        indent(root, "    ")
        return f'<?xml version="1.0" encoding="UTF-8"?>\n{tostring(root, "unicode")}\n'

    def _sound_tracks(self) -> Iterator[Element]:
        """A track holds one channel. Stereo is a pair of them, which no other sound shares."""
        numbers = count(1)
        for pieces in list(self.tracks.values())[1:]:
            for stereo in (True, False):
                own = [(piece, self._sound_of(piece.file.path).channels) for piece in pieces]
                own = [(piece, channels) for piece, channels in own if (channels == 2) == stereo]
                for channel in range(max((channels for _, channels in own), default=0)):
                    items = self._items(
                        [piece for piece, has in own if channel < has], next(numbers), channel
                    )
                    track = _node("track", *items)
                    if stereo:
                        pair = {"currentExplodedTrackIndex": str(channel), "totalExplodedTrackCount": "2"}
                        track.attrib |= pair | {"premiereTrackType": "Stereo"}
                        SubElement(track, "outputchannelindex").text = str(channel + 1)
                    yield track

    def _items(self, pieces: list[Piece], track: int = 1, channel: int | None = None) -> Iterator[Element]:
        """Under a transition a clip's start or end is -1, and its in and out take in the whole transition."""
        places = count(1)
        for piece, closing in zip(pieces, [*(later.opening for later in pieces[1:]), Join()], strict=True):
            join, start = piece.opening, round(piece.start)
            if join.after:
                name = "Dip to Color Dissolve" if join.kind == "fade" else "Cross Dissolve"
                effect = _node("effect", name=name, effectid=name, **_TRANSITION)
                span = {"start": piece.first - join.before, "end": piece.first + join.after}
                next(places)
                yield _node("transitionitem", _rate(self.rate), effect, **span, alignment="center")
            span = {"start": -1 if join.after else piece.first, "end": -1 if closing.after else piece.end}
            span |= {"in": start - join.before, "out": start + piece.count + closing.after}
            place: dict[str, object] = {"mediatype": "video", "trackindex": track, "clipindex": next(places)}
            if piece.file is BLACK:
                yield self._generator(
                    "Color",
                    "Matte",
                    "Black",
                    span,
                    _parameter("fillcolor", _node("value", alpha=255, red=0, green=0, blue=0)),
                )
                continue
            about = {"id": f"clipitem-{next(self._numbers)}", "frameBlend": "FALSE", "name": piece.file.name}
            parts = [_rate(self.rate), self._file(piece.file)]
            if channel is None:
                parts += self._motion(piece.file, span["in"], span["out"])
            else:
                sound = self._sound_of(piece.file.path)
                parts.append(
                    _node("sourcetrack", mediatype="audio", trackindex=sound.first_channel + channel + 1)
                )
                about["premiereChannelType"] = "stereo" if sound.channels == 2 else "mono"
                place |= {"mediatype": "audio"} | ({"groupindex": 1} if sound.channels == 2 else {})
            item = _node(
                "clipitem", *parts, **about, duration=math.ceil(piece.file.length_s * self.rate), **span
            )
            self._linked[piece.clip].append((item, place))
            yield item

    def _motion(self, file: File, first: int, end: int) -> list[Element]:
        """Premiere maps pixel to pixel and ignores a file's rotation, so it is told both."""
        assert file.info is not None
        scale = 100 * min(self.size[0] / file.info.width, self.size[1] / file.info.height)
        degrees = 0 if file.info.still else self._orientation_of(file.path).clockwise
        keyframes = [
            _node("keyframe", when=at, value=f"{scale * nearness(float(at / self.rate - STILL_LEAD_S)):.2f}")
            for at in ((first, end) if file.info.still else ())
        ]
        if abs(scale - 100) < 0.01 and not (degrees or keyframes):
            return []
        parameters = (
            _parameter("scale", *keyframes, value=f"{scale:.2f}"),
            _parameter("rotation", value=degrees),
        )
        return [_node("filter", _node("effect", *parameters, name="Basic Motion", **_MOTION))]

    def _texts(self, kind: str) -> Iterator[Element]:
        letters, below = _TEXTS[kind]
        for text, first, end in self.captions(kind):
            looks = (
                _parameter("fontsize", value=letters),
                _parameter("origin", _node("value", horiz=0, vert=below)),
            )
            span = {"start": first, "end": end, "in": 0, "out": end - first}
            yield self._generator("Text", "Text", text, span, _parameter("str", value=text), *looks)

    def _generator(
        self, kind: str, category: str, name: str, span: dict[str, int], *parameters: Element
    ) -> Element:
        about = {
            "effectid": kind,
            "effectcategory": category,
            "effecttype": "generator",
            "mediatype": "video",
        }
        parts = _rate(self.rate), _node("effect", *parameters, name=kind, **about)
        return _node(
            "generatoritem",
            *parts,
            id=f"clipitem-{next(self._numbers)}",
            name=name,
            duration=span["out"],
            **span,
        )

    def _file(self, file: File) -> Element:
        """A file is described where it first plays, and from then on named by its id."""
        if file in self._file_ids:
            return _node("file", id=self._file_ids[file])
        self._file_ids[file] = f"file-{len(self._file_ids) + 1}"
        info, rate, media = file.info, file.rate if file.rate in SMPTE_RATES else self.rate, []
        if info:
            turned = not info.still and self._orientation_of(file.path).transposed
            size = (info.height, info.width) if turned else (info.width, info.height)
            media.append(_node("video", _picture(*size, rate)))
        if info is None or info.has_sound:
            sound = self._sound_of(file.path)
            about = _node("samplecharacteristics", depth=sound.bits, samplerate=sound.sample_rate)
            media.append(_node("audio", about, channelcount=sound.all_channels))
        parts = [_timecode(file.start_frame(rate), rate, drops_frames(info, rate)), _node("media", *media)]
        names = {"id": self._file_ids[file], "name": file.name, "pathurl": address(file.path)}
        return _node("file", _rate(rate), *parts, **names, duration=math.ceil(file.length_s * rate))


def address(path: PurePath) -> str:
    """As Premiere writes one: file://localhost/C%3a/footage/a.mov, or with a server's name for a share."""
    escaped = quote(path.as_posix(), errors="surrogateescape").replace("%3A", "%3a")
    return (
        f"file:{escaped}"
        if path.drive.startswith("\\\\")
        else f"file://localhost/{escaped.removeprefix('/')}"
    )


def _orientation(path: Path) -> Orientation:
    with suppress(FootageError), Video(path) as video:
        return video.orientation
    return Orientation()


def _parameter(name: str, *children: Element, **values: object) -> Element:
    return _node("parameter", *children, parameterid=name, name=name.capitalize(), **values)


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
