"""An epoch of the paper-size LCA beside a plain fp32 loop over the same batches: python -m benchmarks.training"""

import os
import time
from unittest.mock import patch

import pandas as pd
import torch
import torch.nn.functional as F
from torch import nn

from skaldkit import experiments
from skaldkit.coherence.fitting import seeded
from skaldkit.coherence.losses import length_covariance, nce
from skaldkit.coherence.paper import contrastive_batch


class PlainLCA(nn.Module):
    """The same network as one would first write it: torch's own transformer, on padded batches."""

    def __init__(self):
        super().__init__()
        layer = nn.TransformerEncoderLayer(512, 8, 2048, dropout=0, batch_first=True, norm_first=True)
        self.layers = nn.TransformerEncoder(layer, 4, nn.LayerNorm(512), enable_nested_tensor=False)
        self.cls, self.positions = nn.Parameter(torch.zeros(512)), nn.Parameter(torch.zeros(50, 512))
        self.projection = nn.Sequential(nn.Linear(512, 512), nn.GELU(), nn.Linear(512, 768))
        self.head = nn.Linear(768, 1)

    def forward(self, shots, lengths=None):
        tokens = F.layer_norm(shots, [512]) + self.positions[: shots.shape[1]]
        tokens = torch.cat([self.cls.expand(len(shots), 1, -1), tokens], dim=1)
        padding = None if lengths is None else torch.arange(tokens.shape[1]) > lengths[:, None]
        return self.projection(self.layers(tokens, src_key_padding_mask=padding)[:, 0])

    def score(self, shots):
        return self.head(self(shots))[:, 0]


def plain_epoch(config, data):
    model, corpus, times = PlainLCA(), data.split("train").corpus, []
    optimizer = torch.optim.AdamW(model.parameters(), config.learning_rate)
    for step in range(config.steps_per_epoch):
        batch = contrastive_batch(corpus, config, seeded(config.seed, step))
        embedded = model(batch["sequences"].flatten(0, 1), batch["lengths"].repeat_interleave(3))
        embedded = embedded.unflatten(0, (-1, 3))
        loss = nce(embedded[:, 0], embedded[:, 1], embedded[:, 2:])
        loss = loss + config.decorrelation * length_covariance(embedded[:, 0], batch["lengths"])
        optimizer.zero_grad()
        loss.backward()
        optimizer.step()
        times.append(time.perf_counter())
    return times[-1] - times[0]


def our_epoch(config, data):
    times = []

    def note(progress):
        times.append(time.perf_counter())
        return progress.step == progress.steps  # the regression stage is no part of an epoch

    experiments.train(config, data, progress=note)
    return times[-1] - times[0]


def run(steps=20, batch_size=128):
    """Both run on the CPU, and are timed from the end of a first step that warms up."""
    config = experiments.LCAConfig(
        epochs=1, steps_per_epoch=steps + 1, batch_size=batch_size, labelled_runs=8
    )
    data = experiments.simulated()
    times = {"plain fp32 loop": plain_epoch(config, data)}
    for precision in ["auto", "fp32"]:
        with patch.dict(os.environ, SKALDKIT_PRECISION=precision, SKALDKIT_DEVICE="cpu"):
            times[f"skaldkit, precision {precision}"] = our_epoch(config, data)
    table = pd.DataFrame(
        {
            "work": f"LCA epoch, {steps} batches of {batch_size}",
            "tool": times.keys(),
            "seconds": times.values(),
        }
    )
    return table.assign(times_as_fast=table.seconds[0] / table.seconds)


if __name__ == "__main__":
    print(run().to_string(index=False))
