"""CMVE for a two-sentence script over about 240 clips of MSR-VTT: cold, and with their metadata kept."""

import shutil
import sqlite3
import time
from contextlib import closing
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

import pandas as pd

import skaldkit as sk
from benchmarks.libraries import data_folder, real_library
from skaldkit.editing.pool import Pool
from skaldkit.footage.store import FILE_NAME

CLIPS = 240
REPEATS = 5


def run(original: sk.Library | None = None, clips: int = CLIPS) -> pd.DataFrame:
    original = original or real_library("msrvtt")
    with TemporaryDirectory() as folder:
        library = sk.Library(shutil.copytree(original.path, Path(folder, "copy.library")))
        with closing(sqlite3.connect(library.path / FILE_NAME)) as database, database:
            database.execute("DELETE FROM features")
        # The script shares a word with every description, so that every clip is ranked.
        catalogue = pd.read_csv(data_folder("msrvtt") / "catalogue.csv")
        sk.describe(library, catalogue.assign(description="Footage: " + catalogue["description"]))
        script = "The footage shows a man with a car. Later a woman sings on a stage."
        within = library.shots.iloc[Pool(library).usable()[:clips]]

        def seconds(**options) -> float:
            start = time.perf_counter()
            sk.assemble(library, script, within=within, max_videos=len(catalogue), **options)
            return time.perf_counter() - start

        rows = [("metadata not yet kept, models loading", "skaldkit cmve", seconds(method="cmve"))]
        for tool, options in [("skaldkit cmve", {"method": "cmve"}), ("skaldkit both", {"style": "news"})]:
            rows.append(("metadata kept", tool, median(seconds(**options) for _ in range(REPEATS))))
    rows = [(f"rank {len(within)} clips for two sentences, {state}", *rest) for state, *rest in rows]
    return pd.DataFrame(rows, columns=["work", "tool", "seconds"])


if __name__ == "__main__":
    print(run().to_string(index=False))
