"""The same search with the default scorer and with a paper-size transformer: python -m benchmarks.beam"""

import os
from functools import partial
from unittest.mock import patch

import pandas as pd
import torch
import torch.nn.functional as F

import skaldkit as sk
from benchmarks.measuring import seconds
from benchmarks.training import plain_lca
from skaldkit.coherence.lca import LCAScorer


def run(repeats=3, library_sizes=(6_000, 25_000)):
    """Weights and embeddings are random, which changes no timing."""
    shots = F.normalize(torch.randn(max(library_sizes), 512), dim=1)
    task, script = shots[: 8 * 6].view(8, 6, -1), shots[: 40 * 24].view(40, 24, -1)
    search = "search, 8 positions of 6 candidates, beam 20"

    def timed(scorer, candidates):
        return seconds(partial(sk.beam_search, scorer, candidates), repeats)

    rows = [(search, "paper-size transformer, fp32", timed(plain_lca().eval(), task))]
    rows.append((search, "our LCA, paper size", timed(LCAScorer().eval(), task)))
    for precision in ["auto", "fp32"]:
        for size in library_sizes:
            tool = f"default scorer, {size:,} shots, precision {precision}"
            with patch.dict(os.environ, SKALDKIT_PRECISION=precision):
                adapt = partial(sk.load_scorer().adapted_to, shots[:size])
                rows.append((search, tool, timed(scorer := adapt(), task)))
                rows.append(("search, 40 positions of 24 candidates", tool, timed(scorer, script)))
                rows.append(("adapting to a library", tool, seconds(adapt, repeats)))
    table = pd.DataFrame(rows, columns=["work", "tool", "seconds"]).sort_values("work", kind="stable")
    return table.assign(times_as_fast=(rows[0][2] / table.seconds).where(table.work == search))


if __name__ == "__main__":
    print(run().to_string(index=False))
