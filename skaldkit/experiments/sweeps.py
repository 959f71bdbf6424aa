"""One function for every ablation: try each combination of settings, and remember what is finished."""

import itertools
import json
from collections.abc import Iterable, Mapping
from dataclasses import asdict, dataclass, fields
from pathlib import Path
from typing import Any

import pandas as pd

from skaldkit.cache import cache_folder
from skaldkit.coherence import ScoreFunction, load_scorer
from skaldkit.coherence.base import Scorer
from skaldkit.coherence.configs import Config
from skaldkit.coherence.lca import LCAScorer
from skaldkit.coherence.recipe import Recipe
from skaldkit.coherence.relational import RelationalScorer
from skaldkit.coherence.storage import RUN_FILE
from skaldkit.errors import OptionError, SkaldError, check_choice, check_range, warn
from skaldkit.experiments.data.dataset import Dataset
from skaldkit.experiments.digests import code_digest, digest, settings_of
from skaldkit.experiments.evaluation import (
    MAX_RUNS,
    SEARCH_SETTINGS,
    combinations,
    described,
    listed,
    outcomes,
)
from skaldkit.experiments.methods import Method
from skaldkit.experiments.metrics import intervals, resampled
from skaldkit.experiments.tasks import Tasks
from skaldkit.files import PathLike, as_path, replacing
from skaldkit.workers import Workers


class Stopped(SkaldError):
    """A progress callback stopped a sweep. The same call goes on from there."""


def sweep(
    tasks: Tasks,
    scorer: ScoreFunction | Config | None = None,
    *,
    data: Dataset | None = None,
    seeds: Iterable[int] | None = None,
    versus: dict[str, Any] | None = None,
    executor: Any = None,
    cache: PathLike | None = None,
    progress: Any = None,
    **grid: Any,
) -> pd.DataFrame:
    """Evaluate every combination of the values in `grid`: a row for each one and metric, as in `evaluate`.

        sweep(tasks, scorer, beam_size=[1, 5, 20, 50])
        sweep(tasks, LCAConfig.quick(), data=data, replacement=[0.2, 0.4, 0.6], seeds=[0, 1, 2])

    `grid` names search settings (beam_size, text_weight, text_rule, exhaustive_start). Given a config in
    place of a scorer it may name that config's too, and each is trained on `data` once for each of `seeds`.
    `value` and its interval are then of the mean over the seeds, and `seed_sd` is the spread between them.

    data: may be of another Feature than the tasks, if it holds the same shots.
    versus: one combination, such as {"beam_size": 1}. Adds each row's paired difference from it.
    executor: a concurrent.futures.Executor or a Dask client, whose workers see the same `cache`.
    cache: the folder for checkpoints, scorers and results. Results of plain functions are not kept,
        and none is used again after the code that gave it has changed.
    progress: as for `train`, without an executor. Returning True raises `Stopped`.
    """
    scorer = load_scorer() if scorer is None else scorer
    trainable = [field.name for field in fields(scorer)] if isinstance(scorer, Config) else []
    for name in grid:
        check_choice("The setting to sweep", name, [*SEARCH_SETTINGS, *(n for n in trainable if n != "seed")])
    if trainable and data is None:
        raise OptionError("Sweeping a config trains scorers. Pass the data set to train on as data=.")
    if trainable and data is not None and data.split("train").shots.video.isin(tasks.videos).any():
        warn(
            "These tasks are from videos that the sweep trains on, so its results flatter. Use the test split."
        )
    seed_list = listed(getattr(scorer, "seed", 0) if seeds is None or not trainable else seeds)
    tried = combinations(grid)
    check_range("The number of runs", len(tried) * len(seed_list), 1, MAX_RUNS)
    if versus is not None:
        check_choice("versus", versus, tried)

    folder = cache_folder("sweeps") if cache is None else as_path(cache)
    jobs: dict[Any, _Job] = {}  # one for each scorer, so that none is trained twice
    places, labels = [], _labels(tried)
    for settings, seed in itertools.product(tried, seed_list):
        search = asdict(Method(**{name: settings[name] for name in settings if name in SEARCH_SETTINGS}))
        changes = {name: value for name, value in settings.items() if name in trainable}
        subject = scorer.but(seed=seed, **changes) if isinstance(scorer, Config) else scorer
        key = repr([seed, {name: labels[id(value)] for name, value in changes.items()}])
        job = jobs.setdefault(key, _Job(subject, data, tasks, folder, []))
        job.searches.append({name: search[name] for name in SEARCH_SETTINGS})
        places.append((key, len(job.searches) - 1))

    folders = [job.folder() for job in jobs.values()]
    if len(set(folders)) < len(folders):
        raise OptionError(
            "Two of these settings are the same, or differ only inside an installed package. Sweep plain values."
        )

    if executor is None:
        done = {key: job.run(progress) for key, job in jobs.items()}
    else:
        workers = Workers(executor)
        done = {key: job.run() for key, job in jobs.items() if job.finished}
        futures = {workers.submit(_Job.run, job): key for key, job in jobs.items() if key not in done}
        try:
            while futures:
                done |= {futures.pop(future): workers.result(future) for future in workers.finished(futures)}
        finally:
            for future in futures:
                future.cancel()

    tables, samples = [], (resampled(done[key][at]) for key, at in places)
    by_seeds = [pd.concat(itertools.islice(samples, len(seed_list))) for _ in tried]
    means = [by_seed.groupby(level=0).mean() for by_seed in by_seeds]
    for settings, by_seed, mean in zip(tried, by_seeds, means, strict=True):
        table = intervals(mean)
        if versus is not None:
            table = table.join(intervals(mean - means[tried.index(versus)], "difference_"))
        table = table.assign(seeds=len(seed_list), seed_sd=by_seed.loc[[0]].std()).reset_index()
        shown = {name: labels[id(value)] for name, value in settings.items()}
        tables.append(pd.concat([pd.DataFrame([shown] * len(table)), table], axis=1))
    return described(pd.concat(tables, ignore_index=True), tasks)


def _labels(tried: list[dict[str, Any]]) -> dict[int, Any]:
    """By the identity of each value: itself if it is plain, and otherwise a name that no other has."""
    labels: dict[int, Any] = {}
    for value in (own for settings in tried for own in settings.values() if id(own) not in labels):
        name = getattr(value, "__name__", type(value).__name__) if callable(value) else value
        names = itertools.chain([name], (f"{name} {number}" for number in itertools.count(2)))
        taken = [own for own in labels.values() if isinstance(own, str) and callable(value)]
        labels[id(value)] = next(own for own in names if not callable(value) or own not in taken)
    return labels


@dataclass
class _Job:
    """One scorer, trained if need be, and the searches to run with it."""

    subject: ScoreFunction | Config
    data: Dataset | None
    tasks: Tasks
    cache: Path
    searches: list[Mapping[str, Any]]

    @property
    def finished(self) -> bool:
        return all(path and path.exists() for path in self._results(self.folder()))

    @property
    def _seen(self) -> Dataset | None:
        return self.data if self.data is not None and self.data.encoder != self.tasks.data.encoder else None

    def run(self, progress: Any = None) -> list[pd.DataFrame]:
        folder, scorer, tables = self.folder(), None, []
        for search, path in zip(self.searches, self._results(folder), strict=True):
            if path and path.exists():
                tables.append(pd.DataFrame(json.loads(path.read_bytes())))
                continue
            scorer = scorer or self._scorer(folder, progress)
            tables.append(outcomes(self.tasks, Method(scorer, data=self._seen, **search)))
            if path:
                with replacing(path) as draft:
                    draft.write_text(json.dumps(tables[-1].to_dict("list")))
        return tables

    def folder(self) -> Path | None:
        if isinstance(self.subject, Config) and self.data is not None:
            from skaldkit.experiments.training import train

            trained = {
                name: float(v) if isinstance(v, int) else v for name, v in settings_of(self.subject).items()
            }
            return self.cache / digest(code_digest(outcomes, train), trained, self.data.fingerprint)
        if type(self.subject) in {LCAScorer, RelationalScorer} and isinstance(self.subject, Scorer):
            seen = self._seen and self._seen.fingerprint
            return self.cache / digest(code_digest(outcomes), self.subject.to_bytes(), seen)
        return None  # nothing tells whether a function still does what it did

    def _results(self, folder: Path | None) -> list[Path | None]:
        return [folder and folder / f"{digest(self.tasks.fingerprint, each)}.json" for each in self.searches]

    def _scorer(self, folder: Path | None, progress: Any) -> ScoreFunction:
        if not isinstance(self.subject, Config):
            return self.subject
        assert folder is not None and self.data is not None
        if not (folder / RUN_FILE).exists():
            from skaldkit.experiments.training import train

            if train(self.subject, self.data, folder=folder, progress=progress).stopped:
                raise Stopped("The sweep was stopped. Call it again to go on.")
            for checkpoint in folder.glob("*.ckpt"):
                checkpoint.unlink(missing_ok=True)
        return load_scorer(folder, recipe=self.subject if isinstance(self.subject, Recipe) else None)
