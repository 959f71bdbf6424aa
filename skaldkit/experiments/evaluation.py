"""Running methods on tasks, and tables of how they did."""

import itertools
import math
import time
from collections.abc import Collection, Iterable, Iterator, Mapping
from dataclasses import replace
from typing import Any

import pandas as pd
import torch
from torch import Generator, Tensor
from tqdm.auto import tqdm

from skaldkit.coherence import ScoreFunction, adapt, encoder_of, load_scorer, score
from skaldkit.coherence.negatives import Negative
from skaldkit.errors import OptionError, check_choice, check_range, check_whole
from skaldkit.experiments import methods as known
from skaldkit.experiments.data.dataset import Dataset
from skaldkit.experiments.methods import Method
from skaldkit.experiments.metrics import intervals, iou, recall, resampled, sms
from skaldkit.experiments.tasks import Tasks

SEARCH_SETTINGS = ["beam_size", "text_weight", "text_rule", "exhaustive_start"]
MAX_RUNS = 10_000
Methods = ScoreFunction | Method | Mapping[str, ScoreFunction | Method] | None


def evaluate(
    tasks: Tasks,
    methods: Methods = None,
    *,
    baselines: bool | Collection[str] = True,
    versus: str | None = None,
    top_k: int = 5,
    progress: bool = False,
    **settings: Any,
) -> pd.DataFrame:
    """A row for each method and metric: data, task, method, metric, value, low, high, tasks, videos.

    `low` and `high` bound a 95% interval, resampled by video.

    methods: a scorer, a `Method`, or a dict of them by name; the default scorer if left out. Scorers are
        adapted to the tasks' library. `settings` of `Method`, such as `beam_size`, apply to bare scorers.
    baselines: all that apply, none, or those named.
    versus: a method or baseline. Adds each row's paired difference from it, and that one's interval.
    """
    offered = known.baselines(tasks)
    names = list(offered) if baselines is True else list(baselines or [])
    for name in names:
        check_choice("The baseline", name, offered)
    chosen = {name: offered[name] for name in [*names, versus] if name in offered}
    for name, method in _named(methods).items():
        chosen[name] = method if isinstance(method, Method) else Method(method, **settings)
    if versus is not None:
        check_choice("versus", versus, chosen)
    samples = {
        name: resampled(outcomes(tasks, method, top_k=top_k, label=name if progress else None))
        for name, method in chosen.items()
    }
    tables = {name: intervals(each) for name, each in samples.items()}
    if versus is not None:
        for name, each in samples.items():
            tables[name] = tables[name].join(intervals(each - samples[versus], "difference_"))
    return described(pd.concat(tables, names=["method"]).reset_index(), tasks)


def outcomes(
    tasks: Tasks, method: ScoreFunction | Method, *, top_k: int = 5, label: str | None = None
) -> pd.DataFrame:
    """A row a task: its video, its length, each metric, and the scorer's `true_score` for the editor's run.

    In an order task every answer holds the right shots, so R@K there asks for the whole order.
    """
    check_whole("top_k", top_k, 1, 10_000)
    if not len(tasks):
        raise OptionError("There are no tasks to evaluate. Pass at least one.")
    method = method if isinstance(method, Method) else Method(method)
    seen = method.seen(tasks.data)
    if method.scorer is not None:
        method = replace(method, scorer=_fitted(method.scorer, seen))
    answers, rows = method.answers(tasks), []
    for task, video in zip(tqdm(tasks, label, disable=not label, leave=False), tasks.videos, strict=True):
        start = time.perf_counter()
        beam, truth = next(answers)[:top_k].tolist(), task.truth.tolist()
        row = {"video": video, "length": len(truth)}
        for k in [1, top_k]:
            row[f"R@{k}"] = float(truth in beam[:k]) if tasks.kind == "order" else recall(beam[:k], truth)
        row |= {
            "IoU": iou(beam[0], truth),
            "SMS": sms(beam[0], truth),
            "seconds": time.perf_counter() - start,
        }
        rows.append(row)
    table = pd.DataFrame(rows)
    if method.scorer is not None:
        for same in table.groupby("length").indices.values():
            runs = torch.stack([tasks[at].truth for at in same])
            table.loc[same, "true_score"] = score(method.scorer, seen.embeddings[runs]).double().numpy()
    return table


def tuned(tasks: Tasks, method: ScoreFunction | Method, *, metric: str = "R@1", **grid: Any) -> Method:
    """`method` with the best of the search settings in `grid`, such as `text_weight=[1, 4, 16]`.

    Pass validation tasks, as from `data.holding_out`, and never those that you will report on.
    """
    method = method if isinstance(method, Method) else Method(method)
    check_choice("The metric", metric, ["R@1", "IoU", "SMS"])
    for name in grid:
        check_choice("The setting to tune", name, SEARCH_SETTINGS)
    tried = [replace(method, **settings) for settings in combinations(grid)]
    return max(tried, key=lambda each: outcomes(tasks, each)[metric].mean())


def combinations(grid: Mapping[str, Any]) -> list[dict[str, Any]]:
    """Every way to take one value for each name. A lone value stands for a list of it."""
    values = {name: listed(each) for name, each in grid.items()}
    check_range("The number of runs", math.prod(map(len, values.values())), 1, MAX_RUNS)
    return [dict(zip(values, each, strict=True)) for each in itertools.product(*values.values())]


def listed(values: Any) -> list[Any]:
    many = isinstance(values, Iterable) and not isinstance(values, str)
    return [each.item() if hasattr(each, "item") else each for each in (values if many else [values])]


def near_copies(
    data: Dataset, scorers: Methods = None, *, split: str = "test", context: int = 1, most: int = 3000
) -> pd.DataFrame:
    """How often a scorer prefers a jump cut to the editor's next shot; lower is better.

    After `context` shots comes the first half of a shot, and then either its second half or the real next shot.
    """
    data = data.split(split)
    if "halves" not in data.extras:
        raise OptionError(f"{data.name} does not know the parts of its shots. Use tv or a library.")
    check_whole("context", context, 0, 50)
    halves = data.extras["halves"].float()
    starts = (data.corpus.remaining >= context + 2).nonzero()[:, 0]
    starts = starts[halves[starts + context].diff(dim=1).flatten(1).any(dim=1)]
    if not len(starts):
        raise OptionError(f"The {split} split of {data.name} has no {context + 2} shots in a row. Add edits.")
    starts = starts[torch.randperm(len(starts), generator=Generator().manual_seed(0))[:most]]
    jump = torch.cat([data.embeddings[starts[:, None] + torch.arange(context)], halves[starts + context]], 1)
    real = torch.cat([jump[:, :-1], data.embeddings[starts + context + 1, None]], dim=1)
    cases = pd.DataFrame({"video": data.shots.video.to_numpy()[starts.numpy()]})
    tables = {
        name: intervals(
            resampled(cases.assign(**{"copy wins": (score(each, jump) >= score(each, real)).numpy()}))
        )
        for name, each in _fitted_scorers(scorers, data)
    }
    table = pd.concat(tables, names=["method"]).reset_index()
    return table.assign(data=data.name, cases=len(cases), videos=cases.video.nunique())


def ratings_by_length(
    data: Dataset,
    scorer: Any = None,
    *,
    lengths: Collection[int] = (3, 6, 12, 25, 50),
    replaced: Collection[float] = (0, 1 / 3, 2 / 3),
    negative: Negative = "stock",
    count: int = 300,
    split: str = "test",
) -> pd.DataFrame:
    """The mean rating of real runs of each length with each share of shots replaced, and its interval."""
    data, generator = data.split(split), Generator().manual_seed(0)
    fitted: Any = _fitted(scorer or load_scorer(), data)
    if getattr(fitted, "scale", None) is None:
        raise OptionError("This scorer has no 1 to 5 scale. Train it to the end, or use fit_ratings.")
    tables = {}
    for length in lengths:
        runs = data.corpus.runs(count, generator, length, length)
        cases = pd.DataFrame({"video": data.corpus.videos[runs[:, 0]].numpy()})
        for share in replaced:
            rows: Tensor = data.corpus.corrupt(runs, share, negative, generator)
            ratings = fitted.rating(data.embeddings[rows]).cpu().numpy()
            tables[length, round(share, 3)] = intervals(resampled(cases.assign(rating=ratings)))
    return pd.concat(tables, names=["length", "replaced"]).reset_index().assign(data=data.name, runs=count)


def described(table: pd.DataFrame, tasks: Tasks) -> pd.DataFrame:
    """`table` between columns that say what it was measured on."""
    table.insert(0, "task", tasks.kind)
    table.insert(0, "data", tasks.data.name)
    return table.assign(tasks=len(tasks), videos=len(set(tasks.videos)))


def _named(methods: Methods) -> Mapping[str, ScoreFunction | Method]:
    if methods is None:
        return {"default": load_scorer()}
    if isinstance(methods, Mapping):
        return methods
    return {getattr(methods, "__name__", None) or getattr(methods, "kind", "scorer"): methods}


def _fitted_scorers(scorers: Methods, data: Dataset) -> Iterator[tuple[str, ScoreFunction]]:
    for name, each in _named(scorers).items():
        scorer = each.scorer if isinstance(each, Method) else each
        if isinstance(each, Method) and each.data is not None and each.data.encoder != data.encoder:
            raise OptionError(
                f"{name} sees another Feature. Here, pass its scorer and that Feature's data set."
            )
        if scorer is not None:
            yield name, _fitted(scorer, data)


def _fitted(scorer: ScoreFunction, data: Dataset) -> ScoreFunction:
    if encoder_of(scorer) not in {None, data.encoder}:
        raise OptionError(
            f"The scorer was trained on {encoder_of(scorer)}, but {data.name} is embedded by {data.encoder}. "
            "Pass Method(scorer, data=...) with the same shots under its encoder, or train a scorer on this one."
        )
    return adapt(scorer, data.embeddings)
