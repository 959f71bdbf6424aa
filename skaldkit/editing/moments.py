"""Within one shot: which stretch is clean, and which part of that shows a sentence best."""

from functools import cache

import numpy as np

from skaldkit.editing.pool import Pool
from skaldkit.editing.rules import SHORTEST_CLIP_S, SPOILED
from skaldkit.footage import titles
from skaldkit.footage.detection import runs
from skaldkit.footage.flaws import STEP_S
from skaldkit.footage.matching import Query


class Moments:
    """A shot is looked at every STEP_S, once it is first asked about."""

    def __init__(self, pool: Pool) -> None:
        self._pool = pool
        self._seen = cache(self._look)

    def clean_s(self, row: int) -> float:
        """The length of its longest stretch without a spoiled moment, or all of it if that is too short for a clip."""
        start_s, end_s = self._seen(row)[-1]
        return self._pool.lengths_s[row] if self._pool.contents.stills[row] else end_s - start_s

    def focus_s(self, row: int, duration_s: float, query: Query | None) -> float:
        """The middle of the best `duration_s`, which keeps to the clean stretch as far as it can."""
        if self._pool.contents.stills[row]:
            return 0.0
        times_s, frame_times_s, frames, spoiled, (start_s, end_s) = self._seen(row)
        worth = -spoiled
        if query and query.weights[0]:  # only the library's own encoder has seen every frame
            worth = worth + np.interp(times_s, frame_times_s, frames @ query.embeddings[0]) / query.spread
        first_s, last_s = sorted([start_s + duration_s / 2, end_s - duration_s / 2])
        middles_s = np.linspace(first_s, last_s, 1 + 2 * round((last_s - first_s) / STEP_S))
        # [middles, moments]
        shown = np.abs(times_s - middles_s[:, None]) <= max(duration_s, STEP_S) / 2 + 1e-6
        central = -1e-6 * np.abs(middles_s - middles_s.mean())  # where nothing else decides
        return float(middles_s[(shown @ worth / shown.sum(axis=1).clip(min=1) + central).argmax()])

    def _look(self, row: int) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray, tuple[float, float]]:
        pool, shot = self._pool, self._pool.contents.columns[row]
        ids, [flaws] = [pool.contents.shots.index[row]], pool.flaws([row])
        [frame_times_s], [frames] = pool.library.frame_times_s(ids), pool.library.frame_embeddings(ids)
        edges_s = np.append(np.arange(shot["start_s"], shot["end_s"] - 1e-3, STEP_S), shot["end_s"])
        times_s = (edges_s[:-1] + edges_s[1:]) / 2
        text = np.interp(
            times_s, frame_times_s, titles.chances(frames, pool.calibration.title_probe)[:, titles.TEXT]
        )
        spoiled = np.maximum(text - text.min(), np.resize(flaws - flaws.min(), len(times_s)))
        # A blemish of half a second, such as a quick move, is no reason to cut.
        lasting = np.median(np.lib.stride_tricks.sliding_window_view(np.pad(spoiled, 2, "edge"), 5), axis=1)
        stretches = [(float(edges_s[first]), float(edges_s[end])) for first, end in runs(lasting < SPOILED)]
        whole = (float(shot["start_s"]), float(shot["end_s"]))
        clean = max(stretches, key=lambda ends: ends[1] - ends[0], default=whole)
        return (
            times_s,
            frame_times_s,
            frames,
            spoiled,
            clean if clean[1] - clean[0] >= SHORTEST_CLIP_S else whole,
        )
