"""Train the default shot detector on simulated edits of the videos under some folders.

python -m tools.train_detector FOLDER...
"""

import argparse
from pathlib import Path

import numpy as np
import torch
import torch.nn.functional as F
from safetensors.torch import save_file
from torch import Tensor, nn
from tqdm import trange

from skaldkit.footage.detection import DILATIONS, WEIGHTS, change_measures
from tools.joins import RealShot, real_shots, simulated_edit, tiny

WIDTH = 48


class Network(nn.Module):
    """What `skaldkit.footage.detection.logits` computes, with gradients."""

    def __init__(self, measures: int) -> None:
        super().__init__()
        self.first = nn.Linear(measures, WIDTH)
        self.layers = nn.ModuleList(nn.Conv1d(WIDTH, WIDTH, 3, padding=d, dilation=d) for d in DILATIONS)
        self.last = nn.Linear(WIDTH, 3)

    def forward(self, measures: Tensor) -> Tensor:
        hidden = self.first(measures).relu().transpose(1, 2)  # [batch, width, frames]
        for layer in self.layers:
            hidden = hidden + layer(hidden).relu()
        return self.last(hidden.transpose(1, 2))


def training_videos(folders: list[Path]) -> tuple[list[Path], list[Path]]:
    """The videos to train on, and every fourth one, which is left for the benchmark."""
    paths = [path for folder in folders for path in folder.rglob("*") if path.suffix in {".mp4", ".avi"}]
    paths.sort(key=lambda path: path.name)
    return [path for at, path in enumerate(paths) if at % 4 != 3], paths[3::4]


def examples(shots: list[RealShot], count: int, seed: int = 0) -> tuple[Tensor, Tensor]:
    rng = np.random.default_rng(seed)
    measures, labels = [], []
    for _ in trange(count, desc="Simulating", mininterval=10):
        pictures, marks, rate = simulated_edit(shots, rng)
        measures.append(change_measures(tiny(pictures), rate))
        labels.append(marks)
    return torch.from_numpy(np.stack(measures)), torch.from_numpy(np.stack(labels))


def train_all(measures: Tensor, labels: Tensor, members: int = 3) -> dict[str, Tensor]:
    """Networks that each leave out a different share of the examples, stacked. Alone, each has its whims."""
    shares = [torch.arange(len(labels)) % members != member for member in range(members)]
    states = [train(measures[own], labels[own], seed).state_dict() for seed, own in enumerate(shares)]
    return {name: torch.stack([state[name] for state in states]) for name in states[0]}


def train(measures: Tensor, labels: Tensor, seed: int, steps: int = 3500) -> Network:
    torch.manual_seed(seed)
    network = Network(measures.shape[-1])
    optimiser = torch.optim.AdamW(network.parameters(), weight_decay=0.1)
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimiser, 6e-3, total_steps=steps, pct_start=0.1)
    for _ in trange(steps, desc="Training", mininterval=10):
        rows, length = torch.randint(len(labels), (24,)), int(torch.randint(40, 260, ()))
        frames = torch.randint(labels.shape[1] - length, (24, 1)) + torch.arange(length)
        batch = measures[rows[:, None], frames]
        scores = network(batch + 0.04 * torch.randn_like(batch))
        loss = F.cross_entropy(
            scores.transpose(1, 2), labels[rows[:, None], frames], torch.tensor([1, 1.5, 1])
        )
        optimiser.zero_grad()
        loss.backward()
        nn.utils.clip_grad_norm_(network.parameters(), 1)
        optimiser.step()
        schedule.step()
    return network


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folders", nargs="+", type=Path)
    parser.add_argument("--edits", type=int, default=1600)
    options = parser.parse_args()
    shots = real_shots(training_videos(options.folders)[0])
    save_file(train_all(*examples(shots, options.edits)), WEIGHTS, metadata={"format": "1"})
