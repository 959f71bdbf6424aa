"""The paper's metrics, and intervals that respect which video a task came from."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

RESAMPLES = 2000
LENGTH_CORRELATION = "length correlation"


def recall(sequences: Sequence[Sequence[int]], truth: Sequence[int]) -> float:
    """The share of the true shots that are in any of `sequences`: R@1 given the best, R@K the K best."""
    return len(set(truth) & {shot for sequence in sequences for shot in sequence}) / len(set(truth))


def iou(predicted: Sequence[int], truth: Sequence[int]) -> float:
    """The shots in both, over the shots in either."""
    return len(set(predicted) & set(truth)) / len(set(predicted) | set(truth))


def sms(predicted: Sequence[int], truth: Sequence[int]) -> float:
    """Sequence matching score: the share of the true positions that hold the true shot."""
    return sum(mine == true for mine, true in zip(predicted, truth, strict=False)) / len(truth)


def resampled(outcomes: pd.DataFrame) -> pd.DataFrame:
    """Each metric's mean over tasks: row 0 as observed, the others with the videos drawn again.

    `outcomes` has a row a task, with its "video". Tasks of one video overlap, so they are drawn together.
    The draws depend only on the number of videos, so two methods' rows pair up. From "length" and
    "true_score" comes their correlation, signed so that the observed one is positive.
    """
    videos, names = outcomes.video.factorize(sort=True)
    draws = np.random.default_rng(0).multinomial(len(names), np.full(len(names), 1 / len(names)), RESAMPLES)
    weights = np.vstack([np.ones(len(names)), draws])

    def mean(values: pd.Series) -> np.ndarray:
        return weights @ np.bincount(videos, values) / (weights @ np.bincount(videos))

    table = pd.DataFrame(
        {name: mean(outcomes[name]) for name in outcomes if name not in {"video", "length", "true_score"}}
    )
    if "true_score" in outcomes and outcomes.length.nunique() > 1:
        x, y = (outcomes[name] - outcomes[name].mean() for name in ["length", "true_score"])
        spread = np.sqrt(((mean(x * x) - mean(x) ** 2) * (mean(y * y) - mean(y) ** 2)).clip(min=1e-30))
        correlation = ((mean(x * y) - mean(x) * mean(y)) / spread).clip(-1, 1)
        table[LENGTH_CORRELATION] = correlation * np.sign(correlation[0])
    if len(names) == 1:
        table.iloc[1:] = np.nan  # one video says nothing about the next
    return table


def intervals(samples: pd.DataFrame, prefix: str = "") -> pd.DataFrame:
    """From `resampled`: a row a metric, with its value and the ends of its 95% interval."""
    low, high = samples.iloc[1:].quantile([0.025, 0.975]).to_numpy()
    columns = {prefix.rstrip("_") or "value": samples.iloc[0], f"{prefix}low": low, f"{prefix}high": high}
    return pd.DataFrame(columns).rename_axis("metric")
