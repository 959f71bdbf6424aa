"""Starting up, and searching and assembling in simulated libraries of growing size."""

import subprocess
import sys
from pathlib import Path

import pandas as pd

import skaldkit as sk
from benchmarks.libraries import simulated_library
from benchmarks.measuring import isolated, seconds
from skaldkit.cache import cache_folder

SCRIPT = (
    (Path(__file__).parent.parent / "datasets/sentences/off_topic_tuning.txt").read_text().splitlines()[:20]
)


def in_library(path):
    library = sk.Library(path)
    library.encoder.embed_texts(["loaded"])
    times = {"first search, reading the library": seconds(lambda: library.search("a dog"))}
    sk.assemble(library, "A dog runs.")
    queries = iter(SCRIPT)
    times["search"] = seconds(lambda: library.search(next(queries)), repeats=9)
    times["assemble 20 sentences"] = seconds(lambda: sk.assemble(library, SCRIPT), repeats=3)
    return times


def run(sizes=(1_000, 100_000, 1_000_000)):
    rows = []
    for work, arguments in {
        "import skaldkit": ["-c", "import skaldkit"],
        "skaldkit --help": ["-m", "skaldkit", "-h"],
    }.items():
        command = [sys.executable, *arguments]
        taken = seconds(
            lambda command=command: subprocess.run(command, check=True, capture_output=True), repeats=5
        )
        rows.append({"work": work, "tool": "skaldkit", "seconds": taken})
    for shots in sizes:
        path = simulated_library(cache_folder("benchmarks") / f"simulated-{shots}.library", shots).path
        times, peak_mb = isolated(in_library, path)
        for work, taken in times.items():
            rows.append(
                {"work": f"{work}, {shots:,} shots", "tool": "skaldkit", "seconds": taken, "peak_mb": peak_mb}
            )
    return pd.DataFrame(rows)


if __name__ == "__main__":
    print(run().to_string(index=False))
