import numpy as np
from hypothesis import given, strategies as st
from videos import drifting, stills

from skaldkit.footage.encoder import load_encoder
from skaldkit.footage.rows import unit
from skaldkit.footage.sparing import embed_sparingly


def spared(shots):
    """Each frame's cosine with its own embedding, and how many were embedded."""
    embed, seen = load_encoder().embed_images, []
    ours = embed_sparingly(shots, lambda pictures: seen.extend(pictures) or embed(pictures))
    return np.array(
        [(own * embed(pictures)).sum(axis=1) for own, pictures in zip(ours, shots, strict=True)]
    ), len(seen)


def test_a_still_shot_costs_one_frame_and_a_drifting_one_three():
    assert spared([[stills()["towers"]] * 5])[1] == 1
    cosines, count = spared([drifting("towers", 25)[::6]])
    assert count == 3 and cosines.min() > 0.95


def test_a_small_subject_that_is_in_one_frame_only_is_seen():
    visited = stills()["stream"].copy()
    visited[80:113, 100:144] = stills()["cockatoo"][::6, ::8]
    cosines, count = spared(
        [[visited if own == at else stills()["stream"] for own in range(5)] for at in (0, 1, 3)]
    )
    assert count == 6 and cosines[[0, 1, 2], [0, 1, 3]].min() > 0.9999


@given(st.lists(st.lists(st.integers(0, 2), min_size=5, max_size=5), min_size=1, max_size=3))
def test_frames_that_share_nothing_never_stand_in_for_each_other(shots):
    colours = 255 * np.eye(3, dtype=np.uint8)
    pictures = [[np.tile(colours[own], (8, 8, 1)) for own in shot] for shot in shots]
    ours = embed_sparingly(pictures, lambda own: unit(np.array(own, float)[:, 0, 0]))
    assert np.allclose(ours, np.eye(3)[shots], atol=1e-4)
