import json
import pickle
from pathlib import Path

import numpy as np
import pytest
import torch
import torch.nn.functional as F
from safetensors import safe_open
from safetensors.torch import load_file, save_file

import skaldkit as sk
from skaldkit import experiments
from skaldkit.coherence import cut_scores, rating
from skaldkit.coherence.lca import LCAScorer, LCAShape
from skaldkit.coherence.neighbours import company
from skaldkit.coherence.storage import DEFAULT_PATH
from skaldkit.coherence.whitening import Whitening
from skaldkit.errors import FileError, OptionError

SMALL = LCAShape(layers=2, heads=2, width=16, feed_forward=32, output=8, reach=12)


@pytest.fixture(scope="module")
def data():
    return experiments.simulated(24, 60)


@pytest.fixture(scope="module")
def default(data):
    return sk.load_scorer().adapted_to(data.embeddings)


@pytest.fixture(params=["default", "lca"])
def scorer(request, default, monkeypatch):
    monkeypatch.setenv("SKALDKIT_PRECISION", "fp32")
    torch.manual_seed(0)
    return default if request.param == "default" else LCAScorer(SMALL).requires_grad_(False)


def test_the_shipped_scorer():
    scorer = sk.load_scorer()
    assert (scorer.encoder, scorer.trained_on, scorer.scale) == (
        "ViT-B-32-quickgelu/openai",
        "tv",
        "pseudo-label",
    )
    assert DEFAULT_PATH.stat().st_size < 2_000_000


def test_the_lca_has_the_papers_size():
    scorer = LCAScorer()
    reference = torch.nn.TransformerEncoderLayer(512, 8, 2048)
    assert sum(map(torch.numel, scorer.layers.parameters())) == 4 * sum(
        map(torch.numel, reference.parameters())
    )
    assert scorer.features(torch.randn(1, 50, 512)).shape == (1, 768)


def test_the_fast_lca_equals_the_plain_one_and_so_do_its_gradients(monkeypatch):
    monkeypatch.setenv("SKALDKIT_PRECISION", "fp32")
    scorer, shots, results = LCAScorer(SMALL), torch.randn(4, 6, 512), []
    for scorer.fast in [True, False]:
        scores = scorer(shots, torch.tensor([5, 1, 6, 5]))
        results.append([scores, *torch.autograd.grad(scores.square().sum(), list(scorer.parameters()))])
    torch.testing.assert_close(*results, atol=1e-4, rtol=1e-4)


def test_the_lca_in_half_precision_is_close(monkeypatch):
    scorer, shots, features = LCAScorer(SMALL).eval(), torch.randn(3, 5, 512), []
    monkeypatch.setattr("skaldkit.coherence.lca.fast_dtype", lambda device: torch.bfloat16)
    for scorer.fast in [True, False]:
        features.append(scorer.features(shots, torch.tensor([5, 2, 3])))
    torch.testing.assert_close(*features, atol=0.03, rtol=0)


@pytest.mark.parametrize("kind", ["lca", "relational"])
def test_a_version_1_scorer_keeps_the_identity_that_its_checkpoints_hold(kind, tmp_path):
    path = Path(__file__).parents[1] / f"released/0.1.0/{kind}.safetensors"
    saved_again = sk.load_scorer(path).save(tmp_path / "again.safetensors")
    assert sk.load_scorer(saved_again).to_bytes() == path.read_bytes() != saved_again.read_bytes()


def test_padding_changes_nothing_even_past_the_reach(scorer, data):
    sequences, lengths = data.embeddings[:80].view(4, 20, -1), [20, 1, 13, 3]
    alone = [scorer(sequence[None, :length]) for sequence, length in zip(sequences, lengths, strict=True)]
    torch.testing.assert_close(
        scorer(sequences, lengths=np.array(lengths)), torch.cat(alone), atol=2e-3, rtol=0
    )


def test_a_saved_scorer_scores_the_same(scorer, data, tmp_path):
    loaded = sk.coherence.adapt(sk.load_scorer(scorer.save(tmp_path / "mine.safetensors")), data.embeddings)
    sequences = data.embeddings[:40].view(8, 5, -1)
    torch.testing.assert_close(loaded(sequences), scorer(sequences), atol=0.02, rtol=0)


@pytest.mark.parametrize("kind", ["default", "whitened"])
def test_extending_a_prefix_gives_the_whole_sequences_score(kind, default, data):
    scorer = default if kind == "default" else experiments.whitened_cosine(data).adapted_to(data.embeddings)
    candidates = data.embeddings[:60].view(15, 4, -1)
    result = sk.beam_search(scorer, candidates)
    torch.testing.assert_close(
        result.scores, scorer(candidates[torch.arange(15), result.beam]), atol=2e-3, rtol=0
    )


def test_the_weakest_cut_is_at_the_intruder(default, data):
    runs = torch.stack(data.runs(40, shortest=6, longest=6))
    spoiled = runs.clone()
    spoiled[:, 5] = (runs[:, 5] + 700) % len(data)
    weakest = [int(cut_scores(default, data.embeddings[run]).argmin()) for run in spoiled]
    assert weakest.count(4) >= 28
    assert (
        1
        <= default.rating(data.embeddings[spoiled]).mean()
        < default.rating(data.embeddings[runs]).mean()
        <= 5
    )


def test_a_jump_cut_loses_to_the_real_next_shot_on_real_video(sample_library):
    data = experiments.from_library(sample_library, filters=False, views=0)
    scorers = {"default": sk.load_scorer(), "cosine": experiments.whitened_cosine(data)}
    wins = experiments.near_copies(data, scorers, split="all", context=0).set_index("method").value
    assert wins["default"] < 0.3  # of a dozen cases, in some of which the picture changes altogether
    assert wins["cosine"] > 0.8


def test_adapting_makes_a_copy_and_reads_little_of_a_huge_library(data):
    scorer, sequence = sk.load_scorer(), data.embeddings[:4]
    before = scorer(sequence[None])
    for library in [sequence[:1], np.broadcast_to(sequence[0].numpy(), (1_000_000, 512))]:
        adapted = scorer.adapted_to(library)
        assert 1 <= rating(adapted, sequence) <= 5
        assert rating(adapted, sequence[:1]) is None
    assert adapted(sequence[None]) != before == scorer(sequence[None])


def test_whitening_evens_out_the_axes():
    shots = torch.randn(4000, 3, generator=torch.Generator().manual_seed(0)) * torch.tensor([9, 1, 0.2]) + 4
    whitened = Whitening.of(shots).apply(shots, 0.0)[:, 0]
    torch.testing.assert_close(whitened.T @ whitened / 4000, torch.eye(3) / 3, atol=0.02, rtol=0)


def test_company_by_hand():
    """Of the three nearest, one is the shot itself and the last only sets the zero of the weights."""
    library = torch.tensor([[1, 0], [0.8, 0.6], [0, -1], [-1, 0]])
    expected = (np.exp(0.8) - np.exp(0)) * library[1] + np.exp(0.15) * library[0]
    torch.testing.assert_close(company(library[:1], library, 2, (1.0,))[0, 0], F.normalize(expected, dim=0))


def test_embeddings_of_another_width_are_refused(scorer):
    with pytest.raises(OptionError, match="768 dimensions, but the scorer takes 512"):
        scorer(torch.ones(1, 3, 768))


class Touches:
    def __init__(self, path):
        self.path = path

    def __reduce__(self):
        return self.path.touch, ()


def test_a_pickle_is_refused_unrun(tmp_path):
    (tmp_path / "theirs.pt").write_bytes(pickle.dumps(Touches(tmp_path / "ran")))
    with pytest.raises(FileError, match="not a scorer saved by skaldkit"):
        sk.load_scorer(tmp_path / "theirs.pt")
    assert not (tmp_path / "ran").exists()


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"version": 4}, "newer"),
        ({"dim": 10**6}, "damaged"),
        ({"dim": 0}, "damaged"),
        ({"kind": "x"}, "damaged"),
        ({"holds": "data set"}, "not a scorer"),
    ],
)
def test_a_header_that_does_not_fit_is_refused(change, message, tmp_path):
    with safe_open(DEFAULT_PATH, "pt") as file:
        header = json.loads(file.metadata()["skaldkit"]) | change
    save_file(load_file(DEFAULT_PATH), tmp_path / "other", {"skaldkit": json.dumps(header)})
    with pytest.raises(FileError, match=message):
        sk.load_scorer(tmp_path / "other")
