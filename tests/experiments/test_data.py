import hashlib
import json
import shutil

import numpy as np
import pytest
import torch
import torch.nn.functional as F
from servers import serving

import skaldkit as sk
from skaldkit import experiments as ex
from skaldkit.coherence.tensorfile import read_tensors
from skaldkit.errors import FileError, LibraryError, OptionError
from skaldkit.experiments.data import sources
from skaldkit.experiments.simulation import fit_simulator


@pytest.fixture(scope="module")
def library(sample_library, tmp_path_factory):
    """A copy, since augmentations and captions are kept in it."""
    return sk.Library(
        shutil.copytree(sample_library.path, tmp_path_factory.mktemp("copy") / "sample.library")
    )


def test_keyframes_merge_into_shots_and_splits_keep_videos_whole(tmp_path):
    (tmp_path / "news").mkdir()
    np.save(tmp_path / "news/a.npy", np.array([[4, 0, 0], [3, 0.3, 0], [0, 1, 0], [0, 0, 2]], np.float16))
    np.save(tmp_path / "b.npy", np.eye(3))
    (tmp_path / "._b.npy").write_bytes(b"a camera card's sidecar")
    data = ex.from_features(tmp_path, merge_above=0.9)
    assert data.shots.video.tolist() == ["b"] * 3 + ["news/a"] * 3
    assert data.shots.follows.tolist() == [False, True, True] * 2
    assert data.embeddings[3].tolist() == pytest.approx([0.9988, 0.0498, 0], abs=1e-3)
    assert data.extras["halves"][3, :, 1].tolist() == pytest.approx([0, 0.0995], abs=1e-3)
    assert sorted(data.shots.drop_duplicates(["video", "split"]).split) == ["test", "train"]
    loaded = ex.load_dataset(data.save(tmp_path / "data.safetensors"))
    assert loaded.fingerprint == data.fingerprint
    assert loaded.shots.equals(data.shots)


@pytest.mark.parametrize(
    ("array", "message"),
    [
        (np.array([{}], object), "not an array of numbers"),
        (np.ones(3), r"\[shots, dim\]"),
        (np.full((2, 3), np.nan), "NaN"),
        (np.ones((2, 4)), "one encoder"),
    ],
)
def test_a_bad_feature_file_is_named(array, message, tmp_path):
    np.save(tmp_path / "a.npy", np.eye(3))
    np.save(tmp_path / "bad.npy", array)
    with pytest.raises(FileError, match=f"bad.npy.*{message}"):
        ex.from_features(tmp_path)


def test_tv_is_downloaded_on_request_and_checked(tmp_path, monkeypatch):
    served = tmp_path / "served/tv"
    served.mkdir(parents=True)
    axes = np.eye(512, dtype=np.float16)
    np.save(served / "L21_V001.npy", axes[[1, 1, 2, 0, 3]])
    np.save(served / "L30_V001.npy", axes[[0, 4, 5]])
    lines = [
        f"{hashlib.sha256(path.read_bytes()).hexdigest()}  {path.name}" for path in sorted(served.iterdir())
    ]
    (tmp_path / "registry.txt").write_text("\n".join(lines))
    monkeypatch.setattr(sources, "TV_REGISTRY", tmp_path / "registry.txt")
    monkeypatch.setenv("SKALDKIT_CACHE", str(tmp_path / "cache"))
    monkeypatch.delenv("SKALDKIT_DATA", raising=False)
    with serving(served, monkeypatch) as url:
        monkeypatch.setattr(sources, "TV_URL", url)
        with pytest.raises(FileError, match="download=True"):
            ex.tv()
        data = ex.tv(download=True)
        assert data.embeddings.argmax(dim=1).tolist() == [
            1,
            2,
            3,
            4,
            5,
        ]  # merged, and the recurring shot gone
        assert data.shots.follows.tolist() == [False, True, False, False, True]
        assert data.shots.split.tolist() == ["train"] * 3 + ["test"] * 2
        monkeypatch.setenv("SKALDKIT_CACHE", str(tmp_path / "another cache"))
        monkeypatch.setenv("SKALDKIT_DATA", str(served.parent))
        assert ex.tv().fingerprint == data.fingerprint
        np.save(served / "L30_V001.npy", axes[:3])
        with pytest.raises(FileError, match="L30_V001"):
            ex.tv(download=True)
        monkeypatch.delenv("SKALDKIT_DATA")
        with pytest.raises(FileError, match="Cannot download L30_V001"):
            ex.tv(download=True)


def test_simulated_data_says_so_and_its_model_can_be_recovered(tmp_path):
    data = ex.simulated(60, 100)
    assert data.name == "simulated"
    assert not set(data.split("train").shots.series) & set(data.split("test").shots.series)
    assert torch.equal(data.embeddings, ex.simulated(60, 100).embeddings)
    stays = []
    for path in [sk.data.FOLDER / "simulator.safetensors", fit_simulator(data, tmp_path / "again")]:
        with read_tensors(path, "simulator", 1) as (about, _):
            stays.append(about["stays"])
    assert stays[1] == pytest.approx(stays[0], abs=0.08)


def test_holding_out_never_offers_the_test_series():
    tuning = ex.simulated(12, 5).holding_out(["simulated A"])
    assert set(tuning.split("test").shots.series) == {"simulated A"}
    assert set(tuning.split("train").shots.series) == {"simulated B", "simulated C", "simulated D"}


def test_each_filter_drops_what_it_names(library):
    curation = ex.curate(library, least_motion=0.01, shortest_s=1.5, low_variance_share=0.5)
    shots, report = curation.shots, curation.report
    assert any(str(path).endswith("cockatoo.mp4") for path in curation.examples("single take", 99).path)
    assert (shots[shots.dropped_by == "short"].take_s < 1.5).all()
    assert (shots[shots.dropped_by == "static"].motion < 0.01).all()
    kept = shots[shots.dropped_by == ""]
    assert kept.take_s.min() >= 1.5
    assert shots[shots.dropped_by == "low variance"].variance.max() < kept.variance.min()
    assert report.dropped["short"] > 0
    assert report.left.iloc[-1] == kept["take"].nunique() == len(curation.dataset(views=0))
    assert ex.curate(library, most_text=0, shortest_s=0).report.dropped["text"] > 0
    with pytest.raises(LibraryError, match="Loosen"):
        ex.curate(library, shortest_s=1000).dataset()


def test_a_take_in_parts_is_one_shot(library):
    data = ex.from_library(library, filters=False, views=0)
    assert len(data) == library.shots["take"].nunique()
    assert data.shots.follows.sum() == len(data) - library.shots.source.nunique()


def test_vspd_with_real_augmentations(tmp_path):
    for number, name in enumerate(["towers", "launch", "rabbit"]):
        shutil.copy(sk.sample.footage / f"{name}.mp4", tmp_path / f"{number}.mp4")
    entries = {"train": ("a cartoon rabbit", [2, 0]), "test": ("a rocket and a city at night", [1, 0, 2])}
    for split, (caption, shots) in entries.items():
        (tmp_path / f"{split}.jsonl").write_text(json.dumps({"caption": caption, "shots": shots}))
    data = ex.load_dataset(tmp_path, views=1)
    assert data.shots.shot_id.tolist() == ["1", "0", "2", "2", "0"]
    assert data.shots.split.tolist() == ["test"] * 3 + ["train"] * 2
    cosines = F.cosine_similarity(data.extras["augmented"][:, 0].float(), data.embeddings)
    assert 0.9 < cosines.min() <= cosines.max() < 0.9999
    tasks = ex.make_tasks(data, "one-caption", shortest=2, split="all")
    rabbit = next(task for task in tasks if len(task.truth) == 2)
    assert rabbit.candidates.shape == (2, 3)
    assert rabbit.candidates[0, 0] == rabbit.truth[0]
    (tmp_path / "test.jsonl").write_text('{"caption": "", "shots": [7]}')
    with pytest.raises(FileError, match=r"Line 1 .* needs 7\.mp4"):
        ex.from_vspd(tmp_path)


def test_caption_tasks_on_real_video(library):
    data = ex.from_library(library, filters=False, views=0)
    with pytest.raises(OptionError, match="need captions"):
        ex.make_tasks(data, "caption")
    captions = {
        shot: f"a {video[:-4]}" for shot, video in zip(data.shots.shot_id, data.shots.video, strict=True)
    }
    data = ex.with_captions(data, shots=captions, model_labelled=True)
    tasks = ex.make_tasks(data, "caption", 12, decoys=2, split="all")
    table = ex.evaluate(tasks).query("metric == 'R@1'").set_index("method")
    assert {"CLIP, middle frame", "greedy retrieval"} < set(table.index)
    assert table.value["CLIP, mean-pooled"] > table.value["random"]
    assert table.data.iloc[0].endswith("model-labelled captions")
