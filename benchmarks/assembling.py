"""How well `assemble` follows a script, with default settings, in a library of MSR-VTT clips and the film.

The defaults were tuned on the clips' captions. Model-written paraphrases of those, and further off-topic
sentences, had no part in that.
"""

from pathlib import Path

import numpy as np
import pandas as pd

import skaldkit as sk
from benchmarks.libraries import data_folder, real_library
from benchmarks.measuring import with_interval
from skaldkit.experiments.metrics import iou

DATASETS = Path(__file__).parent.parent / "datasets"


def sentences(split):
    """A sentence about each clip, by its path, and some about none."""
    folder = data_folder("msrvtt").absolute()
    table = folder / "catalogue.csv" if split == "tuning" else DATASETS / "cmve/paraphrases.csv"
    about = pd.read_csv(table, index_col="file").iloc[:, 0].rename(lambda name: str(folder / name))
    return about, (DATASETS / f"sentences/off_topic_{split}.txt").read_text().splitlines()


def unrelated_captions(library, texts, rounds=2):
    """Scripts of 5 captions: is a sentence's shot from its own clip?"""
    rng, rows = np.random.default_rng(0), []
    for _ in range(rounds):
        for paths in rng.permutation(texts.index.to_numpy())[: len(texts) // 5 * 5].reshape(-1, 5):
            for number, clips in sk.assemble(library, list(texts[paths])).clips.groupby("sentence"):
                right = clips["path"] == paths[number]
                searched = library.search(texts[paths[number]], k=len(clips))["path"] == paths[number]
                rows.append((paths[number], right.iloc[0], searched.iloc[0], right.mean(), searched.mean()))
    groups = [group.to_numpy(float) for _, group in pd.DataFrame(rows).set_index(0).groupby(0)]
    for column, measure in {
        0: "first shot is from the right clip",
        2: "share of shots from the right clip",
    }.items():
        yield from compared(
            measure, [group[:, column : column + 2] for group in groups], "difference", np.subtract
        )


def one_caption(library, texts):
    """One caption for a clip of 3 or more shots: the IoU with those shots."""
    shots, rows = library.shots, []
    for path, text in texts.items():
        truth = list(shots.index[shots["path"] == path])
        if len(truth) >= 3:
            chosen = sk.assemble(library, [text], shots_per_sentence=len(truth)).clips["shot_id"]
            rows.append(
                [(iou(list(chosen), truth), iou(list(library.search(text, k=len(truth)).index), truth))]
            )
    yield from compared(f"IoU with one caption, {len(rows)} clips", rows, "ratio", np.divide)


def compared(measure, groups, name, combine):
    yield measure, "assemble", with_interval(groups, lambda rows: rows[:, 0].mean())
    yield measure, "plain search", with_interval(groups, lambda rows: rows[:, 1].mean())
    yield measure, name, with_interval(groups, lambda rows: combine(*rows.mean(axis=0)))


def weak_matches(library, texts, off_topic):
    """The share of sentences that are flagged, in libraries of a few clips, of some, and of all."""
    rng = np.random.default_rng(0)

    def flags(sentences, paths):
        options = {"folder": paths, "shots_per_sentence": 1, "allow_repeats": True, "beam_size": 1}
        edit = sk.assemble(library, list(sentences), candidates_per_shot=3, **options)
        return [(sentence.query, sentence.weak_match) for sentence in edit.sentences]

    for size in (4, 16, None):
        order = rng.permutation(texts.index.to_numpy())
        kinds = {"captions of its clips": [], "off-topic sentences": [], "captions of other clips": []}
        for paths in (
            [list(order[at : at + size]) for at in range(0, len(order) - size, size)] if size else [None]
        ):
            kinds["captions of its clips"] += flags(texts[paths or order], paths)
            kinds["off-topic sentences"] += flags(
                rng.choice(off_topic, 15, replace=False) if size == 4 else off_topic, paths
            )
            kinds["captions of other clips"] += (
                flags(texts.drop(paths).sample(8, random_state=rng), paths) if size else []
            )
        for kind, rows in kinds.items():
            if rows:
                groups = [group for _, group in pd.DataFrame(rows).groupby(0)[1]]
                yield f"flagged weak in {size or 'all'} clips", kind, with_interval(groups)


def run():
    library, results = real_library("msrvtt", "films"), {}
    for split in ("tuning", "unseen"):
        texts, off_topic = sentences(split)
        rows = [*unrelated_captions(library, texts), *one_caption(library, texts)]
        rows += weak_matches(library, texts, off_topic)
        results[split] = {(work, tool): result for work, tool, result in rows}
    return pd.DataFrame(results).rename_axis(["work", "tool"]).reset_index()


if __name__ == "__main__":
    print(run().to_string(index=False))
