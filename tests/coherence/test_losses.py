import math

import pytest
import torch
from hypothesis import given, strategies as st

from skaldkit.coherence.corpus import Corpus
from skaldkit.coherence.fitting import seeded
from skaldkit.coherence.losses import length_covariance, listwise, nce, pseudo_labels
from skaldkit.experiments import simulated


def test_nce_by_hand():
    x, y = torch.eye(2)[:, None]
    loss = nce(3 * x, x, torch.stack([y, -x], dim=1), temperature=0.5)
    assert float(loss) == pytest.approx(math.log(1 + math.exp(-2) + math.exp(-4)))


def test_length_covariance_by_hand():
    opposite, lengths = torch.tensor([[2.0, 0], [-5.0, 0]]), torch.tensor([3, 9])
    assert float(length_covariance(opposite, lengths)) == pytest.approx(1)
    assert float(length_covariance(opposite.abs(), lengths)) == 0
    assert float(length_covariance(opposite, torch.tensor([4, 4]))) == 0


def test_listwise_gives_rivals_a_margin_and_ignores_the_truths_twin():
    loss = listwise(torch.tensor([[1.0, 0.0, 1.0]]), torch.tensor([[0, 2, 0]]), margin=0.5)
    assert float(loss) == pytest.approx(math.log(2))


def test_pseudo_labels_fall_from_five_to_one():
    assert pseudo_labels(torch.tensor([0, 0.2, 0.5, 0.8, 1])).tolist() == pytest.approx([5, 4, 2.5, 1, 1])


@given(st.lists(st.booleans(), min_size=1, max_size=40), st.integers(0, 100))
def test_runs_cross_only_real_cuts(cuts, seed):
    follows = torch.tensor([False, True, True, *cuts])
    runs = Corpus(torch.ones(len(follows), 1), follows.long(), follows).runs(20, seeded(seed))
    assert ((runs >= 0).sum(dim=1) >= 3).all()
    later = runs[:, 1:] >= 0
    assert follows[runs[:, 1:]][later].all()
    assert (runs.diff()[later] == 1).all()


def test_each_kind_of_negative_replaces_its_share_with_its_kind():
    corpus, cosines = simulated(30, 40).corpus, {}
    runs = corpus.runs(100, seeded(0), 10, 10)
    for kind in ["unrelated", "random", "stock", "own"]:
        corrupted = corpus.corrupt(runs, 0.4, kind, seeded(1))
        changed = corrupted != runs
        assert changed.sum(dim=1).float().mean() == pytest.approx(4, abs=0.1)
        at_home = (corpus.videos[corrupted] == corpus.videos[runs])[changed].float().mean()
        assert float(at_home) == pytest.approx(float(kind == "own"), abs=0.05)
        cosines[kind] = (corpus.embeddings[corrupted] * corpus.embeddings[runs]).sum(dim=2)[changed].mean()
    assert cosines["unrelated"] < cosines["random"] < cosines["stock"]
