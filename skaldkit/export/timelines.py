"""Writing an Edit as a timeline for an editor, and reading the .otio back."""

import hashlib
import json
from dataclasses import replace
from fractions import Fraction
from pathlib import Path
from typing import Any

import msgspec
import opentimelineio as otio

from skaldkit.errors import FileError, FootageError, OptionError, warn
from skaldkit.export.edl import edl_text
from skaldkit.export.subtitles import asked_cues, beside, subtitle_kind
from skaldkit.export.timecode import SMPTE_RATES, smpte_rate
from skaldkit.export.tracks import Format, Tracks
from skaldkit.files import PathLike, as_input, check_target, fingerprint, replacing
from skaldkit.timeline import saving
from skaldkit.timeline.edit import Edit
from skaldkit.timeline.frames import Rate, check_shape, choose_rate, choose_size, read_rate
from skaldkit.timeline.parts import Sound

SUFFIXES: dict[str, Format] = {".otio": "otio", ".edl": "edl", ".xml": "xml"}
MAX_BYTES = 500_000_000


class _Payload(msgspec.Struct):
    """What an .otio holds under "skaldkit" in its metadata."""

    version: int
    tracks: str = ""  # a digest of the tracks as they were written
    edit: str = ""  # text, so that other programs carry it along without rounding a number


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
    if whole and path.suffix.lower() != ".otio":
        raise OptionError(f"Only an .otio file holds a whole edit. Name one in place of {path}, or export.")
    check_target(path, sources=edit.source_files())
    edit = edit if whole else saving.what_plays(edit)
    form, size, rate = (
        SUFFIXES[path.suffix.lower()],
        choose_size(edit.timeline, size, aspect),
        choose_rate(edit.timeline, fps),
    )
    if form != "otio" and rate not in SMPTE_RATES:
        odd, rate = rate, smpte_rate(rate)
        warn(f"There is no timecode at {_fps(odd)} fps, so {path.name} is a timeline at {_fps(rate)} fps.")
    try:
        edit.check_media()
    except FootageError as error:
        if form != "otio":
            raise
        warn(f"{path.name} is saved, but will not render as things are. {error}")
    cues = asked_cues(edit, subtitles, size, rate)
    with beside(path, cues, subtitle_kind(subtitles), overwrite=overwrite), replacing(path) as draft:
        folder = path.parent.resolve()
        edit = _with_narration_in(folder, path.stem, edit)
        tracks = Tracks(edit, rate, form)
        timeline = tracks.timeline(path.stem, size, source_sound)
        if form == "otio":
            payload = _Payload(saving.VERSION, _digest(timeline), saving.to_text(edit, folder))
            timeline.metadata["skaldkit"] = msgspec.to_builtins(payload)
            text = otio.core.serialize_json_to_string(timeline)
        else:
            text = (
                edl_text(timeline, tracks)
                if form == "edl"
                else otio.adapters.write_to_string(timeline, "fcp_xml")
            )
        if draft.write_bytes(text.encode()) > MAX_BYTES:
            raise FileError(
                f"{path} would pass the limit of {MAX_BYTES:,} bytes. Export it, or save it in chapters."
            )
    return path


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
        if not as_saved and payload.tracks != _digest(
            otio.core.deserialize_json_from_string(json.dumps(document))
        ):
            raise FileError(
                f"The clips of {path} were changed in another program, and skaldkit cannot follow. "
                "Render it there, or pass as_saved=True (--as-saved) for the edit as skaldkit saved it."
            )
        return saving.from_text(payload.edit, payload.version, path.parent.resolve(), folder)
    except OSError as error:
        raise FileError(f"Cannot read {error.filename or path}: {error.strerror}.") from error
    except (
        ValueError,
        TypeError,
        LookupError,
        ArithmeticError,
        RecursionError,
        otio.exceptions.OTIOError,
    ) as error:
        raise FileError(f"{path} is damaged or is not a saved edit: {error}. Export it again.") from error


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
    if fps is not None and read_rate(fps) not in SMPTE_RATES and path.suffix.lower() != ".otio":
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


def _digest(item: Any) -> str:
    """A name for what plays when. Names, markers, metadata and the folders of the media do not count."""
    if isinstance(item, otio.schema.Timeline):
        return _digest(item.tracks)
    if isinstance(item, otio.schema.Transition):
        times, facts = [item.in_offset, item.out_offset], [item.transition_type]
    elif isinstance(item, otio.core.Item):
        times = [item.source_range.start_time, item.source_range.duration] if item.source_range else []
        facts = [item.enabled, [effect.effect_name for effect in item.effects]]
        if isinstance(item, otio.core.Composition):
            facts += map(_digest, item)
        elif isinstance(item, otio.schema.Clip):
            facts.append(getattr(item.media_reference, "target_url", "").rpartition("/")[2])
    else:
        raise ValueError("it holds no timeline")
    facts += [item.schema_name(), *(f"{time.to_seconds():.4f}" for time in times)]
    return hashlib.sha256(json.dumps(facts).encode()).hexdigest()[:32]


def _fps(rate: Fraction) -> str:
    return f"{float(rate):.5g}"
