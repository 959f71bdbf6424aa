"""Write one small file of every stored kind, and what each held: python tools/freeze_release.py FOLDER

Run it with a release's own code, and copy FOLDER to tests/released/. Libraries and edits keep the
absolute paths of their footage, so name a folder that says nothing about your machine.
"""

import json
import os
import sys
from pathlib import Path

import numpy as np
import pandas as pd

import skaldkit as sk
from skaldkit import cmve, experiments

CUTS = {"launch": (5, 7.5), "towers": (0, 2.5), "cockatoo": (7, 9.5)}
SCRIPT = "A rocket. [skyscrapers at night] Good night."
SMALL = {"labelled_runs": 16, "regression_steps": 5, "batch_size": 4}
CONFIGS = {
    "lca": {"layers": 2, "heads": 2, "width": 8, "feed_forward": 8, "output": 8, "reach": 12, "epochs": 2}
    | {"steps_per_epoch": 4},
    "relational": {"width": 8, "steps": 8, "libraries": 1, "library_size": 200},
}


def editing() -> dict:
    for name, cut in CUTS.items():
        edit = sk.Edit.from_cuts([(sk.sample.footage / f"{name}.mp4", *cut)])
        edit.render(f"footage/{name}.mp4", size=(160, 90), fps=10, crf=30, source_sound=False, sound_kbps=16)
    library = sk.Library("trip.library")
    library.add("footage")
    sk.describe(library, pd.DataFrame([{"file": "launch", "description": "Lift-off", "people": "Jane Doe"}]))
    sk.assemble(library, SCRIPT, method="cmve")
    edit = sk.assemble(library, SCRIPT, narrate=True, transition="dissolve", transition_s=0.2)
    edit.export("trip.otio")
    style = sk.Style(s_w=[0.1, 0.2, 0.3, 0.4], clips_per_sentence=3, shot_length_s=1.5, name="brisk")
    style.save("style.json")
    study = experiments.Study.rating("study", {"one": edit}, golden={"two": edit.swap(0)}, size=(64, 36))
    for rater, video, rating in [
        ("Simulated 1", "one", 3),
        ("Simulated 1", "two", 5),
        ("Simulated 2", "one", 2),
    ]:
        study.answer(rater, video, rating)
    return {
        "shots": library.shots[["start_s", "end_s", "take", "kind"]].to_dict("index"),
        "embeddings": library.embeddings[:, :4].tolist(),
        "metadata": cmve.shot_metadata(library, library.shots).to_dict("index"),
        "clips": json.loads(edit.clips.drop(columns="path").to_json(orient="records")),
        "runners_up": [edit.runners_up(at)["shot_id"].tolist() for at in range(len(edit.timeline))],
        "rating": edit.rating,
    }


def research() -> dict:
    simulated = experiments.simulated(12, 12)
    rows = simulated.embeddings[:, :16] - simulated.embeddings[:, :16].mean(dim=0)
    rows = rows / rows.norm(dim=1, keepdim=True)
    data = experiments.Dataset("simulated", simulated.shots, rows, "16 numbers", {"middle": rows.half()})
    data.save("data.safetensors")
    tasks = experiments.make_tasks(data, "own", 3, decoys=2, longest=4)
    tasks.save("tasks.jsonl")
    found = {"data": data.fingerprint, "tasks": [task.candidates.tolist() for task in tasks]}
    for name, kind in {"lca": experiments.LCAConfig, "relational": experiments.RelationalConfig}.items():
        settings = SMALL | CONFIGS[name]
        scorer = experiments.train(kind(**settings), data).scorer
        scorer.save(f"{name}.safetensors")
        experiments.train(kind(**settings), data, folder=f"{name}-run", progress=lambda at: at.step == 3)
        sequences = rows[:20].view(4, 5, -1)
        scores, ratings = (
            np.round(score(sequences).tolist(), 6).tolist() for score in (scorer, scorer.rating)
        )
        found[name] = {"settings": settings, "scores": scores, "ratings": ratings}
    return found


if __name__ == "__main__":
    Path(sys.argv[1]).mkdir()
    os.chdir(sys.argv[1])
    os.environ["SKALDKIT_PRECISION"] = "fp32"
    Path("expected.json").write_text(json.dumps(editing() | research(), indent=1) + "\n")
