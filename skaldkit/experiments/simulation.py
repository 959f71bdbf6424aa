"""`simulated`: made-up programmes for lessons without a connection. It never gives a headline figure.

A shot is the sum of four Gaussian parts (series, programme, scene and its own) along the principal axes of `tv`.
"""

from pathlib import Path

import numpy as np
import pandas as pd
import torch
import torch.nn.functional as F
from torch import Generator, Tensor

from skaldkit.coherence.corpus import jittered
from skaldkit.coherence.tensorfile import read_tensors, tensor_bytes
from skaldkit.coherence.whitening import Whitening
from skaldkit.data import FOLDER
from skaldkit.errors import check_whole
from skaldkit.experiments.data.dataset import Dataset
from skaldkit.files import PathLike, as_path, replacing

MODEL_PATH = FOLDER / "simulator.safetensors"
FORMAT_VERSION = 1
AXES = 256  # beyond these, what varies is each shot's own noise
SERIES, TEST_SERIES = 6, 2


def simulated(programmes: int = 180, shots: int = 60, *, seed: int = 0) -> Dataset:
    """`programmes` of `shots` each in six series, two of which are the test split."""
    check_whole("programmes", programmes, SERIES, 10_000)
    check_whole("shots", shots, 3, 2_000_000 // programmes)
    with read_tensors(MODEL_PATH, "simulator", FORMAT_VERSION) as (about, model):
        mean, axes, spreads = (model[name].float() for name in ["mean", "axes", "spreads"])
    generator, count = Generator().manual_seed(seed), programmes * shots
    programme = torch.arange(count) // shots
    series, follows = programme * SERIES // programmes, torch.arange(count) % shots > 0
    scene = (~follows | (torch.rand(count, generator=generator) > about["stays"])).cumsum(dim=0)
    coordinates = torch.zeros(count, len(axes))
    for group, spread in zip([series, programme, scene, torch.arange(count)], spreads, strict=True):
        coordinates += spread * torch.randn(int(group.max()) + 1, len(axes), generator=generator)[group]
    noise = about["noise"] * F.normalize(torch.randn(count, len(mean), generator=generator), dim=1)
    embeddings = F.normalize(mean + coordinates @ axes + noise, dim=1)
    size = 0.1 + 0.2 * torch.rand(count, 1, 1, generator=generator)
    halves = jittered(embeddings[:, None].expand(-1, 2, -1), size, generator).half()
    table = {
        "video": [f"simulated {number:04}" for number in programme.tolist()],
        "series": [f"simulated {'ABCDEF'[number]}" for number in series.tolist()],
        "split": np.where(series < SERIES - TEST_SERIES, "train", "test"),
        "follows": follows.numpy(),
    }
    return Dataset("simulated", pd.DataFrame(table), embeddings, extras={"halves": halves})


def fit_simulator(data: Dataset, path: PathLike = MODEL_PATH) -> Path:
    """Fit the model by moments to the train split of `data`, and write it."""
    data = data.split("train")
    statistics = Whitening.of(data.embeddings)
    variances, axes = torch.linalg.eigh(statistics.covariance)
    axes = axes[:, -AXES:].T
    rest = (data.embeddings - statistics.mean) @ axes.T
    parts = []
    for level in ["series", "video"]:
        means = torch.tensor(
            pd.DataFrame(rest.numpy()).groupby(data.shots[level]).transform("mean").to_numpy()
        )
        parts.append(means.square().mean(dim=0))
        rest = rest - means

    def covariance_at(gap: int) -> Tensor:
        starts = (data.corpus.remaining > gap).nonzero()[:, 0]
        return (rest[starts] * rest[starts + gap]).mean(dim=0)

    stays = float(covariance_at(2).sum() / covariance_at(1).sum())  # the chance that a scene goes on
    scene = (covariance_at(1) / stays).clamp(min=0)
    spreads = torch.stack([*parts, scene, (covariance_at(0) - scene).clamp(min=0)]).sqrt()
    about = {"stays": stays, "noise": float(variances[:-AXES].sum().sqrt()), "fitted_to": data.name}
    model = {"mean": statistics.mean, "axes": axes.half(), "spreads": spreads}
    with replacing(path) as draft:
        draft.write_bytes(tensor_bytes("simulator", FORMAT_VERSION, about, model))
    return as_path(path)
