"""What the notebooks need: data with or without a connection, stand-in captions, and checks of a student's work."""

import os
from collections.abc import Callable
from dataclasses import replace
from functools import partial, wraps
from typing import Any

import numpy as np
import torch
import torch.nn.functional as F
from torch import Generator

from skaldkit.coherence.abilities import as_tensor
from skaldkit.coherence.corpus import jittered
from skaldkit.editing.story import Telling
from skaldkit.errors import FileError, OptionError, check_choice, check_range, warn
from skaldkit.experiments.data.curation import from_library
from skaldkit.experiments.data.dataset import Dataset
from skaldkit.experiments.data.msrvtt import msrvtt
from skaldkit.experiments.data.sources import tv
from skaldkit.experiments.simulation import simulated
from skaldkit.experiments.tasks import DECOY_KINDS, Tasks
from skaldkit.footage.features import Feature
from skaldkit.footage.library import sample_library

VARIABLE = "SKALDKIT_LESSON_DATA"


def lesson_data() -> Dataset:
    """`tv`, downloaded on first use. Where it cannot be had, `simulated`, with a warning that says why.

    SKALDKIT_LESSON_DATA=simulated never looks for `tv`, and SKALDKIT_LESSON_DATA=tv accepts nothing else.
    """
    return _real_or(lambda: tv(download=True), simulated, "simulated programmes, not on tv")


def lesson_clips(feature: Feature | None = None, *, clips: int = 160) -> Dataset:
    """Some `clips` of `msrvtt`, or else the sample footage, by the same rules as `lesson_data`."""

    def sample() -> Dataset:
        return from_library(
            sample_library(), feature=feature, filters=False, shortest_s=0.6, views=0, test_share=0
        )

    real = partial(msrvtt, download=True, feature=feature, clips=clips)
    return _real_or(real, sample, "the sample's six videos, not on msrvtt")


def _real_or(real: Callable[[], Dataset], stand_in: Callable[[], Dataset], instead: str) -> Dataset:
    wanted = os.environ.get(VARIABLE) or "auto"
    check_choice(VARIABLE, wanted, ["auto", "tv", "simulated"])
    reason = f"{VARIABLE} asks for them."
    if wanted != "simulated":
        try:
            return real()
        except FileError as error:
            if wanted == "tv":
                raise
            reason = str(error)
    warn(f"This lesson runs on {instead}. {reason}")
    return stand_in()


def agrees(name: str, mine: Any, librarys: Any, tolerance: float = 1e-4) -> None:
    """Say that a student's result is the library's, or raise an AssertionError that says how they differ."""
    torch.testing.assert_close(as_tensor(mine), as_tensor(librarys), atol=tolerance, rtol=0)
    print(f"{name} agrees with the library's.")


def exercise(check: Callable[[Any], None]) -> Callable[[Any], None]:
    """Make a function of assertions print a verdict, so that an open exercise never stops Run All.

    An answer is open if it is `...`, or a function that raises NotImplementedError.
    """

    @wraps(check)
    def verdict(answer: Any) -> None:
        try:
            if answer is ...:
                raise NotImplementedError
            check(answer)
        except NotImplementedError:
            print("Not answered yet.")
        except AssertionError as error:
            print(f"Not yet: {error}")
        else:
            print("Correct.")

    return verdict


def clock_chances(likelihoods: np.ndarray, step: float, leap: float) -> np.ndarray:
    """What `assemble` makes of `[sentences, shots]` likelihoods on one clock, for one `step` and `leap`."""
    return Telling(np.arange(likelihoods.shape[1]), step, leap, False).posterior(likelihoods)[1]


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
