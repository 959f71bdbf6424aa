"""An edit being worked on: its script, the clips that must stay, and the way back."""

import hashlib
import inspect
import os
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import fields, replace
from pathlib import Path
from typing import Any

from skaldkit.editing.assemble import assemble
from skaldkit.editing.history import History, typed_beside
from skaldkit.editing.pins import Pins
from skaldkit.editing.request import Request
from skaldkit.editing.scoring import rescore
from skaldkit.errors import LibraryError, OptionError, check_whole
from skaldkit.files import PathLike
from skaldkit.footage.finding import absolute
from skaldkit.footage.library import Library
from skaldkit.media.source import stamp_of
from skaldkit.script import Line, ScriptLike, as_typed, read_script
from skaldkit.timeline.edit import Edit
from skaldkit.timeline.parts import Shot, Transition

Start = ScriptLike | Edit | None
_TIMING = ("words_per_minute", "length_s", "narrate", "voice", "voice_over")


class Draft:
    """It starts from a script, an Edit, or the Path of a saved one. `options` are those of `assemble`.

    Every change is one step that `undo` takes back, and a change that fails leaves the draft as it was.
    A clip that you change is pinned, so that searching again keeps it.

    path: an .otio file in which every change is saved. If it exists, the draft opens that.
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
        pins = options.pop("pins", None) or {}
        self._given = options
        if self.started:
            self._given.pop("style", None)  # sliders may have changed it since
            if (
                path
                and isinstance(script, os.PathLike)
                and not is_saved_edit(script)
                and _newer(script, path)
            ):
                self.script = as_typed(script)
        elif isinstance(script, Edit):
            self._history.done.append(script)
        elif isinstance(script, os.PathLike) and is_saved_edit(script):
            self._history.done.append(Edit.load(script))
            self._history.typed = typed_beside(absolute(script))
        elif script is not None:
            edit = assemble(self.library, script, pins=pins, **options)
            asked = {(number, id_) for (number, _), id_ in pins.items()}
            clips = (at for at, clip in enumerate(edit.timeline) if (clip.sentence, clip.shot.id) in asked)
            self._history.done.append(_pinned(edit, clips))
            self._given = _unsaved(options)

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
        return self._history.typed is None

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

    def save(self, path: PathLike) -> Path:
        """Write the edit as .otio, with its script, pins and options."""
        return self._history.save(absolute(path), self.edit)

    def pin(self, clip: int, pinned: bool = True) -> None:
        check_whole("clip", clip, 0, len(self.edit.timeline) - 1)
        self._history.add(_pinned(self.edit, [clip], pinned))

    def swap(self, clip: int, runner_up: int | str = 0) -> None:
        """This and the five after it are as the Edit's own, with the cuts scored again."""
        offered = not isinstance(runner_up, str) or runner_up in [
            own.id for own in self.edit.alternatives(clip)
        ]
        self._step(
            self.edit.swap(clip, runner_up if offered else Shot.in_library(self.library, str(runner_up))),
            [clip],
        )

    def trim(self, clip: int, start_s: float, end_s: float) -> None:
        self._history.add(_pinned(self.edit.trim(clip, start_s, end_s), [clip]))

    def split(self, clip: int, at_s: float | None = None) -> None:
        self._step(self.edit.split(clip, at_s), [clip, clip + 1])

    def insert(self, clip: int, shot: str) -> None:
        self._step(
            edit := self.edit.insert(clip, Shot.in_library(self.library, shot)),
            _siblings(edit, edit.timeline[clip].sentence),
        )

    def move(self, clip: int, to: int) -> None:
        edit = self.edit.move(clip, to)
        self._step(
            edit,
            (
                at
                for at in range(min(clip, to), max(clip, to) + 1)
                if not edit.sentence_of(edit.timeline[at]).directed
            ),
        )

    def remove(self, clip: int) -> None:
        """The rest of its sentence is pinned, so that no search brings it back."""
        edit, number = self.edit.remove(clip), self.edit.timeline[clip].sentence
        self._step(edit, _siblings(edit, number) if len(edit.sentences) == len(self.edit.sentences) else [])

    def search(self, script: ScriptLike | None = None, **changes: Any) -> None:
        """Assemble again around the pinned clips, with a new script or other options if any are given."""
        script = as_typed(script) if script is not None else self.script
        old, options = self.edit if self.started else Edit(()), self.options | changes
        pins = Pins(old, read_script(script))
        edit = assemble(self.library, script, pins=pins.places(options.get("shots_per_sentence")), **options)
        retimed = any(edit.options.get(name) != _options_of(old).get(name) for name in _TIMING)
        edit = pins.restored(edit, retimed=retimed)
        if any(clip.pinned for clip in edit.timeline):
            edit = rescore(edit, self.library, options.get("scorer")).with_transitions(*_transition(options))
        self._given = _unsaved(options)
        if (edit, edit.script, edit.options) != (old, old.script, old.options):
            self._history.add(edit)
        self._history.type(None)

    @property
    def _assembled(self) -> str:
        if not self.started or not any(map(str, self.edit.sentences)):
            return ""
        return self.edit.script or as_typed(Line(**own.as_fields()) for own in self.edit.sentences)

    def _step(self, edit: Edit, pins: Iterable[int]) -> None:
        if edit.sentences:
            with suppress(LibraryError):  # footage that has left the library still plays
                edit = rescore(edit, self.library, self.options.get("scorer"))
        self._history.add(_pinned(edit, pins))


def is_saved_edit(script: object) -> bool:
    return isinstance(script, os.PathLike) and Path(script).suffix.lower() == ".otio"


def usual_path(output: PathLike, library: Library, script: Start, options: dict[str, Any]) -> Path:
    """Where to keep a draft so that the same call finds it again: its own file, or else one beside the output."""
    if isinstance(script, os.PathLike) and is_saved_edit(script):
        return absolute(script)
    if isinstance(script, Edit):
        start: object = [
            script.sentences,
            [(c.shot.source.fingerprint, c.start_s, c.end_s) for c in script.timeline],
        ]
    else:
        start = Path(script).name if isinstance(script, os.PathLike) else script and as_typed(script)
    given = sorted(
        (name, repr(value)) for name, value in options.items() if not callable(value) and name != "progress"
    )
    name = hashlib.sha256(os.fsencode(repr((library.path.name, start, given)))).hexdigest()[:8]
    return absolute(output).parent / "skaldkit-drafts" / f"{Path(output).stem}-{name}.otio"


def _options_of(edit: Edit) -> dict[str, Any]:
    """What it was assembled with. Its sounds and transitions count as they are now, wherever they have moved."""
    known = {each.name for each in fields(Request)} - {
        "library",
        "script",
        "pins",
        "music",
        "transition",
        "transition_s",
    }
    options = {name: value for name, value in edit.options.items() if name in known}
    for sound in edit.sounds:
        options |= (
            {"narrate": True}
            if sound.synthesised
            else {sound.role.replace("narration", "voice_over"): str(sound.path)}
        )
    for join in {clip.transition for clip in edit.timeline} - {Transition()}:
        options |= {"transition": join.kind, "transition_s": join.duration_s}
    return options | ({"style": edit.style} if edit.style else {})


def _unsaved(options: dict[str, Any]) -> dict[str, Any]:
    """Those that an edit does not keep."""
    return {name: value for name, value in options.items() if callable(value) or name == "progress"}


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


def _newer(one: PathLike, other: PathLike) -> bool:
    return (stamp_of(absolute(one)) or (0, 0))[1] > (stamp_of(absolute(other)) or (0, 0))[1]
