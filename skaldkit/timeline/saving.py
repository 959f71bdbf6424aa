"""An Edit as JSON text and back. The text is only ever data, and is checked before it is believed."""

import json
import math
import os
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, replace
from fractions import Fraction
from functools import cache
from pathlib import Path
from typing import Any

import msgspec
import numpy as np

from skaldkit.files import fingerprint
from skaldkit.media.source import BLANK, stamp_of
from skaldkit.media.video import MAX_SIDE, SLACK_S
from skaldkit.script.directions import LONGEST_CAPTION, LONGEST_PAUSE_S
from skaldkit.timeline.edit import MAX_LENGTH_S, Edit
from skaldkit.timeline.parts import Shot

VERSION = 3  # 2 had no directions, photos, known speech or style, and opens as it is
_SHORTEST_MUSIC_S = 0.1


@dataclass(frozen=True)
class _Saved:
    edit: Edit
    thumbnails: dict[str, bytes]  # by shot id, since a shot is a runner-up many times
    relative: dict[str, str]  # each file's path from the folder in which the edit was saved


def what_plays(edit: Edit) -> Edit:
    """The edit without a trace of other footage. Even a clip's thumbnail may be of a moment that was cut."""
    clips = (replace(clip, shot=replace(clip.shot, thumbnail=None), runners_up=()) for clip in edit.timeline)
    sentences = (replace(sentence, missing="") for sentence in edit.sentences)
    return replace(
        edit,
        timeline=tuple(clips),
        sentences=tuple(sentences),
        library=None,
        script="",
        options={},
        origin={},
    )


def to_text(edit: Edit, folder: Path) -> str:
    """The edit, as it is saved in `folder`."""
    shots = list(_shots(edit))
    paths = {shot.source.path for shot in shots} | {sound.path for sound in edit.sounds}
    saved = _Saved(
        _with_shots(edit, lambda shot: replace(shot, thumbnail=None)),
        {shot.id: shot.thumbnail for shot in shots if shot.id and shot.thumbnail},
        {
            path.as_posix(): Path(os.path.relpath(path, folder)).as_posix()
            for path in sorted(paths)
            if path.anchor == folder.anchor
        },
    )
    return json.dumps(msgspec.to_builtins(saved, enc_hook=_to_plain), separators=(",", ":"))


def from_text(text: str, version: int, folder: Path, footage: Path | None = None) -> Edit:
    """The edit that now lies in `folder`, with its files where they went. ValueError if it is malformed."""
    saved = msgspec.convert(json.loads(text), _Saved, dec_hook=_from_plain)
    _check(saved.edit)
    others = sorted(path for path in footage.rglob("*") if path.is_file()) if footage else []
    fingerprint_of = cache(fingerprint)

    @cache
    def find(path: Path, expected: str, size: int | None) -> Path:
        beside = Path(os.path.normpath(folder / saved.relative.get(path.as_posix(), path)))
        places = [place for place in dict.fromkeys([beside, path]) if place.is_file()]
        if places == [path] and not others:  # whether it has changed is found out when it is used
            return path
        for place in places + others:
            likely = place.suffix == path.suffix if size is None else (stamp_of(place) or [-1])[0] == size
            if likely and fingerprint_of(place) == expected:
                return place
        return places[0] if places else path

    def restore(shot: Shot) -> Shot:
        source = shot.source
        if source != BLANK:
            source = replace(source, path=find(source.path, source.fingerprint, source.stamp[0]))
        return replace(shot, source=source, thumbnail=saved.thumbnails.get(shot.id or ""))

    sounds = tuple(
        replace(sound, path=find(sound.path, sound.fingerprint, None)) for sound in saved.edit.sounds
    )
    edit = replace(_with_shots(saved.edit, restore), sounds=sounds)
    return _from_version_1(edit) if version == 1 else edit


def _from_version_1(edit: Edit) -> Edit:
    """It flagged only sentences. A shot that matches about as well as a sentence's best shares its flag."""
    best: dict[int | None, float] = {}
    for clip in edit.timeline:
        best[clip.sentence] = max(best.get(clip.sentence, -1), clip.shot.similarity or 0)

    def flagged(shot: Shot, number: int | None, plays: bool = False) -> Shot:
        gain = (shot.similarity or 0) - best[number]
        shared = number is not None and edit.sentences[number].weak_match
        return replace(shot, weak=shared if plays or abs(gain) <= 0.03 else gain < 0)

    clips = (
        replace(
            c,
            shot=flagged(c.shot, c.sentence, True),
            runners_up=tuple(flagged(s, c.sentence) for s in c.runners_up),
        )
        for c in edit.timeline
    )
    return replace(edit, timeline=tuple(clips))


def _shots(edit: Edit) -> Iterator[Shot]:
    return (shot for clip in edit.timeline for shot in (clip.shot, *clip.runners_up))


def _with_shots(edit: Edit, change: Callable[[Shot], Shot]) -> Edit:
    clips = (
        replace(clip, shot=change(clip.shot), runners_up=tuple(map(change, clip.runners_up)))
        for clip in edit.timeline
    )
    return replace(edit, timeline=tuple(clips))


def _to_plain(value: Any) -> Any:
    if isinstance(value, np.generic):
        return value.item()
    if isinstance(value, Fraction):
        return [value.numerator, value.denominator]
    if isinstance(value, Path):
        return value.as_posix()
    return dict(value) if isinstance(value, Mapping) else list(value)


def _from_plain(kind: type, value: Any) -> Any:
    if kind is Fraction:
        numerator, denominator = value
        if not denominator:
            raise ValueError("a rate divides by zero")
        return Fraction(numerator, denominator)
    if "\0" in value:
        raise ValueError("a path holds a null character")
    return Path(value)


def _check(edit: Edit) -> None:
    """What the types alone do not promise, and rendering relies on. NaN fails every comparison."""

    def require(holds: object, problem: str) -> None:
        if not holds:
            raise ValueError(problem)

    require(edit.timeline, "it has no clips")
    for shot in _shots(edit):
        info, name = shot.source.info, shot.source.path.name
        require(0 < info.rate < 1e6 and 0 < info.duration_s < 1e9, f"{name} has no rate or no length")
        require(0 < info.width <= 4 * MAX_SIDE >= info.height > 0, f"{name} has an impossible size")
        require(
            0 <= shot.start_s < shot.end_s < 1e9 and math.isfinite(shot.focus_s), f"a shot of {name} is empty"
        )
    at_s = 0.0
    for number, clip in enumerate(edit.timeline):
        inside = clip.shot.start_s - SLACK_S <= clip.start_s < clip.end_s <= clip.shot.end_s + SLACK_S
        require(
            inside and clip.hold_s >= 0 and (clip.planned_s is None or clip.planned_s > 0),
            f"clip {number} is not inside its shot",
        )
        require(abs(clip.at_s - at_s) < SLACK_S, f"clip {number} does not follow the one before it")
        require(clip.sentence in (None, *range(len(edit.sentences))), f"clip {number} has no such sentence")
        at_s = clip.at_s + clip.duration_s
    require(at_s <= MAX_LENGTH_S + 1, f"it is longer than the limit of {MAX_LENGTH_S // 3600} hours")
    for number, sentence in enumerate(edit.sentences):
        ends_s = sentence.at_s + sentence.duration_s
        require(0 <= sentence.at_s <= ends_s <= at_s + SLACK_S, f"sentence {number} is outside the edit")
        require(0 <= sentence.pause_s <= LONGEST_PAUSE_S, f"sentence {number} has an impossible pause")
        require(np.isfinite(sentence.pace).all(), f"sentence {number} is said at no time")
        require(
            len(sentence.title + sentence.name) <= 2 * LONGEST_CAPTION, f"sentence {number} has too much text"
        )
    for sound in edit.sounds:
        least_s = _SHORTEST_MUSIC_S - SLACK_S if sound.role == "music" else 0
        plays = 0 <= sound.start_s < sound.end_s - least_s < 1e9 and 0 <= sound.at_s <= MAX_LENGTH_S
        require(plays, f"the times of {sound.path.name} make no sense")
