"""Caption tasks, the baselines that learn from them, and msrvtt."""

import hashlib
import shutil
from dataclasses import replace

import pandas as pd
import pytest
import torch
import torch.nn.functional as F
from servers import serving

import skaldkit as sk
from skaldkit import experiments as ex
from skaldkit.errors import FileError, OptionError
from skaldkit.experiments import balancing
from skaldkit.experiments.data import msrvtt
from skaldkit.experiments.learned import CLIP4CLIP, TRANSCRIPT_TO_VIDEO
from skaldkit.experiments.methods import CONTROL


def captioned(turned=False):
    """Simulated captions: noisy copies of the shots, which retrieve hubs as real ones do."""
    data = ex.simulated(240, 6)
    noise = F.normalize(torch.randn(data.embeddings.shape, generator=torch.Generator().manual_seed(0)))
    texts = F.normalize(data.embeddings + 3 * noise)
    extras = {"caption": -texts if turned else texts, "middle": data.embeddings}
    return replace(data, shots=data.shots.assign(caption="words"), extras=data.extras | extras)


def r_at_1(tasks, methods, **options):
    return ex.evaluate(tasks, methods, **options).query("metric == 'R@1'").set_index("method")


def test_caption_decoys_match_the_words_and_do_not_give_themselves_away(monkeypatch):
    data = captioned()
    tasks = ex.make_tasks(data, "caption", 300)
    shots, videos = tasks.data.embeddings, tasks.data.corpus.videos
    for task in tasks:
        assert len(task.candidates.unique()) == task.candidates.numel()
        assert (videos[task.candidates] == videos[task.truth[0]]).sum() == len(task.truth)
    decoys = torch.cat(
        [task.candidates[~torch.isin(task.candidates, task.truth)].view(-1, 5) for task in tasks]
    )
    matches = torch.cat([tasks.texts(task) for task in tasks]) @ shots.T
    assert matches.gather(1, decoys).mean() > matches.mean() + matches.std(dim=1).mean() / 2
    assert r_at_1(tasks, {}, baselines=[CONTROL]).value[CONTROL] == pytest.approx(1 / 6, abs=0.04)
    monkeypatch.setattr(balancing, "PRICING_ROUNDS", 1)  # no prices, as in the paper
    assert r_at_1(ex.make_tasks(data, "caption", 300), {}, baselines=[CONTROL]).low[CONTROL] > 1 / 6


def test_tuning_finds_the_weight_that_the_text_deserves():
    tasks = ex.make_tasks(captioned(), "caption", 20)
    misled = replace(tasks, data=captioned(turned=True).split("test"))
    weights = [ex.tuned(each, sk.load_scorer(), text_weight=[0, 16]).text_weight for each in [tasks, misled]]
    assert weights == [16, 0]


def test_the_learned_baselines_beat_guessing_and_never_tune_on_their_training_videos():
    data = captioned()
    held = data.holding_out(["simulated A"])
    methods = ex.learned_baselines(held, ex.make_tasks(held, "caption", 10), steps=5)
    table = r_at_1(ex.make_tasks(data, "caption", 30), methods, baselines=False, versus="random")
    assert (table.difference_low[[CLIP4CLIP, TRANSCRIPT_TO_VIDEO]] > 0.2).all()
    with pytest.raises(OptionError, match="would be trained on"):
        ex.learned_baselines(data, ex.make_tasks(held, "caption", 10))


def test_msrvtt_is_downloaded_on_request_and_checked(tmp_path, monkeypatch):
    clips = tmp_path / "served" / msrvtt.CLIPS_FOLDER
    clips.mkdir(parents=True)
    rows = [("towers", "Towers at night.", "fitting", "2 6"), ("launch", "a rocket", "unseen", "1 | 5")]
    registry = []
    for name, caption, series, shots in rows:
        content = (sk.sample.footage / f"{name}.mp4").read_bytes()
        (clips / f"{name}.mp4").write_bytes(content)
        checksum = hashlib.sha256(content).hexdigest()
        registry.append(f"{name}.mp4,{checksum},{msrvtt.caption_digest(caption)},{series},{shots}")
    (tmp_path / "registry.csv").write_text("\n".join(["file,sha256,caption,series,shots", *registry]))
    table = ",key,video_id,sentence\n0,ret0,towers,towers at night\n1,ret1,launch,a rocket\n"
    (clips.parent / msrvtt.CAPTIONS_FILE).write_text(table)
    monkeypatch.setattr(msrvtt, "REGISTRY", tmp_path / "registry.csv")
    monkeypatch.setenv("SKALDKIT_CACHE", str(tmp_path / "cache"))
    monkeypatch.delenv("SKALDKIT_DATA", raising=False)
    with serving(clips.parent, monkeypatch) as url:
        monkeypatch.setattr(msrvtt, "URL", url)
        with pytest.raises(FileError, match="download=True"):
            ex.msrvtt()
        data = ex.msrvtt(download=True)
        assert data.shots.follows.tolist() == [False, True, False, False]
        assert data.shots.split.tolist() == ["train"] * 2 + ["test"] * 2
        assert (data.extras["caption"][[0, 2]] @ data.embeddings.T).argmax(dim=0).tolist() == [0, 0, 1, 1]
        assert len(ex.msrvtt_library().thumbnails(data.shots.shot_id.unique())) == 4
        colours = sk.Feature("mean colour", lambda frames: frames.mean(axis=(0, 1, 2)))
        assert ex.msrvtt(feature=colours, clips=1).matching(data.split("train")).embeddings.shape == (2, 3)

        own = shutil.copytree(clips, tmp_path / "own/msrvtt")
        (tmp_path / "own/msrvtt-more").mkdir()
        (own / "launch.mp4").rename(tmp_path / "own/msrvtt-more/launch.mp4")
        (own / "catalogue.csv").write_text(
            "file,description\ntowers.mp4,towers at night\nlaunch.mp4,a rocket"
        )
        monkeypatch.setenv("SKALDKIT_DATA", str(own.parent))
        assert ex.load_dataset("msrvtt", views=0).fingerprint == data.fingerprint
        (own / "catalogue.csv").write_text("file,description\ntowers.mp4,towers at night\nlaunch.mp4,a kite")
        with pytest.raises(FileError, match=r"that of launch\.mp4"):
            ex.msrvtt(download=True)

        monkeypatch.delenv("SKALDKIT_DATA")
        monkeypatch.setenv("SKALDKIT_CACHE", str(tmp_path / "another cache"))
        (clips / "towers.mp4").write_bytes(b"something else")
        with pytest.raises(FileError, match=r"towers\.mp4 of msrvtt \(its checksum differs"):
            ex.msrvtt(download=True)


def test_the_frozen_tasks_of_msrvtt_fit_its_registry():
    rows = [
        (clip.file, "test" if clip.series == msrvtt.TEST_SERIES else "train", place > 0)
        for clip in pd.read_csv(msrvtt.REGISTRY, dtype=str).itertuples()
        for stretch in clip.shots.split("|")
        for place in range(len(stretch.split()))
    ]
    data = ex.Dataset(
        "msrvtt", pd.DataFrame(rows, columns=["video", "split", "follows"]), torch.ones(len(rows), 2)
    )
    assert (data.shots.groupby("video").split.nunique() == 1).all()
    for kind in ["caption", "one-caption", "stock", "order"]:
        tasks = ex.frozen_tasks(data, kind)
        assert all(tasks.data.corpus.videos[task.truth].unique().numel() == 1 for task in tasks)
    control = ex.stored_results("captions").query("task == 'caption' and metric == 'R@1'").set_index("method")
    assert control.low[CONTROL] < 1 / 6 < control.high[CONTROL]
