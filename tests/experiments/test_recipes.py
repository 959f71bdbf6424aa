"""A network, a loss and a negative that the package knows nothing of."""

from dataclasses import dataclass, replace

import pandas as pd
import pytest
import torch
import torch.nn.functional as F
from torch import nn

import skaldkit as sk
from skaldkit import experiments as ex
from skaldkit.coherence import recipe
from skaldkit.errors import FileError, OptionError
from skaldkit.experiments.digests import digest, settings_of

MARGIN = 1.0


class Cosines(nn.Module):
    def __init__(self, width):
        super().__init__()
        self.judge = nn.Sequential(nn.Linear(1, width), nn.ReLU(), nn.Dropout(0.1), nn.Linear(width, 1))

    def forward(self, shots):
        return self.judge(F.cosine_similarity(shots[:, 1:], shots[:, :-1], dim=2)[..., None]).mean(dim=(1, 2))


@dataclass(frozen=True)
class Hinge(ex.Recipe):
    width: int = 8
    steps: int = 6
    batch_size: int = 16
    labelled_runs: int = 32
    regression_steps: int = 2

    def network(self, dim):
        return Cosines(self.width)

    def loss(self, network, real, spoiled):
        return {"hinge": F.relu(MARGIN + network(spoiled) - network(real)).mean()}


def backwards(corpus, runs, generator):
    return runs.flip(1)


@pytest.fixture(scope="module")
def data():
    return ex.simulated(36, 20)


@pytest.fixture(scope="module")
def tasks(data):
    return ex.make_tasks(data, "easy", 30, longest=4)


def test_a_recipe_learns_what_its_loss_asks_for(data, tasks):
    class Contrary(Hinge):
        def loss(self, network, real, spoiled):
            return super().loss(network, spoiled, real)

    scorers = {
        kind.__name__: ex.train(kind(steps=40, learning_rate=0.05), data).scorer for kind in [Hinge, Contrary]
    }
    table = ex.evaluate(tasks, scorers, baselines=False, versus="Contrary").query("metric == 'R@1'")
    assert table.set_index("method").difference_low["Hinge"] > 0.1


def test_it_resumes_exactly_and_only_under_the_same_code(data, tmp_path, monkeypatch):
    config = Hinge(negative=backwards)
    whole = ex.train(config, data)
    assert ex.train(config, data, folder=tmp_path, progress=lambda progress: progress.step == 3).stopped
    with monkeypatch.context() as patch:
        patch.setitem(globals(), "MARGIN", 2.0)
        with pytest.raises(FileError, match="other code"):
            ex.train(config, data, folder=tmp_path)
    pd.testing.assert_frame_equal(ex.train(config, data, folder=tmp_path).history, whole.history)
    sequences = data.embeddings[:12].view(3, 4, -1)
    loaded = sk.load_scorer(tmp_path)
    torch.testing.assert_close(loaded(sequences, [4, 2, 4])[1:2], whole.scorer(sequences[1:2, :2]))
    monkeypatch.delitem(recipe.DEFINED, "Hinge")
    with pytest.raises(FileError, match="'Hinge', and never its code"):
        sk.load_scorer(tmp_path)


def test_a_sweep_remembers_a_recipe_until_its_network_changes(data, tasks, tmp_path, monkeypatch):
    def swept():
        steps = []
        grid = {"negative": ["random", backwards], "versus": {"negative": "random"}}
        table = ex.sweep(tasks[:5], Hinge(), data=data, cache=tmp_path, progress=steps.append, **grid)
        return len(steps), table.query("metric == 'R@1'")

    steps, table = swept()
    assert (steps, table.negative.tolist()) == (16, ["random", "backwards"])
    assert table.difference.tolist() == pytest.approx((table.value - table.value.iloc[0]).tolist())
    assert swept()[0] == 0
    monkeypatch.setattr(Cosines, "forward", lambda self, shots: self.judge(shots[..., :1]).sum(dim=(1, 2)))
    assert swept()[0] == 16


def typed_in_a_cell(index, blank_lines=0):
    cell = f"""
@dataclass(frozen=True)
class Typed(Hinge):
    negative: object = lambda corpus, runs, generator: runs.flip(1)

    def loss(self, network, real, spoiled):
        class Inner:
            def part(self):
                return real[{index}]

        return network(Inner().part()).mean()
"""
    exec("\n" * blank_lines + cell, names := {"__name__": "__main__", "dataclass": dataclass, "Hinge": Hinge})
    return names["Typed"]()


def test_code_is_known_by_what_it_does_and_not_by_where_it_stands():
    indices = [":, 1:", ":, 2:", ":, :2", ":, ::2", "..., 0", "None, 0"]
    assert len({digest(settings_of(typed_in_a_cell(index))) for index in indices}) == len(indices)
    assert settings_of(typed_in_a_cell("1:")) == settings_of(typed_in_a_cell("1:", blank_lines=300))


def test_a_negative_sees_no_padding_and_serves_the_papers_recipe_too(data):
    runs = torch.tensor([[1, 2, 3, -1], [4, 5, 6, 7]])
    assert data.corpus.corrupt(runs, 1, backwards, torch.Generator()).tolist() == [
        [3, 2, 1, -1],
        [7, 6, 5, 4],
    ]
    config = ex.LCAConfig.quick(epochs=1, steps_per_epoch=1, labelled_runs=8, regression_steps=1, noise=0)
    same = ex.train(config.but(negative=lambda corpus, runs, generator: runs), data)
    assert same.history.nce[0] == pytest.approx(0.693, abs=0.01)


def test_mistakes_are_named(data):
    class Flat(Hinge):
        def network(self, dim):
            return nn.Linear(dim, 1)

    class Unreduced(Hinge):
        def loss(self, network, real, spoiled):
            return network(real)

    class Undecorated(Hinge):
        depth: int = 2

    for make, message in [
        (ex.Recipe, "no network"),
        (Flat, "one score a sequence"),
        (Unreduced, "one number"),
        (Undecorated, "@dataclass"),
        (lambda: Hinge(negative=lambda corpus, runs, generator: runs + len(data)), "row number"),
    ]:
        with pytest.raises(OptionError, match=message):
            ex.train(make(), data)


def test_two_features_answer_the_same_tasks(data, tasks, tmp_path):
    told = replace(data, embeddings=torch.arange(len(data))[:, None] + 0.0, encoder="the row", extras={})
    knowing = ex.Method(lambda rows: -(rows.diff(dim=1) - 1).abs().sum(dim=(1, 2)), data=told)
    table = ex.evaluate(tasks, {"told": knowing}, baselines=False, versus="neighbour cosine").query(
        "metric == 'R@1'"
    )
    assert table.set_index("method").difference_low["told"] > 0
    swept = ex.sweep(tasks, knowing.scorer, data=told, cache=tmp_path).query("metric == 'R@1'")
    assert swept.value.item() == table.value.iloc[-1]
    with pytest.raises(OptionError, match="same shots"):
        ex.evaluate(tasks, replace(knowing, data=told.keeping(told.shots.follows)), baselines=False)


def test_a_setting_that_no_file_can_hold_is_not_silently_lost(data, tmp_path):
    @dataclass(frozen=True)
    class Bent(Hinge):
        bend: type = nn.ReLU

        def network(self, dim):
            return nn.Sequential(Cosines(self.width), self.bend())

    path = ex.train(config := Bent(bend=nn.Tanh), data).scorer.save(tmp_path / "scorer.safetensors")
    with pytest.raises(FileError, match="Tanh"):
        sk.load_scorer(path)
    assert isinstance(sk.load_scorer(path, recipe=config).network[1], nn.Tanh)


class Shifter:
    def __init__(self, by):
        self.by = by

    def draw(self, corpus, runs, generator):
        return runs.roll(self.by, 0)


@dataclass(frozen=True)
class WithCriterion(Hinge):
    criterion: object = None

    def loss(self, network, real, spoiled):
        value = self.criterion(network(real), network(spoiled), torch.ones(len(real)))
        return {"loss": value, "watched": torch.tensor(100.0)}


def test_settings_that_differ_only_inside_an_object_are_runs_of_their_own(data, tasks, tmp_path):
    grid = {
        "criterion": [nn.MarginRankingLoss(0.1), nn.MarginRankingLoss(5)],
        "negative": [Shifter(1).draw, Shifter(2).draw],
    }
    table = ex.sweep(tasks[:4], WithCriterion(), data=data, cache=tmp_path, **grid)
    assert len(list(tmp_path.iterdir())) == len(table.groupby(["criterion", "negative"])) == 4
    assert ex.train(WithCriterion(criterion=nn.MarginRankingLoss(1)), data).history["loss"].max() < 100


def test_slips_that_would_go_unnoticed_are_named(data, tmp_path, monkeypatch):
    class Untyped(Hinge):
        steps = 2

    with pytest.raises(OptionError, match="sets steps in vain"):
        Untyped()
    with pytest.warns(sk.SkaldWarning, match="trains on"):
        ex.sweep(ex.make_tasks(data, "easy", 4, longest=4, split="train"), Hinge(), data=data, width=[4])
    path = ex.train(Hinge(), data).scorer.save(tmp_path / "x.safetensors")
    monkeypatch.setattr(Cosines, "forward", lambda self, shots: shots.sum(dim=(1, 2)) + 9)
    with pytest.warns(sk.SkaldWarning, match="has changed"):
        sk.load_scorer(path, recipe=Hinge())
