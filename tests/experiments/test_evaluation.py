import inspect
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
import torch
from hypothesis import given, strategies as st

import skaldkit as sk
from skaldkit import experiments as ex
from skaldkit.coherence import losses
from skaldkit.coherence.corpus import Corpus
from skaldkit.errors import FileError, OptionError
from skaldkit.experiments import sweeps
from skaldkit.experiments.methods import CONTROL
from skaldkit.experiments.metrics import intervals, iou, recall, resampled, sms
from skaldkit.experiments.tasks import Task

TINY = ex.LCAConfig.quick(
    layers=1, width=16, epochs=2, steps_per_epoch=2, batch_size=8, labelled_runs=16, regression_steps=2
)


@pytest.fixture(scope="module")
def data():
    return ex.simulated(120, 40)


def r_at_1(table):
    return table[table.metric == "R@1"].set_index("method")


def test_metrics_by_hand():
    truth, predicted = [1, 2, 3, 4], [2, 1, 3, 9]
    assert (recall([predicted], truth), iou(predicted, truth), sms(predicted, truth)) == (0.75, 0.6, 0.25)
    assert recall([predicted, [7, 8, 9, 4]], truth) == 1


@given(st.integers(1, 8), st.permutations(range(12)), st.permutations(range(12)))
def test_how_the_metrics_relate(length, predicted, truth):
    predicted, truth = predicted[:length], truth[:length]
    found = recall([predicted], truth)
    assert iou(predicted, truth) == iou(truth, predicted) == pytest.approx(found / (2 - found))
    assert 0 <= sms(predicted, truth) <= found <= recall([predicted, predicted[::-1], [0]], truth) <= 1
    assert (sms(predicted, truth) == 1) == (predicted == truth)


def test_intervals_resample_videos_not_tasks():
    random = np.random.default_rng(0)
    tasks = pd.DataFrame({"video": range(100), "hit": random.normal(size=100), "length": range(100)})
    tasks["true_score"] = tasks.hit - tasks.length / 30
    once, repeated = (intervals(resampled(pd.concat([tasks] * copies))) for copies in [1, 20])
    pd.testing.assert_frame_equal(once, repeated)
    assert once.high["hit"] - once.low["hit"] == pytest.approx(2 * 1.96 * tasks.hit.sem(), rel=0.1)
    assert once.value["length correlation"] == pytest.approx(-tasks.length.corr(tasks.true_score))


@pytest.mark.parametrize("kind", ["stock", "own", "easy"])
def test_a_task_hides_a_test_run_among_decoys_of_its_kind(kind, data):
    tasks = ex.make_tasks(data, kind, 200)
    videos, columns = tasks.data.corpus.videos, []
    assert set(tasks.data.shots.split) == {"test"}
    for task in tasks:
        true = torch.isin(task.candidates, task.truth)
        assert task.candidates[true].tolist() == task.truth.tolist()
        assert (task.truth.diff() == 1).all()
        assert ((videos[task.candidates[~true]] == videos[task.truth[0]]) == (kind == "own")).all()
        assert len(task.candidates.unique()) == task.candidates.numel()
        columns += true.nonzero()[:, 1].tolist()
    assert np.bincount(columns) / len(columns) == pytest.approx([1 / 6] * 6, abs=0.04)


def test_the_default_beats_the_baselines_with_the_control_at_chance(data):
    table = r_at_1(ex.evaluate(ex.make_tasks(data, "stock", 120), versus="neighbour cosine"))
    assert table.value[["random", CONTROL]].tolist() == pytest.approx([1 / 6] * 2, abs=0.05)
    assert table.difference_low["default"] > 0
    assert table.difference["default"] == pytest.approx(
        table.value["default"] - table.value["neighbour cosine"]
    )


def test_the_control_exposes_nearest_neighbours_as_decoys(data):
    tasks = ex.make_tasks(data, "stock", 60)
    nearest = (tasks.data.embeddings @ tasks.data.embeddings.T).topk(200).indices[:, ::34]
    leaky = replace(tasks, items=[Task(task.truth, nearest[task.truth].flip(1)) for task in tasks])
    assert r_at_1(ex.evaluate(leaky, {}, baselines=[CONTROL])).low[CONTROL] > 0.2


def test_any_function_is_a_scorer_and_order_asks_for_the_whole_order(data):
    numbered = replace(data, embeddings=torch.arange(len(data))[:, None] + torch.zeros(512))

    def rising(sequences):
        return sequences[..., 0].diff(dim=1).sign().sum(dim=1)

    methods = {"right": rising, "reversed": lambda sequences: -rising(sequences)}
    table = ex.evaluate(ex.make_tasks(numbered, "order", 20), methods, baselines=False)
    values = table.set_index(["method", "metric"]).value
    assert values["right"][["R@1", "SMS"]].tolist() == [1, 1]
    assert values["reversed"][["R@1", "IoU", "SMS"]].tolist() == pytest.approx([0, 1, 1 / 3])


def test_frozen_tasks(data, tmp_path):
    tasks = ex.make_tasks(data, "own", 10)
    path = tasks.save(tmp_path / "tasks.jsonl")
    assert ex.Tasks.load(path, data).fingerprint == ex.make_tasks(data, "own", 900)[:10].fingerprint
    with pytest.raises(FileError, match="other shots"):
        ex.Tasks.load(path, ex.simulated(12, 20))
    text = path.read_text()
    for changed, message in [(text.replace('"version":1', '"version":2'), "newer"), (text[:-40], "damaged")]:
        path.write_text(changed)
        with pytest.raises(FileError, match=message):
            ex.Tasks.load(path, data)


def test_ratings_mean_the_same_for_3_shots_and_for_50():
    table = ex.ratings_by_length(
        ex.simulated(36, 60), lengths=[3, 50], replaced=[0, 2 / 3], count=30, negative="random"
    )
    ratings = table.pivot(index="replaced", columns="length", values="value")
    assert ratings.iloc[0].min() > ratings.iloc[1].max() + 0.5
    assert abs(ratings[3][0] - ratings[50][0]) < 0.75


def test_a_sweep_equals_evaluate_and_is_remembered(data, tmp_path, monkeypatch):
    tasks, scorer = ex.make_tasks(data, "stock", 15), sk.load_scorer()
    first = ex.sweep(tasks, scorer, beam_size=[1, 20], cache=tmp_path)
    expected = r_at_1(ex.evaluate(tasks, baselines=False, beam_size=1)).value["default"]
    assert first.query("beam_size == 1 and metric == 'R@1'").value.item() == pytest.approx(expected)
    monkeypatch.setattr(sweeps._Job, "_scorer", None)
    pd.testing.assert_frame_equal(ex.sweep(tasks, scorer, beam_size=np.array([1, 20]), cache=tmp_path), first)
    with pytest.raises(OptionError, match="'beam'"):
        ex.sweep(tasks, scorer, beam=[1])


@pytest.fixture
def one_thread():
    """As Dask gives its workers. The number of threads changes how sums are rounded."""
    before = torch.get_num_threads()
    torch.set_num_threads(1)
    yield
    torch.set_num_threads(before)


def test_a_training_sweep_is_the_same_stopped_on_threads_and_on_dask(tmp_path, one_thread):
    from distributed import Client

    data = ex.simulated(18, 20)

    def swept(cache, **options):
        grid = {"replacement": [0.2, 0.6], "seeds": [0, 1], "data": data, "cache": tmp_path / cache}
        return ex.sweep(ex.make_tasks(data, "easy", 4), TINY, **grid, **options).query("metric != 'seconds'")

    with pytest.raises(ex.Stopped):
        swept("serial", progress=lambda progress: progress.step == 3)
    serial = swept("serial")
    assert serial.seeds.unique().tolist() == [2]
    assert serial.seed_sd.max() > 0
    with ThreadPoolExecutor(2) as threads:
        pd.testing.assert_frame_equal(swept("threads", executor=threads), serial)
    with Client(n_workers=1, threads_per_worker=1, host="127.0.0.1", dashboard_address=None) as client:
        pd.testing.assert_frame_equal(swept("dask", executor=client), serial, atol=0.02)


def test_stored_results():
    stock = r_at_1(ex.stored_results("scorers").query("task == 'stock'"))
    assert stock.tasks["default scorer"] == 3000
    assert stock.difference_low["default scorer"] > 0


def test_a_sweep_notices_a_change_to_the_code(data, tmp_path, monkeypatch):
    config = ex.LCAConfig.quick(
        epochs=1, steps_per_epoch=2, batch_size=4, labelled_runs=8, regression_steps=1
    )
    tasks, steps = ex.make_tasks(data, "own", 2), []

    def trained():
        steps.clear()
        ex.sweep(tasks, config, data=data, cache=tmp_path, progress=steps.append)
        return [step.losses["nce"] for step in steps[:1]]

    [first] = trained()
    assert trained() == []
    exec(inspect.getsource(losses.nce).replace("return -", "return "), flipped := dict(vars(losses)))
    monkeypatch.setattr(losses.nce, "__code__", flipped["nce"].__code__)  # as a notebook's autoreload does
    assert trained() == [pytest.approx(-first)]
    monkeypatch.setattr(Corpus, "corrupt", lambda self, runs, *_: runs)  # reached only through the data
    assert trained() not in ([], [pytest.approx(-first)])


def test_the_whitened_baseline_does_not_go_by_the_encoders_name(data):
    small = data.keeping(data.shots.video.isin(data.shots.video.unique()[-6:]))
    scores = [
        ex.whitened_cosine(each).adapted_to(each.embeddings)(each.embeddings[:12].view(3, 4, -1))
        for each in (small, replace(small, encoder="another name"))
    ]
    torch.testing.assert_close(*scores)
