"""What a release stored opens whole. tools/freeze_release.py wrote these files, with that release's code."""

import json
import shutil
from pathlib import Path

import av
import numpy as np
import pytest

import skaldkit as sk
from skaldkit import cmve, experiments

RELEASES = sorted((Path(__file__).parent / "released").glob("[0-9]*"))
CONFIGS = {"lca": experiments.LCAConfig, "relational": experiments.RelationalConfig}


@pytest.fixture(params=RELEASES, ids=lambda path: path.name)
def expected(request, tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(request.param, tmp_path / "stored"))
    monkeypatch.setenv("SKALDKIT_PRECISION", "fp32")
    return json.loads(Path("expected.json").read_text())


def test_a_library_keeps_its_shots_ids_and_features(expected, monkeypatch):
    monkeypatch.setattr(sk.Library, "pictures", lambda *_, **__: pytest.fail("A feature was computed again."))
    library = sk.Library("trip.library")
    assert library.shots[["start_s", "end_s", "take", "kind"]].to_dict("index") == expected["shots"]
    assert library.embeddings[:, :4] == pytest.approx(np.array(expected["embeddings"]))
    assert cmve.shot_metadata(library, library.shots).to_dict("index") == expected["metadata"]
    assert "Lift-off" in sk.descriptions(library)["description"].tolist()
    assert len(sk.assemble(library, "A rocket.", method="cmve", progress=False).timeline) == 1


def test_a_library_can_be_added_to(expected):
    library = sk.Library("trip.library")
    report = library.add(["footage", sk.sample.footage / "rabbit.mp4"], detector="default", progress=False)
    assert not report.skipped
    assert set(expected["shots"]) < set(sk.Library("trip.library").shots.index)
    assert library.search("a grey rabbit", k=1)["path"].item().endswith("rabbit.mp4")


def test_an_edit_keeps_its_clips_runners_up_and_voice(expected):
    edit = sk.Edit.load("trip.otio")
    clips = json.loads(edit.clips[list(expected["clips"][0])].to_json(orient="records"))
    assert (clips, edit.rating) == (expected["clips"], expected["rating"])
    assert [edit.runners_up(at)["shot_id"].tolist() for at in range(2)] == expected["runners_up"]
    assert edit.timeline[1].transition.kind == "dissolve" and edit.timeline[1].shot.thumbnail
    with av.open(str(edit.swap(0).render("again.mp4", progress=False))) as video:
        assert max(np.abs(frame.to_ndarray()).max() for frame in video.decode(audio=0)) > 0.1


@pytest.mark.parametrize("kind", CONFIGS)
def test_a_scorer_scores_the_same_and_a_checkpoint_trains_on_to_it(expected, kind):
    data, steps = experiments.Dataset.load("data.safetensors"), []
    config = CONFIGS[kind](**expected[kind]["settings"])
    resumed = experiments.train(config, data, folder=f"{kind}-run", progress=lambda at: steps.append(at.step))
    sequences, scorer = data.embeddings[:20].view(4, 5, -1), sk.load_scorer(f"{kind}.safetensors")
    assert scorer(sequences).tolist() == pytest.approx(expected[kind]["scores"], abs=1e-4)
    assert scorer.rating(sequences).tolist() == pytest.approx(expected[kind]["ratings"], abs=1e-4)
    assert steps[0] == 4
    # Training ends with today's penalty for near copies, which may score a sequence that holds one otherwise.
    assert sum(abs(resumed.scorer(sequences).numpy() - expected[kind]["scores"]) > 0.01) <= (
        kind == "relational"
    )


def test_a_data_set_and_its_tasks(expected):
    data = experiments.Dataset.load("data.safetensors")
    assert data.fingerprint == expected["data"]
    assert [task.candidates.tolist() for task in experiments.Tasks.load("tasks.jsonl", data)] == expected[
        "tasks"
    ]


def test_a_style(expected):
    style = sk.Style(s_w=[0.1, 0.2, 0.3, 0.4], clips_per_sentence=3, shot_length_s=1.5, name="brisk")
    assert sk.Style.load("style.json") == style


def test_a_study_keeps_its_answers_and_takes_more(expected):
    study = experiments.Study("study")
    study.answer("Simulated 2", "two", 4)
    assert study.answers()["rating"].tolist() == [3, 5, 2, 4]
    assert study.video("one").is_file()
    assert study.sequences(sk.Library("trip.library"), ["one"])[0].shape == (2, 512)
