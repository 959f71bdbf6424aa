"""What the notebooks need to run anywhere: a corpus with or without a connection, and stand-in captions."""

import os
from dataclasses import replace

import torch.nn.functional as F
from torch import Generator

from skaldkit.coherence.corpus import jittered
from skaldkit.errors import FileError, OptionError, check_choice, check_range, warn
from skaldkit.experiments.data.dataset import Dataset
from skaldkit.experiments.data.sources import tv
from skaldkit.experiments.simulation import simulated
from skaldkit.experiments.tasks import DECOY_KINDS, Tasks

VARIABLE = "SKALDKIT_LESSON_DATA"


def lesson_data() -> Dataset:
    """`tv`, downloaded on first use. Where it cannot be had, `simulated`, with a warning that says why.

    SKALDKIT_LESSON_DATA=simulated never looks for `tv`, and SKALDKIT_LESSON_DATA=tv accepts nothing else.
    """
    wanted = os.environ.get(VARIABLE) or "auto"
    check_choice(VARIABLE, wanted, ["auto", "tv", "simulated"])
    reason = f"{VARIABLE} asks for them."
    if wanted != "simulated":
        try:
            return tv(download=True)
        except FileError as error:
            if wanted == "tv":
                raise
            reason = str(error)
    warn(f"This lesson runs on simulated programmes, not on tv. {reason}")
    return simulated()


def with_simulated_captions(tasks: Tasks, *, noise: float = 15, seed: int = 0) -> Tasks:
    """The same tasks with a noisy hint at each true shot, which search treats as its caption's embedding.

    A hint is the direction in which a shot differs from the library's mean, under `noise` times as much of a
    random direction. No words are involved: this shows how text and coherence trade off, and no more.
    """
    check_range("noise", noise, 0, 10_000)
    if tasks.kind not in DECOY_KINDS:
        raise OptionError(f"These are {tasks.kind} tasks. Simulate captions for stock, own or easy ones.")
    data = tasks.data
    directions = F.normalize(data.embeddings - data.embeddings.mean(dim=0), dim=1)
    extras = data.extras | {"caption": jittered(directions, noise, Generator().manual_seed(seed))}
    data = replace(data, name=f"{data.name}, simulated captions", extras=extras)
    return replace(tasks, kind="caption", data=data)
