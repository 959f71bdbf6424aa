"""CMVE, SKALD-text, their combination and plain search, on MSR-VTT with its captions as descriptions.

Each query is a model-written paraphrase of one video's caption, and each method answers with three shots.
"""

import argparse
import shutil
from collections.abc import Callable
from itertools import pairwise, product
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd
from tqdm.auto import tqdm

import skaldkit as sk
from benchmarks.libraries import data_folder, real_library
from skaldkit.cmve import shot_metadata
from skaldkit.cmve.words import embed_sentences
from skaldkit.editing.cuts import cut_kinds
from skaldkit.editing.pool import Pool
from skaldkit.experiments.metrics import intervals, iou, resampled
from skaldkit.tables import read_table, write_csv

FOLDER = Path(__file__).parents[1] / "datasets/cmve"
SHOTS = 3
BASELINE = "description search"

Method = Callable[[str], list[str]]


def paraphrases() -> pd.DataFrame:
    return read_table(FOLDER / "paraphrases.csv", ["file", "model_written_paraphrase"])


def assembled(library: sk.Library, **options) -> Method:
    def method(query: str) -> list[str]:
        edit = sk.assemble(library, [query], shots_per_sentence=SHOTS, progress=False, **options)
        return edit.clips["shot_id"].tolist()

    return method


def description_search(library: sk.Library, usable: pd.DataFrame) -> Method:
    """The videos in the order of their descriptions, and the shots of each in the order of CLIP."""
    texts = sk.descriptions(library)["description"]
    embedded = embed_sentences(texts.tolist())

    def method(query: str) -> list[str]:
        suits = pd.Series(embedded @ embed_sentences([query])[0], texts.index)
        shots = library.search(query, len(usable), within=usable)
        return shots.index[np.argsort(-shots["source"].map(suits).to_numpy(), kind="stable")][:SHOTS].tolist()

    return method


def outcomes(method: Method, name: str, pool: Pool, queries: pd.DataFrame) -> pd.DataFrame:
    shots = pool.contents.shots
    files = shots["path"].map(lambda path: Path(path).name).to_numpy()
    rows = []
    for file, query in tqdm(queries.to_numpy(), name, disable=None):
        chosen = shots.index.get_indexer(method(query))
        truth = np.intersect1d(np.flatnonzero(files == file), pool.usable())
        jumps = [
            cut_kinds(pool.contents, np.array([a]), np.array([b])).jump.item() for a, b in pairwise(chosen)
        ]
        if len(truth):
            found = {"opens on the video": chosen[0] in truth, "IoU": iou(chosen, truth)}
            rows.append({"video": file, **found, "jump cuts": np.mean(jumps)})
    return pd.DataFrame(rows)


def paces(library: sk.Library, sentences: pd.Series) -> pd.DataFrame:
    """The mean clip length in edits of ten scripts, of 2 to 11 sentences, in a quick and a slow style."""
    rng = np.random.default_rng(0)
    scripts = [rng.choice(sentences, count, replace=False).tolist() for count in range(2, 12)]
    rows = []
    for (name, method), pace_s, fixed in product(
        {"CMVE": "cmve", "combination": "skald"}.items(), [1, 4], [False, True]
    ):
        style, means_s = sk.Style(shot_length_s=pace_s), []
        for script in scripts:
            length_s = 6 * len(script) if fixed else None
            edit = sk.assemble(library, script, method=method, style=style, length_s=length_s, progress=False)
            means_s.append(edit.duration_s / len(edit.timeline))
        within = sum(abs(mean_s / pace_s - 1) <= 0.25 for mean_s in means_s)
        rows.append((name, pace_s, "6 s a sentence" if fixed else "free", min(means_s), max(means_s), within))
    return pd.DataFrame(
        rows, columns=["method", "pace_s", "timing", "least_s", "most_s", "within_25_percent"]
    ).round(2)


def run(original: sk.Library | None = None) -> pd.DataFrame:
    """A row for each method and metric, with its paired difference from the strongest plain search."""
    original, queries = original or real_library("msrvtt"), paraphrases()
    catalogue = read_table(data_folder("msrvtt") / "catalogue.csv", ["file", "description"])
    rng = np.random.default_rng(0)
    usable = original.shots.iloc[Pool(original).usable()]
    shot_metadata(original, usable)  # kept, so that another run is quick
    samples = {}
    with TemporaryDirectory() as folder:
        library = sk.Library(shutil.copytree(original.path, Path(folder, "copy.library")))
        pool, cmve, both = Pool(library), assembled(library, method="cmve"), assembled(library, style="news")

        def measure(methods: dict[str, Method]) -> None:
            for name, method in methods.items():
                samples[name] = resampled(outcomes(method, name, pool, queries))

        sk.describe(library, catalogue)
        measure(
            {
                "random": lambda _: rng.choice(usable.index, SHOTS, replace=False).tolist(),
                "plain search": lambda query: library.search(query, SHOTS, within=usable).index.tolist(),
                BASELINE: description_search(library, usable),
                "SKALD-text": assembled(library),
                "CMVE": cmve,
                "combination": both,
            }
        )
        sk.describe(library, catalogue.assign(description=""))
        measure({"CMVE, no descriptions": cmve, "combination, no descriptions": both})
        sk.describe(library, catalogue.assign(description=rng.permutation(catalogue["description"])))
        measure({"CMVE, shuffled descriptions": cmve})
    tables = {
        name: intervals(own).join(intervals(own - samples[BASELINE], "difference_"))
        for name, own in samples.items()
    }
    return pd.concat(tables, names=["method"]).round(3).reset_index()


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--library", type=Path, help="MSR-VTT, if it is indexed already")
    given = parser.parse_args().library
    msrvtt = sk.Library(given, create=False) if given else real_library("msrvtt")
    tables = {"results": run(msrvtt), "pace": paces(msrvtt, paraphrases()["model_written_paraphrase"])}
    for name, table in tables.items():
        write_csv(table, FOLDER / f"{name}.csv")
        print(table.to_string(index=False))
