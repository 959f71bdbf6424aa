import os
import signal
import subprocess
import sys

import pandas as pd
import pytest
import torch

import skaldkit as sk
from skaldkit import experiments as ex
from skaldkit.cli import main
from skaldkit.errors import FileError, OptionError

SHORT = {"batch_size": 8, "labelled_runs": 32, "regression_steps": 4}
LCA = SHORT | {"layers": 1, "width": 16, "epochs": 2, "steps_per_epoch": 3}
CONFIGS = {
    "two-stage": ex.LCAConfig.quick(**LCA),
    "end-to-end": ex.LCAConfig.quick(**LCA, scheme="end-to-end"),
    "relational": ex.RelationalConfig.quick(**SHORT, steps=6, libraries=1),
}


@pytest.fixture(scope="module")
def data():
    return ex.simulated(90, 20)


def r_at_1(tasks, scorer):
    return ex.outcomes(tasks, scorer)["R@1"].mean()


@pytest.mark.parametrize("name", CONFIGS)
def test_a_stopped_run_resumes_to_the_same_scorer(name, data, tmp_path):
    config, steps = CONFIGS[name], []
    whole = ex.train(config, data)
    stopped = ex.train(config, data, folder=tmp_path, progress=lambda progress: progress.step == 4)
    assert (stopped.stopped, stopped.saved, len(stopped.history)) == (True, None, 4)
    resumed = ex.train(config, data, folder=tmp_path, progress=lambda progress: steps.append(progress.step))
    assert steps[:2] == [5, 6]
    pd.testing.assert_frame_equal(resumed.history, whole.history)
    torch.testing.assert_close(sk.load_scorer(tmp_path).state_dict(), whole.scorer.state_dict())
    logged = pd.concat(map(pd.read_csv, sorted(tmp_path.glob(f"{whole.history.stage[0]}/*/metrics.csv"))))
    assert logged.loss.tolist() == pytest.approx(whole.history.loss[:6].tolist())
    again = ex.train(config, data, folder=tmp_path, progress=pytest.fail)
    torch.testing.assert_close(again.scorer.state_dict(), whole.scorer.state_dict())
    with pytest.raises(FileError, match="other settings or data"):
        ex.train(config.but(seed=1), data, folder=tmp_path)


def test_a_checkpoint_that_would_run_code_is_refused(data, tmp_path):
    class Touches:
        def __reduce__(self):
            return (tmp_path / "ran").touch, ()

    torch.save({"state_dict": Touches()}, tmp_path / "contrastive.ckpt")
    with pytest.raises(FileError, match="more than weights"):
        ex.train(CONFIGS["two-stage"], data, folder=tmp_path)
    assert not (tmp_path / "ran").exists()


def test_an_interrupt_stays_an_interrupt(data):
    def interrupt(progress):
        raise KeyboardInterrupt

    handler = signal.getsignal(signal.SIGINT)
    with pytest.raises(KeyboardInterrupt):
        ex.train(CONFIGS["two-stage"], data, progress=interrupt)
    assert signal.getsignal(signal.SIGINT) == handler


def test_the_papers_recipe_learns_what_its_negatives_teach(data):
    run = ex.train(
        ex.LCAConfig.quick(epochs=3, batch_size=32, labelled_runs=1024, regression_steps=100), data
    )
    nce = run.history.nce.dropna()
    assert nce.tail(10).mean() < nce.head(5).mean() / 3
    options = {"lengths": [6], "replaced": [0, 2 / 3], "negative": "unrelated", "split": "train"}
    intact, spoiled = ex.ratings_by_length(data, run.scorer, **options).itertuples()
    assert intact.low > spoiled.high


def test_the_relational_recipe_learns(data):
    config = ex.RelationalConfig.quick(
        steps=40, batch_size=8, libraries=1, labelled_runs=32, regression_steps=1
    )
    assert r_at_1(ex.make_tasks(data, "stock", 30), ex.train(config, data).scorer) > 0.5


def test_fine_tuning_moves_a_copy_of_the_default(data):
    default = sk.load_scorer()
    tuned = ex.fine_tune(data, default, steps=4).scorer
    assert tuned.trained_on == "tv, then simulated"
    assert 0 < (tuned.entry.weight - default.entry.weight).abs().max() < 0.01
    assert default.to_bytes() == sk.load_scorer().to_bytes()


def test_ratings_replace_the_pseudo_label_scale(data):
    scorer = sk.load_scorer().adapted_to(data.embeddings)
    rows = [run if at % 2 else run * 37 % len(data) for at, run in enumerate(data.runs(60))]
    sequences = [data.embeddings[run] for run in rows]
    contrary = [5 - 4 * float(scorer.features(sequence[None])) for sequence in sequences]
    fitted = ex.fit_ratings(scorer, sequences, contrary).scorer
    assert (fitted.scale, scorer.scale) == ("ratings", "pseudo-label")
    assert [sk.coherence.rating(fitted, each) for each in sequences] == pytest.approx(contrary, abs=0.15)
    with pytest.raises(OptionError, match="rating of sequence 1 is 7"):
        ex.fit_ratings(scorer, sequences[:2], [3, 7])


def test_two_processes_train_as_one_does(data, tmp_path, monkeypatch):
    """With so heavy a length term, the weights agree only if each process sees the whole batch's."""
    monkeypatch.setenv("SKALDKIT_PRECISION", "fp32")
    monkeypatch.setenv("SKALDKIT_DEVICE", "cpu")
    settings = LCA | {"decorrelation": 20}
    command = [
        "train",
        "lca",
        "--quick",
        "--devices",
        "2",
        "--data",
        data.save(tmp_path / "data"),
        "-o",
        tmp_path,
    ]
    loopback = {"MASTER_ADDR": "127.0.0.1", "GLOO_SOCKET_IFNAME": "lo0" if sys.platform == "darwin" else "lo"}
    done = subprocess.run(
        [
            sys.executable,
            "-m",
            "skaldkit",
            *command,
            *(f"--set={name}={value}" for name, value in settings.items()),
        ],
        env=os.environ | loopback,
        capture_output=True,
        text=True,
    )
    assert done.stdout.count("Wrote") == 1, done.stderr
    alone = ex.train(ex.LCAConfig.quick(**settings), data)
    logged = pd.read_csv(tmp_path / "contrastive/version_0/metrics.csv")
    for term in ["length", "nce"]:
        assert logged[term].tolist() == pytest.approx(alone.history[term][:6].tolist(), rel=0.01)
    sequences = data.embeddings[:20].view(4, 5, -1)
    torch.testing.assert_close(
        sk.load_scorer(tmp_path).features(sequences), alone.scorer.features(sequences), atol=2e-3, rtol=0
    )


def test_from_a_library_to_an_edit_on_the_command_line(sample_library, tmp_path, capsys):
    def run(*words):
        assert main([str(word) for word in words]) == 0
        return capsys.readouterr().out

    data, folder, tasks = tmp_path / "data.safetensors", tmp_path / "run", tmp_path / "tasks.jsonl"
    loose = [
        "--shortest-s",
        0,
        "--least-motion",
        0,
        "--low-variance-share",
        0,
        "--test-share",
        0,
        "--views",
        0,
    ]
    assert "talking head" in run("curate", sample_library.path, *loose, "-o", data)
    ids = ex.Dataset.load(data).shots.shot_id
    (tmp_path / "ratings.csv").write_text(
        f"Shots;Rating\n{ids[0]} {ids[1]};4,5\n{ids[0]} {ids[5]} {ids[2]};2\n"
    )
    short = ["--quick", "--set=steps=2", "--set=regression_steps=2", "--ratings", tmp_path / "ratings.csv"]
    run("train", "relational", "--data", data, "--start-from", "default", *short, "-o", folder)
    assert sk.load_scorer(folder).scale == "ratings"
    run("tasks", "--data", data, "--task", "order", "--count", 8, "--split", "all", "-o", tasks)
    run("evaluate", folder, "--data", data, "--task", tasks, "-o", tmp_path / "results.csv")
    assert pd.read_csv(tmp_path / "results.csv").query("metric == 'IoU'").value.tolist() == [1] * 5
    assert "8 order tasks" in run("sweep", folder, "beam_size=1,5", "--data", data, "--task", tasks)
    edit = sk.assemble(sample_library, ["A city street.", "A rabbit."], scorer=sk.load_scorer(folder))
    assert 1 <= edit.rating <= 5
    assert main(["train", "lca", "--data", "simulated", "--set", "temperature=hot", "-o", str(folder)]) == 1
    assert "temperature is 'hot'" in capsys.readouterr().err
