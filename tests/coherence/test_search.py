import itertools
import math

import numpy as np
import pytest
import torch
import torch.nn.functional as F
from hypothesis import given, strategies as st

import skaldkit as sk
from skaldkit.coherence import NeighbourCosine, cut_scores, prefixes, rating, search
from skaldkit.errors import OptionError


def wiggly(sequences):
    """A score that cannot be split into parts, so that no shortcut finds its best."""
    return (sequences.cumsum(dim=1) ** 2).sum(dim=(1, 2)).sin()


def shots(*shape, seed=0):
    return F.normalize(torch.randn(*shape, generator=torch.Generator().manual_seed(seed)), dim=-1)


@given(
    st.integers(1, 5), st.integers(1, 3), st.integers(0, 10_000), st.sampled_from([wiggly, NeighbourCosine()])
)
def test_a_wide_beam_equals_exhaustive_search(positions, k, seed, scorer):
    torch.manual_seed(seed)
    candidates, places = shots(positions, k, 6, seed=seed), torch.arange(positions)
    bonus, cut_bonus = torch.randn(positions, k), torch.randn(positions - 1, k, k)
    ids, mask = torch.randint(2 * positions, (positions, k)), torch.rand(positions, k) < 0.85
    totals = {}
    for path in itertools.product(range(k), repeat=positions):
        at = torch.tensor(path)
        if mask[places, at].all() and len(ids[places, at].unique()) == positions:
            extra = bonus[places, at].sum() + cut_bonus[places[:-1], at[:-1], at[1:]].sum()
            totals[path] = float(scorer(candidates[places, at][None]) * (positions > 1) + extra / positions)
    options = {
        "beam_size": k**positions,
        "bonus": bonus,
        "cut_bonus": cut_bonus,
        "shot_ids": ids,
        "mask": mask,
    }
    if not totals:
        with pytest.raises(OptionError):
            sk.beam_search(scorer, candidates, **options)
        return
    result = sk.beam_search(scorer, candidates, **options)
    assert dict(zip(map(tuple, result.beam.tolist()), result.scores.tolist(), strict=True)) == pytest.approx(
        totals, abs=1e-4
    )
    assert totals[tuple(result.choices.tolist())] == pytest.approx(max(totals.values()), abs=1e-4)


@given(st.integers(4, 9), st.integers(0, 10_000))
def test_the_narrowest_beam_finishes_whenever_shots_need_not_repeat(positions, seed):
    torch.manual_seed(seed)
    ids = torch.randint(positions, (positions, 3))
    ids[:, 2] = torch.randperm(positions)
    choices = sk.beam_search(wiggly, shots(positions, 4)[ids], shot_ids=ids, beam_size=1).choices
    assert sorted(ids[torch.arange(positions), choices].tolist()) == list(range(positions))


def test_every_opening_triplet_is_scored_before_pruning():
    history = sk.beam_search(wiggly, shots(5, 6, 8), beam_size=4, history=True).history
    assert [step.considered for step in history] == [6, 36, 216, 24, 24]
    assert [tuple(step.beam.shape) for step in history] == [(6, 1), (36, 2), (4, 3), (4, 4), (4, 5)]


def test_the_papers_text_rule_forgets_earlier_shots():
    candidates = torch.tensor([[[0.0], [1.0]], [[0.0], [0.0]]])
    options = {"bonus": torch.tensor([[10.0, 0.0], [0.0, 0.5]])}
    assert sk.beam_search(lambda s: s.sum((1, 2)), candidates, **options).choices.tolist() == [0, 1]
    result = sk.beam_search(lambda s: s.sum((1, 2)), candidates, bonus_rule="newest", **options)
    assert (result.choices.tolist(), float(result.scores[0])) == ([1, 1], 1.5)


def test_a_long_edit_is_scored_through_a_sliding_window():
    def scorer(sequences):
        assert sequences.shape[1] <= 4
        return wiggly(sequences)

    scorer.reach = 4
    candidates = shots(30, 3, 5)
    result = sk.beam_search(scorer, candidates)
    windows = candidates[torch.arange(30), result.choices].unfold(0, 4, 1).mT
    assert float(result.scores[0]) == pytest.approx(float(wiggly(windows).mean()), abs=1e-5)


def test_two_thousand_positions():
    ids = torch.randint(3000, (2000, 8), generator=torch.Generator().manual_seed(0))
    choices = sk.beam_search(NeighbourCosine(), shots(3000, 4)[ids].numpy(), shot_ids=ids).choices
    assert len(ids[torch.arange(2000), choices].unique()) == 2000


def test_a_billion_triplets_are_never_held_or_scored():
    sizes = []

    def scorer(sequences):
        sizes.append(len(sequences))
        return sequences.sum(dim=(1, 2))

    candidates = shots(3, search.MAX_CANDIDATES, 2)
    assert float(sk.beam_search(scorer, candidates).scores[0]) == pytest.approx(
        float(candidates.sum(2).amax(1).sum())
    )
    assert max(sizes) <= prefixes.SEQUENCES_PER_CALL
    assert sum(sizes) < 10 * search.MAX_TRIPLETS


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"beam_size": 0}, "beam_size is 0"),
        ({"beam_size": 2.5}, "whole number"),
        ({"beam_size": 10**6}, "10,000"),
        ({"candidates": torch.ones(3, 1001, 2)}, "1,000"),
        ({"candidates": torch.ones(0, 2, 2)}, "no empty axis"),
        ({"candidates": torch.full((3, 2, 2), math.nan)}, "NaN"),
        ({"bonus": np.zeros((2, 2))}, r"need \[3, 2\]"),
        ({"mask": np.array([[1, 1], [0, 0], [1, 1]], bool)}, "position 1"),
        ({"shot_ids": np.array([[0, 1]] * 3)}, "without repeating"),
        ({"cut_bonus": torch.full((2, 2, 2), -math.inf)}, "forbids"),
        ({"scorer": lambda sequences: sequences.sum()}, "one score a sequence"),
        ({"scorer": lambda sequences: sequences.sum((1, 2)) / 0}, "finite"),
        ({"scorer": "scorer.safetensors"}, "load_scorer"),
    ],
)
def test_bad_input_is_named(options, message):
    with pytest.raises(OptionError, match=message):
        sk.beam_search(**{"scorer": wiggly, "candidates": shots(3, 2, 4)} | options)


def test_a_plain_function_has_cut_scores_and_no_rating():
    sequence = np.array([[1.0], [2.0], [4.0]])
    assert cut_scores(lambda s: s.sum((1, 2)), sequence).tolist() == [3, 6]
    assert rating(wiggly, sequence) is None


@given(st.integers(2, 4), st.integers(0, 10_000))
def test_fewer_faults_win_against_a_scorer_of_any_scale(positions, seed):
    torch.manual_seed(seed)
    faults, cut_faults = torch.randint(3, (positions, 2)), torch.randint(3, (positions - 1, 2, 2))

    def total(path):
        at, places = torch.as_tensor(path), torch.arange(positions)
        return faults[places, at].sum() + cut_faults[places[:-1], at[:-1], at[1:]].sum()

    options = {"faults": faults, "cut_faults": cut_faults}
    choices = sk.beam_search(lambda s: 1e30 * wiggly(s), shots(positions, 2, 4), **options).choices
    assert total(choices) == min(map(total, itertools.product(range(2), repeat=positions)))
