"""Starting up, and searching and assembling in simulated libraries of growing size."""

import os
import subprocess
import sys
from pathlib import Path

import pandas as pd

import skaldkit as sk
from benchmarks.libraries import simulated_library
from benchmarks.measuring import isolated, seconds
from skaldkit.cache import cache_folder
from skaldkit.footage.store import FILE_NAME

SCRIPT = (
    (Path(__file__).parent.parent / "datasets/sentences/off_topic_tuning.txt").read_text().splitlines()[:20]
)


def first_search(path):
    sk.sample_library(progress=False).search("loaded")

    def search():
        sk.Library(path).search("a dog")

    if hasattr(os, "posix_fadvise"):  # have the system forget the file
        with (path / FILE_NAME).open("rb") as file:
            os.posix_fadvise(file.fileno(), 0, 0, os.POSIX_FADV_DONTNEED)
    return {
        "open and first search from the disk": seconds(search),
        "open and first search": seconds(search, 3),
    }


def in_library(path):
    library = sk.Library(path)
    sk.assemble(library, "A dog runs.")
    queries = iter(SCRIPT)
    times = {"search": seconds(lambda: library.search(next(queries)), repeats=9)}
    times["assemble 20 sentences"] = seconds(lambda: sk.assemble(library, SCRIPT), repeats=3)
    return times


def from_the_shell(arguments):
    return seconds(
        lambda: subprocess.run([sys.executable, *arguments], check=True, capture_output=True), repeats=5
    )


def run(sizes=(1_000, 100_000, 1_000_000)):
    rows, library, program = [], sk.sample_library(progress=False).path, ["-m", "skaldkit"]
    for work, arguments in {
        "import skaldkit": ["-c", "import skaldkit"],
        "skaldkit --help": [*program, "-h"],
        "skaldkit search": [*program, "search", library, "a dog"],
        "skaldkit assemble": [
            *program,
            "assemble",
            library,
            sk.sample.script,
            "-o",
            cache_folder("benchmarks") / "x.otio",
        ],
        "a script that only embeds a query with open_clip": [
            "-c",
            "from benchmarks import plain; plain.embed_texts(['a dog'])",
        ],
    }.items():
        taken, peak_mb = isolated(from_the_shell, arguments)
        rows.append({"work": work, "tool": "skaldkit", "seconds": taken, "peak_mb": peak_mb})
    for shots in sizes:
        path = simulated_library(cache_folder("benchmarks") / f"simulated-{shots}.library", shots).path
        for times, peak_mb in (isolated(function, path) for function in (first_search, in_library)):
            for work, taken in times.items():
                rows.append(
                    {
                        "work": f"{work}, {shots:,} shots",
                        "tool": "skaldkit",
                        "seconds": taken,
                        "peak_mb": peak_mb,
                    }
                )
    return pd.DataFrame(rows)


if __name__ == "__main__":
    print(run().to_string(index=False))
