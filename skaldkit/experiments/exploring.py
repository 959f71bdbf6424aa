"""Ablations that are tried one setting at a time, and remembered from one kernel to the next."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, fields
from pathlib import Path
from typing import TYPE_CHECKING, Any

import msgspec
import pandas as pd

from skaldkit.cache import cache_folder
from skaldkit.coherence import ScoreFunction
from skaldkit.coherence.base import Scorer
from skaldkit.coherence.configs import LCAConfig
from skaldkit.experiments.data.dataset import Dataset
from skaldkit.experiments.digests import digest
from skaldkit.experiments.sweeps import Stopped, sweep
from skaldkit.experiments.tasks import Tasks
from skaldkit.files import PathLike, as_path, replacing

if TYPE_CHECKING:
    from skaldkit.coherence.fitting import Progress

READY, RECIPE = "ready-made", "paper's recipe"
TRAINED = ["replacement", "decorrelation", "scheme", "negative"]
FORMAT_VERSION = 1

Choice = dict[str, Any]  # the names of its "tasks" and its "scorer", and settings of `sweep`


@dataclass(frozen=True)
class Note:
    """Settings that were asked for. Of a training that was stopped, `reached` says how far it got."""

    settings: dict[str, int | float | str]
    reached: str = ""


class Exploration:
    """The `answers` to choices, and a file in `cache` for each choice answered and each training begun.

    The files hold settings alone. Results always come from `sweep`, which knows whether its own still hold.
    """

    def __init__(
        self,
        tasks: Mapping[str, Tasks],
        data: Dataset,
        scorer: ScoreFunction,
        config: LCAConfig,
        cache: PathLike | None = None,
    ) -> None:
        self.tasks, self._data = tasks, data
        self.answers: dict[frozenset[tuple[str, Any]], pd.DataFrame] = {}
        self._subjects: dict[str, ScoreFunction | LCAConfig] = {READY: scorer, RECIPE: config}
        self._cache = None if cache is None else as_path(cache)
        notes = cache_folder("explorer") if self._cache is None else self._cache / "explorer"
        recipe = [_name(getattr(config, field.name)) for field in fields(config)]
        weights = scorer.to_bytes() if isinstance(scorer, Scorer) else _name(scorer)
        self._folders = {
            READY: notes / digest(FORMAT_VERSION, weights),
            RECIPE: notes / digest(FORMAT_VERSION, recipe, data.fingerprint),
        }
        self._unfinished = self._folders[RECIPE] / "unfinished"

    @property
    def unfinished(self) -> list[Note]:
        """The trainings that were begun and not completed, by whatever kernel."""
        return [note for _, note in _notes(self._unfinished)]

    def recall(self) -> None:
        """Answer again what was answered before. A scorer that `sweep` no longer has becomes unfinished."""
        for scorer in self._subjects:
            for name in self.tasks:
                for path, note in _notes(self._answered(name, scorer)):
                    try:
                        self.answer({"tasks": name, "scorer": scorer, **note.settings}, lambda _: True)
                    except Stopped:
                        path.unlink(missing_ok=True)

    def answer(self, choice: Choice, progress: Callable[[Progress], bool] | None = None) -> pd.DataFrame:
        """What `sweep` gives for `choice`. Raises `Stopped` if `progress` returns True."""
        if (key := frozenset(choice.items())) in self.answers:
            return self.answers[key]
        settings = dict(choice)
        name, scorer = settings.pop("tasks"), settings.pop("scorer")
        training = {setting: settings[setting] for setting in TRAINED if setting in settings}
        reached = ""

        def noting(now: Progress) -> bool:
            nonlocal reached
            if not reached:  # a kernel that is killed cannot say so afterwards
                _write(self._unfinished, Note(training))
            reached = position(now)
            return bool(progress and progress(now))

        try:
            subject, tasks = self._subjects[scorer], self.tasks[name]
            table = sweep(tasks, subject, data=self._data, cache=self._cache, progress=noting, **settings)
        except Stopped:
            _write(self._unfinished, Note(training, reached))
            raise
        self.answers[key] = table.assign(scorer=scorer, task=name)
        _write(self._answered(name, scorer), Note(settings))
        _file(self._unfinished, training).unlink(missing_ok=True)
        return self.answers[key]

    def along(self, choice: Choice, setting: str) -> pd.DataFrame:
        """The answers that differ from `choice` in nothing but `setting`."""
        same = {setting: choice[setting]}
        return pd.concat(table for key, table in self.answers.items() if dict(key) | same == choice)

    def _answered(self, tasks: str, scorer: str) -> Path:
        return self._folders[scorer] / self.tasks[tasks].fingerprint


def position(progress: Progress) -> str:
    return f"{progress.stage} stage: step {progress.step:,} of {progress.steps:,}"


def _name(value: object) -> object:
    """The same in every kernel. Two functions may share a name, which costs a search but misleads nobody."""
    return getattr(value, "__qualname__", type(value).__qualname__) if callable(value) else value


def _file(folder: Path, settings: Mapping[str, Any]) -> Path:
    return folder / f"{digest(sorted(settings.items()))}.json"


def _write(folder: Path, note: Note) -> None:
    with replacing(_file(folder, note.settings)) as draft:
        draft.write_bytes(msgspec.json.encode(note))


def _notes(folder: Path) -> Iterator[tuple[Path, Note]]:
    for path in sorted(folder.glob("[!.]*.json")):
        with suppress(OSError, msgspec.DecodeError):  # it is a cache: what is lost can be asked again
            yield path, msgspec.json.decode(path.read_bytes(), type=Note)
