"""An edit being worked on: its script, the clips that must stay, and the way back."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

from skaldkit.editing.assemble import assemble
from skaldkit.editing.scoring import rescore
from skaldkit.errors import OptionError, check_whole
from skaldkit.footage.library import Library
from skaldkit.script import Line, ScriptLike, read_script
from skaldkit.timeline.edit import Edit

Place = tuple[int, int]  # a sentence, and a place among its clips


@dataclass(frozen=True)
class _State:
    lines: tuple[Line, ...]
    options: Mapping[str, Any]
    edit: Edit
    pinned: frozenset[int] = frozenset()  # clip numbers


class Draft:
    """Every change is one step that `undo` takes back. A change that fails leaves the draft as it was.

    `options` are those of `assemble`. Swapping or trimming a clip pins it, so that searching again keeps it.
    """

    def __init__(self, library: Library, script: ScriptLike, **options: Any) -> None:
        self.library = library
        lines = tuple(read_script(script))
        pins = options.pop("pins", None) or {}
        edit = assemble(library, lines, pins=pins, **options)
        pinned = frozenset(clip for clip, place in enumerate(places(edit)) if place in pins)
        self._states = [_State(lines, options, edit, pinned)]

    @property
    def edit(self) -> Edit:
        return self._states[-1].edit

    @property
    def options(self) -> Mapping[str, Any]:
        return self._states[-1].options

    @property
    def pinned(self) -> frozenset[int]:
        """The numbers of the clips that a new search keeps."""
        return self._states[-1].pinned

    @property
    def script(self) -> str:
        """A sentence a line, as it can be typed."""
        return "\n".join(map(str, self._states[-1].lines))

    @property
    def can_undo(self) -> bool:
        return len(self._states) > 1

    def undo(self) -> None:
        if not self.can_undo:
            raise OptionError("There is nothing to undo.")
        self._states.pop()

    def pin(self, clip: int, pinned: bool = True) -> None:
        check_whole("clip", clip, 0, len(self.edit.timeline) - 1)
        self._step(pinned=self.pinned | {clip} if pinned else self.pinned - {clip})

    def swap(self, clip: int, runner_up: int | str = 0) -> None:
        """As `Edit.swap`, with the cuts scored again."""
        edit = rescore(self.edit.swap(clip, runner_up), self.library, self.options.get("scorer"))
        self._step(edit=edit, pinned=self.pinned | {clip})

    def trim(self, clip: int, start_s: float, end_s: float) -> None:
        self._step(edit=self.edit.trim(clip, start_s, end_s), pinned=self.pinned | {clip})

    def search(self, script: ScriptLike | None = None, **changes: Any) -> None:
        """Assemble again around the pinned clips, with a new script or other options if any are given.

        A pin follows its sentence wherever that moves, and is dropped once the sentence is reworded.
        """
        old = self._states[-1]
        lines = old.lines if script is None else tuple(read_script(script))
        moved = _moves(old.lines, lines)
        kept = {
            (moved[sentence], at): clip
            for clip, (sentence, at) in enumerate(places(old.edit))
            if clip in old.pinned and sentence in moved
        }
        options = {**old.options, **changes}
        pins = {place: str(old.edit.timeline[clip].shot.id) for place, clip in kept.items()}
        edit = assemble(self.library, lines, pins=pins, **options)
        was = {(place[0], pins[place]): clip for place, clip in kept.items()}
        now = {
            at: was[key]
            for at, clip in enumerate(edit.timeline)
            if (key := (clip.sentence, clip.shot.id)) in was
        }
        for at, clip in now.items():
            if (before := old.edit.timeline[clip]).trimmed:
                try:
                    edit = edit.trim(at, before.start_s, before.end_s)
                except OptionError:  # its sentence is now spoken in less time
                    edit = edit.trim(
                        at, before.start_s, min(before.end_s, before.start_s + edit.timeline[at].duration_s)
                    )
        state = _State(lines, options, edit, frozenset(now))
        if state != old:
            self._states.append(state)

    def _step(self, **changes: Any) -> None:
        self._states.append(replace(self._states[-1], **changes))


def places(edit: Edit) -> list[Place]:
    """Where each clip stands, as `assemble` names it in `pins`."""
    found: list[Place] = []
    for clip in edit.timeline:
        sentence = clip.sentence or 0
        found.append((sentence, found[-1][1] + 1 if found and found[-1][0] == sentence else 0))
    return found


def _moves(old: tuple[Line, ...], new: tuple[Line, ...]) -> dict[int, int]:
    """The new number of each sentence that is still there. Equal sentences keep their order."""
    waiting: dict[Line, list[int]] = {}
    for number, line in enumerate(new):
        waiting.setdefault(line, []).append(number)
    return {number: waiting[line].pop(0) for number, line in enumerate(old) if waiting.get(line)}
