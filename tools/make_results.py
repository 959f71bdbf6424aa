"""Make the tables under datasets/results again: python -m tools.make_results NAME...

With no name it makes all. tv and msrvtt are read from SKALDKIT_DATA, or downloaded.
What is finished is kept under runs/.
"""

import argparse
from dataclasses import replace
from functools import cache, partial
from pathlib import Path

import nbformat
import pandas as pd

import skaldkit as sk
from skaldkit import experiments as ex
from skaldkit.tables import write_csv

ROOT = Path(__file__).parents[1]
RUNS = ROOT / "runs"
LONGEST = 6  # on msrvtt, where longer runs would all come from a few clips
FROZEN = {
    "tv": {"stock": [3000], "own": [3000], "order": [3000], "easy": [600]},
    "msrvtt": {"caption": [200, LONGEST], "one-caption": [160], "stock": [400, 4], "order": [600]},
}
PAPER_COUNTS = {"stock": 300, "own": 200, "order": 600, "easy": 100}  # the LCA's search is slow
SEEDS = [0, 1, 2]
WEIGHTS = [0.25, 0.5, 1, 2, 4, 16]  # of standardised text; the paper's rule weighs a raw cosine
DEFAULT, PAPER, CLIP = "default scorer", "paper's recipe", "CLIP, mean-pooled"
SIZES = {  # each is trained for the paper's 80 epochs of 20 batches of 128
    64: ex.LCAConfig(layers=2, heads=4, width=64, feed_forward=256, output=96),
    512: ex.LCAConfig(),
}

tv, msrvtt = (cache(partial(source, download=True)) for source in [ex.tv, ex.msrvtt])


@cache
def frozen(data, kind):
    path = ROOT / "datasets" / "tasks" / f"{data.name}-{kind}.jsonl"
    if not path.exists():
        count, longest = [*FROZEN[data.name][kind], 12][:2]
        ex.make_tasks(data, kind, count, longest=longest).save(path)
    return ex.frozen_tasks(data, kind)


@cache
def for_training():
    """The fitting clips, in stretches of at most LONGEST shots, with the validation clips as their test split."""
    data = msrvtt(views=2).holding_out(["validation"])
    follows = data.shots.follows & (data.shots.groupby("video").cumcount() % LONGEST > 0)
    return replace(data, shots=data.shots.assign(follows=follows))


@cache
def paper_run(source, width):
    data = tv() if source == "tv" else for_training()
    return ex.train(SIZES[width], data, folder=RUNS / f"paper-{source}-{width}")


def scorers():
    methods = {DEFAULT: sk.load_scorer()}
    return pd.concat(
        ex.evaluate(frozen(tv(), kind), methods, versus="whitened cosine") for kind in FROZEN["tv"]
    )


def paper():
    methods = {PAPER: paper_run("tv", 64).scorer, DEFAULT: sk.load_scorer()}
    return pd.concat(
        ex.evaluate(frozen(tv(), kind)[:count], methods, versus="whitened cosine")
        for kind, count in PAPER_COUNTS.items()
    )


def paper_training():
    history = paper_run("msrvtt", 512).history
    return history.assign(step=(history.step + 19) // 20 * 20).groupby(["stage", "step"]).mean().reset_index()


def scale():
    """The paper's recipe with no text, by its size and what it was trained on."""
    runs = [("msrvtt", width) for width in SIZES] + [("tv", 64)]
    methods = {f"width {width}, on {source}": paper_run(source, width).scorer for source, width in runs}
    options = {"baselines": ["random", "context-free control", "whitened cosine"], "versus": "random"}
    fitting = replace(for_training().split("train"), name="msrvtt, training clips")
    chosen = [frozen(msrvtt(), "caption"), ex.make_tasks(fitting, "caption", 150, split="train")]
    return pd.concat(ex.evaluate(tasks, methods, text_weight=0, **options) for tasks in chosen)


def captions():
    """Every method that reads captions, tuned on the validation clips."""
    default, lca = sk.load_scorer(), paper_run("msrvtt", 512).scorer
    held = msrvtt().holding_out(["validation"])
    validation = ex.make_tasks(held, "caption", 90, longest=LONGEST)
    methods = ex.learned_baselines(held, validation) | {
        "SKALD, no text": ex.Method(lca, text_weight=0),
        "SKALD-text, the paper's weight": ex.Method.skald_text(lca),
        "SKALD-text, tuned": ex.tuned(
            validation, ex.Method.skald_text(lca), text_weight=[0.5, 4, 8, 16, 32, 64, 256]
        ),
        "SKALD with mean text, tuned": ex.tuned(validation, lca, text_weight=WEIGHTS),
        f"{DEFAULT}, no text": ex.Method(default, text_weight=0),
        f"{DEFAULT} with text": ex.Method(default),
        f"{DEFAULT} with text, tuned": ex.tuned(validation, default, text_weight=WEIGHTS),
    }
    table = pd.concat(
        ex.evaluate(frozen(msrvtt(), kind), methods, versus=CLIP) for kind in ["caption", "one-caption"]
    )
    weights = {name: each.text_weight for name, each in methods.items() if each.scorer}
    return table.assign(tuned_weight=table.method.map(weights))


def dinov2():
    """Lesson 11 on all of msrvtt. Its cells tagged "bench" are the only copy of that code."""
    names = {"__name__": "__main__"}
    for cell in nbformat.read(ROOT / "notebooks" / "11_a_new_idea.ipynb", as_version=4).cells:
        if "bench" in cell.metadata.get("tags", []):
            exec(cell.source, names)
    clip, dino = msrvtt(), msrvtt(feature=names["dinov2"])
    middle = replace(clip, embeddings=clip.extras["middle"].float(), encoder="CLIP on the middle frame")
    methods = {}
    for name, data in {"CLIP": clip, "CLIP, one frame": middle, "DINOv2": dino}.items():
        methods[f"whitened cosine, {name}"] = ex.Method(ex.whitened_cosine(data), text_weight=0, data=data)
        methods[f"Gaps, {name}"] = ex.Method(ex.train(names["Gaps"](), data).scorer, text_weight=0, data=data)
    methods[DEFAULT] = ex.Method(sk.load_scorer(), text_weight=0)
    alike_to_dino = ex.make_tasks(dino, "stock", 400, longest=4)
    chosen = {
        "caption": frozen(clip, "caption"),
        "stock, alike to CLIP": frozen(clip, "stock"),
        "stock, alike to DINOv2": replace(alike_to_dino, data=clip.split("test")),
        "order": frozen(clip, "order"),
    }
    options = {"baselines": ["random", "context-free control"], "versus": "Gaps, CLIP, one frame"}
    return pd.concat(
        ex.evaluate(tasks, methods, **options).assign(task=name) for name, tasks in chosen.items()
    )


def near_copies():
    return pd.concat(
        ex.near_copies(
            data, {DEFAULT: sk.load_scorer(), "whitened cosine": ex.whitened_cosine(data)}, context=context
        ).assign(context=context)
        for data in [tv(), msrvtt()]
        for context in [0, 2]
    )


def ratings():
    return ex.ratings_by_length(tv(), count=200)


def ablations():
    default, lca = sk.load_scorer(), ex.LCAConfig.quick(epochs=8, regression_steps=150)
    relational = ex.RelationalConfig.quick(steps=100, libraries=1, labelled_runs=8, regression_steps=1)
    stock, easy = frozen(tv(), "stock"), frozen(tv(), "easy")

    def swept(label, scorer, tasks, ablation, values, usual):
        options = {"data": tv(), "seeds": SEEDS, "cache": RUNS / "sweeps", "versus": {ablation: usual}}
        table = ex.sweep(tasks, scorer, **options, **{ablation: values})
        return table.rename(columns={ablation: "setting"}).assign(scorer=label, ablation=ablation)

    tables = [swept(DEFAULT, default, stock[:600], "beam_size", [1, 5, 20, 50], 20)]
    for tasks in [frozen(msrvtt(), "caption"), frozen(msrvtt(), "one-caption")]:
        tables.append(swept(DEFAULT, default, tasks, "text_weight", [0, 0.25, 0.5, 1, 2, 4, 16], 4))
    for name, values in {
        "replacement": [0.2, 0.4, 0.6],
        "decorrelation": [0, 0.5, 1],
        "scheme": ["two-stage", "end-to-end"],
        "negative": ["unrelated", "stock"],
    }.items():
        for tasks in [stock[:100], easy[:100]]:
            tables.append(swept("small LCA", lca, tasks, name, values, getattr(lca, name)))
    tables.append(swept("small LCA", lca, easy[:100], "beam_size", [1, 5, 20, 50], 20))
    for name, value in {"neighbours": 0, "whitening": "corpus", "mined_rivals": 0, "reach": 2}.items():
        usual = getattr(relational, name)
        tables.append(swept("quick default recipe", relational, stock[:400], name, [usual, value], usual))
    table = pd.concat(tables)
    return table[["scorer", "ablation", *table.columns.drop(["scorer", "ablation"])]]


TABLES = {
    make.__name__: make
    for make in [
        scorers,
        paper,
        paper_training,
        scale,
        captions,
        dinov2,
        near_copies,
        ratings,
        ablations,
    ]
}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", choices=[*TABLES, []], metavar="NAME", help=", ".join(TABLES))
    for name in parser.parse_args().names or TABLES:
        table = TABLES[name]()
        table = table[table.metric != "seconds"] if "metric" in table else table
        print(write_csv(table.round(4), ROOT / "datasets" / "results" / f"{name}.csv"), flush=True)
