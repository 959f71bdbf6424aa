import math

import numpy as np
import pytest
from hypothesis import given, strategies as st
from hypothesis.extra.numpy import arrays

from skaldkit.cmve import NEWS
from skaldkit.cmve.formulas import (
    count_cosine,
    entity_weights,
    perceptual_features,
    perceptual_similarity,
    role_counts,
    score_weights,
)
from skaldkit.cmve.scenes import count_scenes


def test_entity_score_counts_people_in_each_role():
    roles = [{"Ann", "Bob"}, {"Cy"}, set(), {"Cy"}, set(), {"Di"}]
    counts = role_counts(roles, [{"Ann", "Bob"}, {"Cy", "Ed"}, {"Di"}, set()])
    assert counts.tolist() == [[2, 0, 0, 0, 0, 0], [0, 1, 0, 1, 0, 0], [0, 0, 0, 0, 0, 1], [0] * 6]
    assert counts @ NEWS.e_w == pytest.approx([1.2, 0.21, 0.06, 0])


def test_count_cosine():
    counts = np.array([[2.0, 1, 0], [4, 2, 0], [1, 0, 1], [0, 0, 3], [0, 0, 0]])
    assert count_cosine(counts, counts[0]) == pytest.approx([1, 1, 2 / math.sqrt(10), 0, 0])
    assert count_cosine(counts, counts[-1]).tolist() == [0] * 5


def test_perceptual_similarity():
    # Layer 1 has two places. At one the unit vectors (0.6, 0.8) and (1, 0) are 0.8 apart, squared; at the
    # other they agree. In layer 2 they are at right angles, 2 apart. The distance is 0.4 + 2, of at most 4.
    first = np.array([[[[3.0, 0]], [[4, 1]]], [[[7, 0]], [[0, 5]]]])
    second = np.array([[[[1.0]], [[0]]], [[[0]], [[2]]]])
    features = perceptual_features([first, second])
    assert perceptual_similarity(features, features[0]) == pytest.approx([1, 1 - 2.4 / 4])


@given(arrays(float, (3, 4, 2, 2), elements=st.floats(0.01, 100)), st.floats(0.1, 10))
def test_perceptual_similarity_is_symmetric_and_ignores_scale(layer, scale):
    features, scaled = perceptual_features([layer]), perceptual_features([layer * scale])
    table = np.stack([perceptual_similarity(features, row) for row in scaled])
    assert table == pytest.approx(table.T, abs=1e-5)
    assert table.diagonal() == pytest.approx(1, abs=1e-5)


def test_entity_weights_give_each_sentence_one_vote():
    counts = np.zeros((3, 6))
    counts[0, 0], counts[2, 1] = 1, 2  # the means are 0.5 in the first sentence and 2 in the second
    powers = np.array([math.exp(0.25), math.exp(1), 1, 1, 1, 1])
    assert entity_weights(counts, np.array([0, 0, 1])) == pytest.approx(powers / powers.sum())


def test_score_weights_leave_out_the_reference_clip():
    scores = np.array([[1, 1, 1, 9], [0.4, 1, 0, 0], [0.6, 1, 0, 0]])
    total = math.exp(0.5) + math.e + 2
    assert score_weights(scores) == pytest.approx(
        [math.exp(0.5) / total, math.e / total, 1 / total, 1 / total]
    )


def test_scene_labels_are_counted_over_frames():
    class Axes:
        def embed_texts(self, texts):
            return np.eye(len(texts))

    frames = np.array([[[0.9, 0.5, 0.1, 0], [0.9, 0.1, 0.5, 0]]])
    assert count_scenes(frames, ("a", "b", "c", "d"), Axes()) == [{"a": 2, "b": 1, "c": 1}]
