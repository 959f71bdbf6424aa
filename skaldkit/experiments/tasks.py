"""Tasks: an editor's run of shots, hidden among decoys for a method to find again."""

import json
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import overload

import numpy as np
import pandas as pd
import torch
from torch import Generator, Tensor

from skaldkit.coherence.abilities import as_tensor
from skaldkit.coherence.corpus import LONGEST_RUN, SHORTEST_RUN
from skaldkit.errors import FileError, OptionError, check_choice, check_whole
from skaldkit.experiments.balancing import balanced, retrieved
from skaldkit.experiments.data.dataset import Dataset
from skaldkit.experiments.digests import digest
from skaldkit.experiments.results import stored_file
from skaldkit.files import PathLike, as_path, read_text, replacing

FORMAT_VERSION = 1
DECOY_KINDS = {"stock": "stock", "own": "own", "easy": "unrelated"}
KINDS = [*DECOY_KINDS, "order", "caption", "one-caption"]
TEXTS = {"caption": "caption", "one-caption": "video_caption"}  # the tensor that a kind's text is in
ONE_CAPTION_CANDIDATES, ONE_CAPTION_STARTS = 15, 3
BALANCED_TOGETHER = 200  # caption tasks, however few are asked for
MAX_TASKS, MAX_DECOYS = 1_000_000, 100


@dataclass(frozen=True, eq=False)
class Task:
    """Row numbers in a data set: the `[shots]` truth, and `[shots, k]` candidates in random columns."""

    truth: Tensor
    candidates: Tensor


@dataclass(frozen=True, eq=False, repr=False)
class Tasks:
    """Tasks of one kind. `data` is the split that they are drawn from, and the library that scorers adapt to."""

    kind: str
    data: Dataset
    split: str
    items: Sequence[Task]

    def __len__(self) -> int:
        return len(self.items)

    def __iter__(self) -> Iterator[Task]:
        return iter(self.items)

    @overload
    def __getitem__(self, index: int) -> Task: ...
    @overload
    def __getitem__(self, index: slice) -> Tasks: ...
    def __getitem__(self, index: int | slice) -> Task | Tasks:
        return replace(self, items=self.items[index]) if isinstance(index, slice) else self.items[index]

    def __repr__(self) -> str:
        return (
            f"Tasks({len(self):,} {self.kind} tasks from {len(set(self.videos))} videos of {self.data.name})"
        )

    @property
    def videos(self) -> list[str]:
        """The video that each task's truth is from."""
        return self.data.shots.video.iloc[[int(task.truth[0]) for task in self]].tolist()

    def texts(self, task: Task) -> Tensor:
        """The `[shots, dim]` embeddings of the caption at each position, in a kind of task that has them."""
        return self.data.extras[TEXTS[self.kind]][task.truth]

    @cached_property
    def fingerprint(self) -> str:
        return digest(self.kind, self.data.fingerprint, self._rows())

    def save(self, path: PathLike) -> Path:
        """Freeze the tasks as JSON Lines of row numbers, so that others can compare on the same ones."""
        header = {"version": FORMAT_VERSION, "kind": self.kind, "data": self.data.name, "split": self.split}
        lines = [header | {"layout": self.data.layout, "tasks": len(self)}, *self._rows()]
        with replacing(path) as draft:
            draft.write_text("".join(json.dumps(line, separators=(",", ":")) + "\n" for line in lines))
        return as_path(path)

    @classmethod
    def load(cls, path: PathLike, data: Dataset) -> Tasks:
        """Frozen tasks, on the data set that they were made from."""
        try:
            header, *rows = (json.loads(line) for line in read_text(path).split("\n") if line.strip())
            if header["version"] > FORMAT_VERSION:
                raise FileError(f"{path} was written by a newer skaldkit. Upgrade to open it.")
            check_choice("kind", header["kind"], KINDS)
            part = data.split(header["split"])
            if header["layout"] != part.layout:
                raise FileError(
                    f"{path} was made from other shots ({header['data']}) than those of {data.name}."
                )
            items = [
                Task(*(as_tensor(row[name], torch.long) for name in ["truth", "candidates"])) for row in rows
            ]
            if len(items) != header["tasks"] or not all(_fits(task, len(part)) for task in items):
                raise ValueError("rows are missing or out of range")
        except (ValueError, LookupError, TypeError, RecursionError) as error:
            raise FileError(
                f"{path} is damaged, or is not a file written by Tasks.save. Check the path."
            ) from error
        return cls(header["kind"], part, header["split"], items)

    def _rows(self) -> list[dict[str, list]]:
        return [{"truth": task.truth.tolist(), "candidates": task.candidates.tolist()} for task in self]


def make_tasks(
    data: Dataset,
    kind: str = "stock",
    count: int = 600,
    *,
    decoys: int = 5,
    shortest: int = SHORTEST_RUN,
    longest: int = LONGEST_RUN,
    split: str = "test",
    seed: int = 0,
) -> Tasks:
    """`count` tasks from the test videos of `data`, or from `split="train"` or `"all"`.

    stock: each shot is hidden among look-alikes from other videos.
    own: among shots from elsewhere in its own video.
    easy: among unrelated shots, like the paper's negatives.
    order: three shots are to be put in their true order.
    caption: the paper's main experiment. Each shot has a caption, which retrieves its decoys from other
        videos, such that every shot is as often a decoy as it is true.
    one-caption: one caption retrieves 15 candidates for a whole video.

    Of the last two there may be fewer than `count`: one for each run, or for each video.
    """
    check_choice("kind", kind, KINDS)
    check_whole("count", count, 1, MAX_TASKS)
    check_whole("decoys", decoys, 1, MAX_DECOYS)
    check_whole("longest", longest, 2, 200)
    check_whole("shortest", shortest, 2, longest)
    data, generator = data.split(split), Generator().manual_seed(seed)
    if kind in TEXTS and TEXTS[kind] not in data.extras:
        raise OptionError(
            f"{kind} tasks need captions, and {data.name} has none. Add them: see with_captions."
        )
    if kind in TEXTS:
        items = (
            _captioned(data, shortest, longest, decoys, count, generator)
            if kind == "caption"
            else _whole_videos(data, shortest, longest)
        )
        items = [items[at] for at in torch.randperm(len(items), generator=generator)]
    else:
        items, lengths = [], (3, 3) if kind == "order" else (shortest, longest)
        corpus, weights = balanced(data.corpus, kind, *lengths)
        for _ in range(count // 50 + 20):  # in rounds, so that fewer tasks are the first of more
            if len(items) < count:
                items += _hidden(
                    data, kind, corpus.runs(500, generator, *lengths), decoys, generator, weights
                )
    if not items or (len(items) < count and kind not in TEXTS):
        raise OptionError(
            f"The {split} split of {data.name} is too small for {kind} tasks with {decoys} decoys. "
            'Add videos, ask for fewer decoys, or pass split="all" if nothing was trained on it.'
        )
    return Tasks(kind, data, split, items[:count])


def frozen_tasks(data: Dataset, kind: str = "stock") -> Tasks:
    """The tasks of the stored results, for `tv()` or `msrvtt()` under any Feature."""
    return Tasks.load(stored_file("tasks", f"{data.name.partition(',')[0]}-{kind}", ".jsonl"), data)


def _hidden(
    data: Dataset, kind: str, runs: Tensor, count: int, generator: Generator, weights: Tensor | None = None
) -> list[Task]:
    if kind == "order":
        shuffled = runs.gather(1, torch.rand(runs.shape, generator=generator).argsort(dim=1))
        return [Task(run, rows.expand(3, 3)) for run, rows in zip(runs, shuffled, strict=True)]
    return _among(
        runs, *data.corpus.decoys.draw(runs, count, DECOY_KINDS[kind], generator, weights), generator
    )


def _among(runs: Tensor, decoys: Tensor, fit: Tensor, generator: Generator) -> list[Task]:
    rows = torch.cat([runs[..., None], decoys], dim=2)
    rows = rows.gather(2, torch.rand(rows.shape, generator=generator).argsort(dim=2))
    return [Task(run[run >= 0], each[run >= 0]) for run, each in zip(runs[fit], rows[fit], strict=True)]


def _captioned(
    data: Dataset, shortest: int, longest: int, decoys: int, count: int, generator: Generator
) -> list[Task]:
    """Runs of shots that all have a caption. Videos take turns, since a long one has most of the runs."""
    captioned = as_tensor(data.shots.caption != "", torch.bool)
    rows, remaining = captioned.nonzero()[:, 0], data.corpus.keeping(captioned).remaining
    lengths = torch.arange(shortest, longest + 1)
    start, length = (remaining[:, None] >= lengths).nonzero(as_tuple=True)
    offsets = torch.arange(longest)
    runs = torch.where(offsets < lengths[length, None], rows[start, None] + offsets, -1)
    runs = runs[torch.randperm(len(runs), generator=generator)]
    videos = pd.Series(data.corpus.videos[runs[:, 0]].numpy())
    turns = as_tensor(videos.groupby(videos).cumcount(), torch.long)
    runs = runs[turns.argsort(stable=True)[: max(count, BALANCED_TOGETHER)]]
    if not len(runs):
        return []
    return _among(runs, *retrieved(data.corpus, data.extras["caption"], runs, decoys, generator), generator)


def _whole_videos(data: Dataset, shortest: int, longest: int) -> list[Task]:
    """Candidates are in order of similarity here, since search starts from the best three."""
    clips = as_tensor(data.shots.get("shot_id", data.shots.index).factorize()[0], torch.long)
    first = as_tensor(np.unique(clips, return_index=True)[1], torch.long)
    tasks = []
    for rows in data.shots.groupby("video", sort=False).indices.values():
        truth = as_tensor(rows[: min(longest, ONE_CAPTION_CANDIDATES)], torch.long)
        if shortest <= len(truth) <= len(first) and data.shots.video_caption[rows[0]]:
            pool = first.index_put((clips[truth],), truth)  # a clip in several videos is offered once
            similarities = (data.embeddings @ data.extras["video_caption"][rows[0]])[pool]
            best = pool[similarities.topk(min(ONE_CAPTION_CANDIDATES, len(pool))).indices]
            tasks.append(Task(truth, best.expand(len(truth), -1)))
    return tasks


def _fits(task: Task, shots: int) -> bool:
    rows = torch.cat([task.truth, task.candidates.flatten()])
    return task.candidates.shape[:-1] == task.truth.shape and bool(rows.min() >= 0 and rows.max() < shots)
