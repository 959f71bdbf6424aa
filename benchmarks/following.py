"""How often a subject is in an upright frame: python -m benchmarks following

Each row of datasets/subjects is a moment of real footage. The 3 s around it are framed as a render would.
"""

import os
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks.measuring import share
from skaldkit.media.source import Source
from skaldkit.render.framing import Framing

LABELS = Path(__file__).parents[1] / "datasets" / "subjects" / "subjects.csv"
OFF_CENTRE, MARGIN = 0.15, 0.05  # of the source's width


def outcome(row) -> dict:
    source = Source.of(Path(os.environ["SKALDKIT_DATA"], row.file))
    framing = Framing(source, 9 / 16, fills=True)
    middle = framing.box(row.time_s, row.time_s)
    framing.survey(row.time_s - 1.5, row.time_s + 1.5, follow=True)
    left, _, right, _ = framing.box(row.time_s, row.time_s)
    boxes = {"follow": (left, right), "centre crop": middle[::2], "control: mirrored": (1 - right, 1 - left)}
    still = all(np.ptp(view.places) < 0.01 for view in framing.views)
    kept = {name: low <= row.x <= high for name, (low, high) in boxes.items()}
    roomy = {
        f"{name}, with room": low + MARGIN <= row.x <= high - MARGIN for name, (low, high) in boxes.items()
    }
    return kept | roomy | {"still": still}


def run() -> pd.DataFrame:
    labels, rows = pd.read_csv(LABELS), []
    results = pd.DataFrame(map(outcome, labels.itertuples()))
    where = np.where((labels.x - 0.5).abs() >= OFF_CENTRE - 1e-9, "off centre", "near the centre")
    for key, own in results.groupby([labels.split, where]):
        rows += [(", ".join(key), name, share(kept)) for name, kept in own.items()]
    return pd.DataFrame(rows, columns=["work", "tool", "result"])
