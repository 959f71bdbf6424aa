"""An edit being worked on: its script, the clips that must stay, and the way back."""

import inspect
import os
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import fields, replace
from pathlib import Path
from typing import Any

from skaldkit.editing.assemble import assemble
from skaldkit.editing.history import History, typed_beside
from skaldkit.editing.origins import FOLDER, Start, is_saved_edit, origin_of, unsaved
from skaldkit.editing.pins import Pins
from skaldkit.editing.request import Request
from skaldkit.editing.scoring import rescore
from skaldkit.errors import LibraryError, OptionError, check_whole, warn
from skaldkit.files import PathLike
from skaldkit.footage.finding import absolute
from skaldkit.footage.library import Library
from skaldkit.script import Line, ScriptLike, as_typed, read_script
from skaldkit.timeline.edit import Edit
from skaldkit.timeline.parts import Shot, Transition

_OPTIONS = {each.name for each in fields(Request)} - {"library", "script", "pins"}
_TIMING = ("words_per_minute", "length_s", "narrate", "voice", "voice_over")


class Draft:
    """It starts from a script, an Edit, or the Path of a saved one. `options` are those of `assemble`.

    Every change is one step that `undo` takes back, and a change that fails leaves the draft as it was.
    A clip that you change is pinned, so that searching again keeps it.

    path: an .otio file in which every change is saved. If it exists, the draft opens that, and assembles
        it again if the script or an option is not what it began with.
    """

    def __init__(
        self,
        library: Library | PathLike,
        script: Start = None,
        *,
        path: PathLike | None = None,
        **options: Any,
    ) -> None:
        if path is not None and not is_saved_edit(Path(path)):
            raise OptionError(f"A draft is saved as .otio, so it cannot be kept in {path}.")
        inspect.signature(assemble).bind(library, None, **options)  # a mistyped option is found out now
        self.library, self._history = Library.of(library), History.at(absolute(path)) if path else History()
        pins, history = options.pop("pins", None) or {}, self._history
        script = list(script) if isinstance(script, Iterator) else script
        self._given, self._origin = unsaved(options), origin_of(script, options)
        if self.started and (history.saved or self.can_undo):
            self._catch_up(script, options)
            return
        if isinstance(script, os.PathLike) and is_saved_edit(script):
            history.typed, script = typed_beside(absolute(script)), Edit.load(script)
        if script is None or isinstance(script, Edit):
            self._given = options  # they count from the next search
        else:
            script = assemble(self.library, script, pins=pins, **options)
            asked = {(number, id_) for (number, _), id_ in pins.items()}
            clips = (at for at, clip in enumerate(script.timeline) if (clip.sentence, clip.shot.id) in asked)
            script = _pinned(script, clips)
        history.done = [replace(script, origin=self._origin)] if script else []
        # The usual folder holds only what was worked on.
        if script and self.path and self.path.parent.name != FOLDER:
            history.keep()

    def _catch_up(self, script: Start, options: dict[str, Any]) -> None:
        """Assemble again with whatever is given otherwise than when this work began. Typed text stays."""
        began, typed, now = self.edit.origin, self._history.typed, self._origin
        names = {name for name in _OPTIONS if began.get(name) != now.get(name)}
        if not began or isinstance(script, Edit) or is_saved_edit(script):  # an edit opens as it is
            self._given, names = options, set()
        changes = {name: options.get(name, getattr(Request, name)) for name in names}
        own = origin_of(self._assembled or None, {}).get("script")
        rewritten = now.get("script") not in (None, began.get("script"), own)
        if rewritten and own != began.get("script"):
            warn(f"{self.path} has a script of its own, which stays. To replace it, search with the new one.")
            rewritten, self._origin = (
                False,
                {name: digest for name, digest in now.items() if name != "script"},
            )
        self._origin = {name: digest for name, digest in began.items() if name not in names} | self._origin
        if changes or rewritten:
            self.search(script if rewritten else self._assembled, **changes)  # type: ignore[arg-type]
            self._history.type(typed)

    @property
    def started(self) -> bool:
        """Whether there is an edit yet."""
        return bool(self._history.done)

    @property
    def edit(self) -> Edit:
        if not self.started:
            raise OptionError("There is no edit yet. Type a script, and assemble it.")
        return self._history.done[-1]

    @property
    def path(self) -> Path | None:
        return self._history.path

    @property
    def saved(self) -> bool:
        """Whether `path` holds the edit as it is."""
        return self._history.saved

    @property
    def options(self) -> dict[str, Any]:
        """What the next search is given."""
        return (_options_of(self.edit) if self.started else {}) | self._given

    @property
    def pinned(self) -> frozenset[int]:
        """The numbers of the clips that a new search keeps."""
        return frozenset(at for at, clip in enumerate(self.edit.timeline) if clip.pinned)

    @property
    def script(self) -> str:
        """As it was typed. Set it to keep text that is not assembled yet, which `undo` leaves alone."""
        return self._assembled if self._history.typed is None else self._history.typed

    @script.setter
    def script(self, text: str) -> None:
        self._history.type(None if text == self._assembled else text)

    @property
    def assembled(self) -> bool:
        """Whether the edit is that of the script as it now reads."""
        return self.script == self._assembled

    @property
    def can_undo(self) -> bool:
        return len(self._history.done) > 1

    @property
    def can_redo(self) -> bool:
        return bool(self._history.undone)

    def undo(self) -> None:
        if not self.can_undo:
            raise OptionError("There is nothing to undo.")
        self._history.undone.append(self._history.done.pop())
        self._history.keep()

    def redo(self) -> None:
        if not self.can_redo:
            raise OptionError("There is nothing to redo.")
        self._history.done.append(self._history.undone.pop())
        self._history.keep()

    def save(self, path: PathLike, **options: Any) -> Path:
        """Write the edit as .otio, with its script, pins and options. The keywords are those of `Edit.save`."""
        return self._history.save(absolute(path), self.edit, **options)

    def pin(self, clip: int, pinned: bool = True) -> None:
        check_whole("clip", clip, 0, len(self.edit.timeline) - 1)
        self._history.add(_pinned(self.edit, [clip], pinned))

    def swap(self, clip: int, runner_up: int | str | Shot = 0) -> None:
        """This and the five after it are as the Edit's own, with the cuts scored again."""
        offered = {own.id: own for own in self.edit.alternatives(clip)}
        shot = offered.get(runner_up) or self._shot(runner_up) if isinstance(runner_up, str) else runner_up
        self._step(self.edit.swap(clip, shot), [clip])

    def trim(self, clip: int, start_s: float, end_s: float) -> None:
        self._history.add(_pinned(self.edit.trim(clip, start_s, end_s), [clip]))

    def split(self, clip: int, at_s: float | None = None) -> None:
        self._step(self.edit.split(clip, at_s), [clip, clip + 1])

    def insert(self, clip: int, shot: str | Shot) -> None:
        edit = self.edit.insert(clip, self._shot(shot))
        self._step(edit, _siblings(edit, edit.timeline[clip].sentence))

    def move(self, clip: int, to: int) -> None:
        edit = self.edit.move(clip, to)
        self._step(edit, (at for at in edit.movable if min(clip, to) <= at <= max(clip, to)))

    def remove(self, clip: int) -> None:
        """The rest of its sentence is pinned, so that a search adds none unless its length changes."""
        edit, number = self.edit.remove(clip), self.edit.timeline[clip].sentence
        self._step(edit, _siblings(edit, number) if len(edit.sentences) == len(self.edit.sentences) else [])

    def search(self, script: ScriptLike | None = None, **changes: Any) -> None:
        """Assemble again around the pinned clips, with a new script or other options if any are given."""
        changes = (
            {"script_folder": absolute(script).parent} if isinstance(script, os.PathLike) else {}
        ) | changes
        script = as_typed(script) if script is not None else self.script
        old, options = self.edit if self.started else Edit(()), self.options | changes
        pins = Pins(old, read_script(script))
        edit = assemble(
            self.library,
            script,
            pins=pins.places(self.library.contents.shots.index, options.get("shots_per_sentence")),
            **options,
        )
        before = _options_of(old)
        retimed = any(edit.options.get(name) != before.get(name) for name in _TIMING)
        edit = replace(pins.restored(edit, retimed=retimed), origin=self._origin or old.origin)
        if any(clip.pinned for clip in edit.timeline):
            edit = rescore(edit, self.library, options.get("scorer")).with_transitions(*_transition(options))
        self._given = unsaved(options)
        if (edit, edit.script, edit.options, edit.origin) != (old, old.script, old.options, old.origin):
            self._history.add(edit)
        self._history.type(None)

    @property
    def _assembled(self) -> str:
        if not self.started or not any(map(str, self.edit.sentences)):
            return ""
        return self.edit.script or as_typed(Line(**own.as_fields()) for own in self.edit.sentences)

    def _shot(self, shot: str | Shot) -> Shot:
        return Shot.in_library(self.library, shot) if isinstance(shot, str) else shot

    def _step(self, edit: Edit, pins: Iterable[int]) -> None:
        if edit.sentences:
            with suppress(LibraryError):  # footage that has left the library still plays
                edit = rescore(edit, self.library, self.options.get("scorer"))
        self._history.add(_pinned(edit, pins))


def _options_of(edit: Edit) -> dict[str, Any]:
    """What it was assembled with. Its sounds and transitions count as they are now, wherever they have moved."""
    options = {
        name: edit.options[name]
        for name in edit.options.keys() & _OPTIONS - {"music", "transition", "transition_s"}
    }
    for sound in edit.sounds:
        options |= (
            {"narrate": True}
            if sound.synthesised
            else {sound.role.replace("narration", "voice_over"): str(sound.path)}
        )
    for join in {clip.transition for clip in edit.timeline} - {Transition()}:
        options |= {"transition": join.kind, "transition_s": join.duration_s}
    return options | ({"style": edit.style} if edit.style else {})


def _transition(options: dict[str, Any]) -> tuple[str, float]:
    return options.get("transition", Request.transition), options.get("transition_s", Request.transition_s)


def _pinned(edit: Edit, clips: Iterable[int], pinned: bool = True) -> Edit:
    chosen = set(clips)
    timeline = (
        replace(clip, pinned=pinned) if at in chosen else clip for at, clip in enumerate(edit.timeline)
    )
    return replace(edit, timeline=tuple(timeline))


def _siblings(edit: Edit, sentence: int | None) -> list[int]:
    return [at for at, clip in enumerate(edit.timeline) if clip.sentence == sentence]
