"""Simulated raters, for teaching and for trying an analysis out before any person is asked."""

from collections.abc import Mapping

import numpy as np
import pandas as pd

from skaldkit.errors import OptionError, check_range, check_whole
from skaldkit.experiments.studies.design import Design
from skaldkit.experiments.studies.ratings import COLUMNS

GOLDEN_QUALITY = {"good": 5.0, "bad": 1.0}
LENIENCY = 0.3  # how much raters differ in their own level


def simulated_answers(
    design: Design,
    quality: Mapping[str, float],
    *,
    raters: int = 20,
    careless: int = 0,
    noise: float = 0.6,
    seed: int = 0,
) -> pd.DataFrame:
    """Answers of `raters` who are all named "simulated …", of whom `careless` click at random.

    The others give each video its `quality`, plus their own leniency and normal `noise`, rounded to 1 to 5.
    """
    check_whole("raters", raters, 1, 100_000)
    check_whole("careless", careless, 0, raters)
    check_range("noise", noise, 0, 10)
    truth = {item.video: GOLDEN_QUALITY.get(item.golden, quality.get(item.video)) for item in design.items}
    if unknown := [video for video, value in truth.items() if value is None]:
        raise OptionError(f"quality has nothing for {unknown[0]!r}. Give every video a number from 1 to 5.")
    generator, rows = np.random.default_rng(seed), []
    for number in range(raters):
        rater = f"simulated {'careless' if number < careless else 'careful'} {number:02}"
        leniency = generator.normal(0, LENIENCY)
        for trial in design.trials(rater):
            for item, question in ((item, question) for item in trial for question in design.questions):
                opinion = generator.normal(leniency + (truth[item.video] or 0), noise)
                rating = generator.integers(1, 6) if number < careless else np.clip(round(opinion), 1, 5)
                rows.append(design.row(rater, trial, item, question, int(rating)))
    return pd.DataFrame(rows, columns=COLUMNS).assign(answered="", rendered_as="")
