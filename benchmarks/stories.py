"""How often narration gets the right scene: python -m benchmarks.stories [tuning | unseen]

SKALDKIT_DATA must hold what datasets/stories/README.md lists.
"""

import os
import shutil
import sys
from itertools import pairwise
from pathlib import Path

import numpy as np
import pandas as pd

import skaldkit as sk
from benchmarks.libraries import data_folder
from benchmarks.measuring import with_interval
from skaldkit.cache import cache_folder

FOLDER = cache_folder("benchmarks") / "stories"
CAMERA_FILE_S = 20
LEEWAY_S = 0.5


def stories(split):
    """A table for each story, with a row a sentence: its file, its seconds, and where that file starts in the film."""
    table = pd.read_csv(Path(__file__).parents[1] / "datasets/stories/recaps.csv", keep_default_na=False)
    given = pd.read_csv(data_folder("stories") / "bunny.csv").assign(
        split="tuning", story="bunny", file="stories/bunny.mp4"
    )
    table = pd.concat([given, table])
    camera = table.query("story == 'bunny, retold'").assign(story="bunny, camera files")
    return dict(list(pd.concat([table, camera]).query("split == @split").groupby("story", sort=False)))


def footage(name, story):
    """{path: (the labelled file that it is from, at which second)}. Files of a folder get shuffled dates."""
    files = {file: data_folder(".") / file for file in story.file}
    if len(files) == 1 and "camera" not in name:
        return {str(path.absolute()): (file, 0) for file, path in files.items()}
    starts = range(0, 240, CAMERA_FILE_S) if len(files) == 1 else [0]
    pieces = {
        FOLDER / name / f"MVI_{at + 95}.mp4": piece
        for at, piece in enumerate((f, s) for f in files for s in starts)
    }
    for (path, (file, start_s)), day in zip(
        pieces.items(), np.random.default_rng(0).permutation(len(pieces)), strict=True
    ):
        if not path.exists():
            path.parent.mkdir(parents=True, exist_ok=True)
            if len(files) == 1:
                sk.Edit.from_cuts([(files[file], start_s, start_s + CAMERA_FILE_S)]).render(
                    path, progress=False
                )
            else:
                shutil.copyfile(files[file], path)
            os.utime(path, (1.7e9 + 86_400 * day,) * 2)
    return {str(path): piece for path, piece in pieces.items()}


def library_of(paths, search_model):
    name = Path(next(iter(paths))).stem if len(paths) == 1 else Path(next(iter(paths))).parent.name
    library = sk.Library(FOLDER / f"{name}.library")
    library.add(paths, search_model=search_model, progress=False)
    return library


def assembled(library, story, **options):
    return sk.assemble(library, list(story.sentence), **options).clips


def searched(library, story):
    return pd.concat(library.search(text, 1).assign(sentence=at) for at, text in enumerate(story.sentence))


def evenly_spaced(library, story):
    """The control, which never reads the words."""
    shots = library.shots.query("kind == 'picture'")
    shots = shots.sort_values(
        "path", key=lambda paths: paths.map(lambda path: (len(path), path)), kind="stable"
    )
    picks = ((np.arange(len(story)) + 0.5) * len(shots) / len(story)).astype(int)
    return shots.iloc[picks].assign(sentence=range(len(story)))


def outcomes(clips, story, origins):
    """A row a sentence: opens right, seconds right, seconds, cuts back, cuts, flashes, and flags on right and wrong."""
    truth = story.iloc[clips.sentence]
    file, offset_s = map(np.array, zip(*clips.path.map(origins), strict=True))
    start_s, end_s = clips.start_s.to_numpy() + offset_s, clips.end_s.to_numpy() + offset_s
    overlap_s = np.minimum(end_s, truth.end_s + LEEWAY_S) - np.maximum(start_s, truth.start_s - LEEWAY_S)
    right_s = overlap_s.clip(lower=0).to_numpy() * (file == truth.file.to_numpy())
    right, flagged = right_s >= (end_s - start_s) / 2, np.asarray(clips.get("weak_match", False))
    places = [
        (list(origins).index(path), time_s) for path, time_s in zip(clips.path, clips.start_s, strict=True)
    ]
    table = pd.DataFrame({"opens": right & ~clips.sentence.duplicated().to_numpy(), "right_s": right_s})
    table = table.assign(
        seconds=end_s - start_s, back=[False, *(one > other for one, other in pairwise(places))]
    )
    table = table.assign(clips=1, short=end_s - start_s < 1.4, right=right, wrong=~right)
    table = table.assign(flagged_right=flagged & right, flagged_wrong=flagged & ~right)
    return table.groupby(clips.sentence.to_numpy()).sum().assign(sentences=1).astype(float)


MEASURES = {
    "opens in the right scene": ("opens", "sentences"),
    "screen time right": ("right_s", "seconds"),
    "cuts backwards": ("back", "clips"),
    "clips under 1.4 s": ("short", "clips"),
    "wrong clips flagged": ("flagged_wrong", "wrong"),
    "right clips flagged": ("flagged_right", "right"),
}


def run(splits=("tuning", "unseen"), models=("none", "siglip2")):
    found = []
    for split, model in ((split, model) for split in splits for model in models):
        for name, rows in stories(split).items():
            origins, story = footage(name, rows), rows[rows.sentence != ""]
            library, shuffled = library_of(list(origins), model), story.sample(frac=1, random_state=0)
            tools = {"assemble": (story, {}), "free order": (story, {"order": "free"})}
            tools |= {"shuffled": (shuffled, {}), "shuffled, free order": (shuffled, {"order": "free"})}
            clips = {
                tool: (assembled(library, own, **options), own) for tool, (own, options) in tools.items()
            }
            clips |= {
                "plain search": (searched(library, story), story),
                "evenly spaced": (evenly_spaced(library, story), story),
            }
            for tool, own in clips.items():
                found.append(outcomes(*own, origins).assign(split=split, model=model, tool=tool, story=name))
    every, rows = pd.concat(found), []
    for (split, model, tool), own in every.groupby(["split", "model", "tool"], sort=False):
        figures = {
            measure: with_interval(
                own[list(columns)].to_numpy()[:, None], lambda x: x[:, 0].sum() / max(x[:, 1].sum(), 1e-9)
            )
            for measure, columns in MEASURES.items()
        }
        rows.append({"split": split, "search model": model, "tool": tool, "sentences": len(own), **figures})
    print(every.query("tool == 'assemble'").pivot_table("opens", ["split", "story"], "model").round(2))
    return pd.DataFrame(rows)


if __name__ == "__main__":
    print(run(sys.argv[1:] or ("tuning", "unseen")).to_string(index=False))
