"""Training curves that grow while a cell runs."""

from __future__ import annotations

import time
from typing import TYPE_CHECKING, Any

import pandas as pd
from IPython.display import DisplayHandle, display

if TYPE_CHECKING:
    from skaldkit.coherence.fitting import Progress

PATIENCE = 10  # the training between two drawings lasts at least this many times as long as one


class LiveCurves:
    """A `progress=` callback that draws the losses under the running cell, where the last drawing stays."""

    def __init__(self) -> None:
        self._rows: list[dict[str, Any]] = []
        self._steps: dict[str, int] = {}
        self._output: DisplayHandle | None = None
        self._due_s = 0.0

    def __call__(self, progress: Progress) -> None:
        from skaldkit.widgets import plots

        self._rows.append({"stage": progress.stage, "step": progress.step, **progress.losses})
        self._steps[progress.stage] = progress.steps
        start_s = time.monotonic()
        if start_s < self._due_s and progress.step < progress.steps:
            return
        figure = plots.curves(pd.DataFrame(self._rows), self._steps)
        if self._output is None:
            self._output = display(figure, display_id=True)
        else:
            self._output.update(figure)
        self._due_s = start_s + (1 + PATIENCE) * (time.monotonic() - start_s)
