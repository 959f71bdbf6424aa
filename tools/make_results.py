"""Make the tables under datasets/results again: python -m tools.make_results NAME...

SKALDKIT_DATA must hold tv/, and for real video msrvtt/ and films/. What is finished is kept under runs/.
"""

import argparse
import os
from dataclasses import replace
from functools import cache
from pathlib import Path

import numpy as np
import pandas as pd
import torch
import torch.nn.functional as F

import skaldkit as sk
from skaldkit import experiments as ex
from skaldkit.tables import read_table, write_csv

ROOT = Path(__file__).parents[1]
RUNS = ROOT / "runs"
COUNTS = {"stock": 3000, "own": 3000, "order": 3000, "easy": 600}
PAPER_COUNTS = {"stock": 200, "own": 100, "order": 600, "easy": 80}  # a task costs it 100 times as much
PAPER_EPOCHS = 36
SEEDS = [0, 1, 2]
DEFAULT, PAPER = "default scorer", "paper's recipe"

tv = cache(ex.tv)


@cache
def frozen(kind):
    path = ROOT / "datasets" / "tasks" / f"tv-{kind}.jsonl"
    if not path.exists():
        ex.make_tasks(tv(), kind, COUNTS[kind]).save(path)
    return ex.Tasks.load(path, tv())


@cache
def paper_run():
    """The paper's size and schedule, stopped after PAPER_EPOCHS of its 80, and then the regression stage."""
    config, folder = ex.LCAConfig(), RUNS / "paper"
    if not (folder / "history.csv").exists():
        steps = PAPER_EPOCHS * config.steps_per_epoch
        first = ex.train(config, tv(), folder=folder, progress=lambda progress: progress.step >= steps)
        second = ex.train(config.but(epochs=0), tv(), start_from=first.scorer)
        second.scorer.save(folder / "scorer.safetensors")
        write_csv(pd.concat([first.history, second.history]), folder / "history.csv")
    return sk.load_scorer(folder), pd.read_csv(folder / "history.csv")


@cache
def real_video(folder):
    """A library and its takes. Half of the MSR-VTT clips were looked at in tuning, and are its train split."""
    library = sk.Library(RUNS / f"{folder}.library")
    library.add(Path(os.environ["SKALDKIT_DATA"]) / folder)
    test_share = 0.5 if folder == "msrvtt" else 1
    return library, ex.from_library(library, filters=False, shortest_s=0.6, views=0, test_share=test_share)


@cache
def caption_tasks():
    """The first four takes of each test clip and the first eight of the film, with all their takes as decoys."""
    parts, captions = [], {}
    for library, data in map(real_video, ["msrvtt", "films"]):
        parts.append(data.split("test"))
        shots = parts[-1].shots[parts[-1].shots.groupby("video").follows.transform("sum") >= 2]
        captions |= ex.caption_shots(
            library, shots.groupby("video").head(4 if shots.video.nunique() > 1 else 8).shot_id
        )
    data = ex.with_captions(parts[0].joined(parts[1]), shots=captions, model_labelled=True)
    return ex.make_tasks(data, "caption", 600)


@cache
def one_caption_tasks():
    """The test clips with their crowd workers' captions."""
    catalogue = read_table(
        Path(os.environ["SKALDKIT_DATA"]) / "msrvtt/catalogue.csv", ["file", "description"]
    )
    data = ex.with_captions(real_video("msrvtt")[1], videos=catalogue.set_index("file").description.to_dict())
    return ex.make_tasks(data, "one-caption")


def with_finer_halves(data, library):
    """`data` with each half of a shot embedded from four frames of its own, as if it were a shot.

    The halves that come free with a library have two frames each, further apart. A take in parts keeps those.
    """

    def embed(frames):
        return library.encoder.embed_images(frames).reshape(2, 4, -1).mean(axis=1).ravel()

    feature = sk.Feature(
        "halves", embed, 4, sees=lambda ids: (library.frames(id_, 8) for id_ in ids), stored_as="float16"
    )
    whole = np.flatnonzero(~library.shots["take"].duplicated(keep=False)[data.shots.shot_id])
    finer = torch.from_numpy(library.feature(feature, data.shots.shot_id.iloc[whole].tolist()))
    halves = data.extras["halves"].clone()
    halves[whole] = F.normalize(finer.view(halves[whole].shape), dim=2).half()
    return replace(data, extras=data.extras | {"halves": halves})


def scorers():
    methods = {DEFAULT: sk.load_scorer()}
    return pd.concat(ex.evaluate(frozen(kind), methods, versus="whitened cosine") for kind in COUNTS)


def paper():
    methods = {PAPER: paper_run()[0], DEFAULT: sk.load_scorer()}
    return pd.concat(
        ex.evaluate(frozen(kind)[:count], methods, versus="whitened cosine")
        for kind, count in PAPER_COUNTS.items()
    )


def paper_training():
    history = paper_run()[1]
    return history.assign(step=(history.step + 19) // 20 * 20).groupby(["stage", "step"]).mean().reset_index()


def captions():
    default = sk.load_scorer()
    methods = {
        f"{DEFAULT}, no text": ex.Method(default, text_weight=0),
        f"{DEFAULT} with text": default,
        f"{PAPER} with text (SKALD-text)": ex.Method.skald_text(paper_run()[0]),
    }
    chosen = [caption_tasks(), one_caption_tasks()]
    return pd.concat(ex.evaluate(tasks, methods, versus="CLIP, mean-pooled") for tasks in chosen)


def near_copies():
    methods = {DEFAULT: sk.load_scorer(), "whitened cosine": ex.whitened_cosine(tv())}
    cases = [("keyframes", tv())]
    for library, data in map(real_video, ["msrvtt", "films"]):
        data = data.split("test")
        cases += [("4 frames", with_finer_halves(data, library)), ("2 frames", data)]
    return pd.concat(
        ex.near_copies(data, methods, context=context).assign(halves=halves, context=context)
        for halves, data in cases
        for context in [0, 2]
    )


def ratings():
    return ex.ratings_by_length(tv(), count=200)


def ablations():
    default, lca = sk.load_scorer(), ex.LCAConfig.quick(epochs=8, regression_steps=150)
    relational = ex.RelationalConfig.quick(steps=100, libraries=1, labelled_runs=8, regression_steps=1)
    stock, easy = frozen("stock"), frozen("easy")

    def swept(label, scorer, tasks, ablation, values):
        table = ex.sweep(tasks, scorer, data=tv(), seeds=SEEDS, cache=RUNS / "sweeps", **{ablation: values})
        return table.rename(columns={ablation: "setting"}).assign(scorer=label, ablation=ablation)

    tables = [swept(DEFAULT, default, stock[:600], "beam_size", [1, 5, 20, 50])]
    for tasks in [caption_tasks(), one_caption_tasks()]:
        tables.append(swept(DEFAULT, default, tasks, "text_weight", [0, 0.25, 0.5, 1, 2, 4, 16]))
    for name, values in {
        "replacement": [0.2, 0.4, 0.6],
        "decorrelation": [0, 0.5, 1],
        "scheme": ["two-stage", "end-to-end"],
        "negative": ["unrelated", "stock"],
    }.items():
        tables += [swept("small LCA", lca, tasks[:100], name, values) for tasks in [stock, easy]]
    tables.append(swept("small LCA", lca, easy[:100], "beam_size", [1, 5, 20, 50]))
    for name, config in {
        "all": relational,
        "no neighbours": relational.but(neighbours=0),
        "no library whitening": relational.but(whitening="corpus"),
        "no mined rivals": relational.but(mined_rivals=0),
        "previous shot only": relational.but(reach=2),
        "no jump-cut rule": relational.but(copy_weight=0, jump_penalty=0),
    }.items():
        table = swept("quick default recipe", config, stock[:400], "beam_size", [20])
        tables.append(table.assign(ablation="parts", setting=name))
    table = pd.concat(tables)
    return table[["scorer", "ablation", *table.columns.drop(["scorer", "ablation"])]]


TABLES = {
    make.__name__: make
    for make in [scorers, paper, paper_training, captions, near_copies, ratings, ablations]
}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="+", choices=TABLES)
    for name in parser.parse_args().names:
        table = TABLES[name]()
        table = table[table.metric != "seconds"] if "metric" in table else table
        print(write_csv(table.round(4), ROOT / "datasets" / "results" / f"{name}.csv"), flush=True)
