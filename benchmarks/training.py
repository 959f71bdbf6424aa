"""An epoch of the paper-size LCA beside a plain fp32 loop over the same batches: python -m benchmarks.training"""

import os
import time
from unittest.mock import patch

import pandas as pd
import torch

from skaldkit import experiments
from skaldkit.coherence.fitting import seeded
from skaldkit.coherence.lca import LCAScorer
from skaldkit.coherence.losses import length_covariance, nce
from skaldkit.coherence.paper import contrastive_batch


def plain_lca():
    """The paper-size LCA without its speed-ups: torch's own layers, on padded batches, in fp32."""
    scorer = LCAScorer()
    scorer.fast = False
    return scorer


def plain_epoch(config, data):
    model, corpus, times = plain_lca(), data.split("train").corpus, []
    optimizer = torch.optim.AdamW(model.parameters(), config.learning_rate)
    for step in range(config.steps_per_epoch):
        batch = contrastive_batch(corpus, config, seeded(config.seed, step))
        embedded = model.features(batch["sequences"].flatten(0, 1), batch["lengths"].repeat_interleave(3))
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
