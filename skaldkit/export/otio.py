"""OpenTimelineIO: a timeline for editors, whose metadata holds the whole edit so that it opens again."""

import hashlib
import json
import math
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import msgspec
import opentimelineio as otio
from opentimelineio import schema
from opentimelineio.opentime import RationalTime, TimeRange

from skaldkit.errors import FileError
from skaldkit.export.layout import BLACK, Layout, Piece
from skaldkit.files import PathLike, as_input
from skaldkit.timeline import saving
from skaldkit.timeline.edit import Edit

MAX_BYTES = 500_000_000
_DAMAGE = (ValueError, TypeError, LookupError, ArithmeticError, RecursionError, otio.exceptions.OTIOError)


class _Payload(msgspec.Struct):
    """What an .otio holds under "skaldkit" in its metadata."""

    version: int
    tracks: str = ""  # a digest of the tracks as they were written
    edit: str = ""  # text, so that other programs carry it along without rounding a number


class Otio(Layout):
    any_rate = holds_edit = True

    def text(self) -> str:
        timeline = schema.Timeline(self.name, global_start_time=RationalTime(0, self.rate))
        for name, pieces in self.tracks.items():
            kind = "Video" if pieces is self.pictures else "Audio"
            timeline.tracks.extend([schema.Track(name, [*self._items(pieces)], kind=kind)] if pieces else [])
        for text, at, end, colour in self.markers():
            timeline.tracks.markers.append(schema.Marker(text, TimeRange(at, end - at, self.rate), colour))
        payload = _Payload(saving.VERSION, _digest(timeline), saving.to_text(self.edit, self.folder))
        timeline.metadata["skaldkit"] = msgspec.to_builtins(payload)
        return otio.core.serialize_json_to_string(timeline)

    def _items(self, pieces: list[Piece]) -> Iterator[otio.core.Composable]:
        for end, piece in zip([0, *(piece.end for piece in pieces)], pieces, strict=False):
            if end < piece.first:
                yield self._item(Piece(BLACK, end, piece.first))
            if (join := piece.opening).after:
                sides = (RationalTime(frames, self.rate) for frames in (join.before, join.after))
                yield schema.Transition("Cross Dissolve", "SMPTE_Dissolve", *sides)
            yield self._item(piece)

    def _item(self, piece: Piece) -> otio.core.Item:
        """A clip starts in its file's own frames, and lasts in the timeline's."""
        file, span = piece.file, TimeRange(0, piece.count, self.rate)
        if file is BLACK:
            return schema.Gap(source_range=span)
        whole = TimeRange(file.start_frame(file.rate), math.ceil(file.length_s * file.rate), file.rate)
        reference = schema.ExternalReference(file.path.as_posix(), whole)  # Resolve refuses file://
        reference.name = file.name
        into = RationalTime(round(piece.start * file.rate / self.rate, 6), file.rate)
        played = TimeRange(whole.start_time + into, span.duration)
        effects = [schema.FreezeFrame()] if piece.frozen else []
        return schema.Clip(file.name, reference, played, effects=effects)


def load(path: PathLike, *, footage: PathLike | None = None, as_saved: bool = False) -> Edit:
    """Open an .otio file that `export` wrote. See `Edit.load`."""
    path = Path(path).expanduser()
    folder = None if footage is None else Path(footage).expanduser().resolve()
    if folder is not None and not folder.is_dir():
        raise FileError(f"{folder} is not a folder. Name the one that holds the edit's footage.")
    if path.suffix.lower() in (".edl", ".xml"):
        raise FileError(f"{path} does not hold the whole edit. Save an edit as .otio to open it again.")
    if not path.is_file():
        raise FileError(f"{path} is not a file. Check the path.")
    if path.stat().st_size > MAX_BYTES:
        raise FileError(f"{path} is larger than {MAX_BYTES:,} bytes, the limit for a saved edit.")
    try:
        document = json.loads(as_input(path).read_bytes())
        if not isinstance(document, dict) or "skaldkit" not in (document.get("metadata") or {}):
            raise FileError(
                f"{path} holds no edit that skaldkit saved. Another program wrote it, or dropped that. "
                "Open the file that skaldkit exported, or list the cuts with Edit.from_cuts."
            )
        payload = msgspec.convert(document["metadata"].pop("skaldkit"), _Payload)
        if payload.version > saving.VERSION:
            raise FileError(
                f"{path} is in version {payload.version} of the format, and this skaldkit reads up to "
                f"{saving.VERSION}. Upgrade skaldkit."
            )
        read = otio.core.deserialize_json_from_string
        if not as_saved and payload.tracks != _digest(read(json.dumps(document))):
            raise FileError(
                f"The clips of {path} were changed in another program, and skaldkit cannot follow. "
                "Render it there, or pass as_saved=True (--as-saved) for the edit as skaldkit saved it."
            )
        return saving.from_text(payload.edit, payload.version, path.parent.resolve(), folder)
    except OSError as error:
        raise FileError(f"Cannot read {error.filename or path}: {error.strerror}.") from error
    except _DAMAGE as error:
        raise FileError(f"{path} is damaged or is not a saved edit: {error}. Export it again.") from error


def _digest(item: Any) -> str:
    """A name for what plays when. Names, markers, metadata and the folders of the media do not count."""
    if isinstance(item, schema.Timeline):
        return _digest(item.tracks)
    if isinstance(item, schema.Transition):
        times, facts = [item.in_offset, item.out_offset], [item.transition_type]
    elif isinstance(item, otio.core.Item):
        times = [item.source_range.start_time, item.source_range.duration] if item.source_range else []
        facts = [item.enabled, [effect.effect_name for effect in item.effects]]
        if isinstance(item, otio.core.Composition):
            facts += map(_digest, item)
        elif isinstance(item, schema.Clip):
            facts.append(getattr(item.media_reference, "target_url", "").rpartition("/")[2])
    else:
        raise ValueError("it holds no timeline")
    facts += [item.schema_name(), *(f"{time.to_seconds():.4f}" for time in times)]
    return hashlib.sha256(json.dumps(facts).encode()).hexdigest()[:32]


def has_runners_up(path: Path) -> bool:
    """Whether a file is there that holds more of an edit than `export` writes."""
    return path.is_file() and path.stat().st_size <= MAX_BYTES and rb"\"runners_up\":[{" in path.read_bytes()
