"""Narration follows the footage's clock, as far as both bear that out."""

import os
from itertools import pairwise

import numpy as np
import pytest
from hypothesis import given, strategies as st
from videos import drifting, files, library_of, write_video

import skaldkit as sk
from skaldkit.editing.clock import clocks
from skaldkit.editing.story import Telling, _path
from skaldkit.errors import OptionError

SCENES = ["rabbit", "rocket", "cockatoo", "towers", "stream", "rocket", "bicycle"]
SAID = {
    "rabbit": "A big grey rabbit.",
    "rocket": "A rocket lifts off.",
    "cockatoo": "A white cockatoo.",
    "towers": "Skyscrapers at night.",
    "stream": "A stream in a meadow.",
    "bicycle": "A bicycle by a wall.",
}
SCRIPT = [SAID[name] for name in SCENES]


def shots():
    """Three seconds of each scene. The second rocket is seen from closer, so that it is no copy of the first."""
    scenes = [drifting(name, 30) for name in SCENES]
    scenes[5] = scenes[5][:, 45:135, 80:240].repeat(2, axis=1).repeat(2, axis=2)
    return scenes


def scenes(edit):
    return (edit.clips.drop_duplicates("sentence")["start_s"] // 3).astype(int).tolist()


@pytest.fixture(scope="module")
def film(tmp_path_factory):
    folder = tmp_path_factory.mktemp("film")
    library = sk.Library(folder / "film.library")
    library.add(write_video(folder / "film.mp4", np.concatenate(shots()), rate=10), progress=False)
    return library


def camera_roll(folder, names, *, shot_on=None):
    """A file for each scene. They were downloaded last to first."""
    for at, (name, frames) in enumerate(zip(names, shots(), strict=False)):
        tags = {"creation_time": f"2024-05-{shot_on[at]:02}T12:00:00Z"} if shot_on else {}
        write_video(folder / name, frames, rate=10, prepare=lambda file, _, t=tags: file.metadata.update(t))
        os.utime(folder / name, (1.75e9 - 86_400 * at,) * 2)
    library = sk.Library(folder / "roll.library")
    library.add([folder / name for name in names], progress=False)
    return library


def test_the_clock_tells_two_like_scenes_apart(film, tmp_path):
    early, late = sk.assemble(film, SCRIPT[:4]), sk.assemble(film, SCRIPT[3:])
    assert (scenes(early), scenes(late)) == ([0, 1, 2, 3], [3, 4, 5, 6])
    assert sk.Edit.load(late.save(tmp_path / "edit.otio")).order == "footage"
    assert "footage" in late.summary


def test_free_order_gives_a_sentence_the_same_shot_in_any_script(film):
    early, late = (sk.assemble(film, script, order="free") for script in (SCRIPT[:4], SCRIPT[3:]))
    assert scenes(early)[1] == scenes(late)[2]
    assert early.order == "free"


def test_a_script_out_of_order_is_followed_unless_the_clock_is_insisted_on(film):
    wanted = [6, 4, 3, 2, 0]
    edit = sk.assemble(film, [SCRIPT[at] for at in wanted])
    assert (scenes(edit), edit.order) == (wanted, "free")
    insisted = sk.assemble(film, [SCRIPT[at] for at in wanted], order="footage")
    assert insisted.clips["start_s"].is_monotonic_increasing
    assert insisted.clips["weak_match"].any()
    with pytest.raises(OptionError, match="footage"):
        sk.assemble(film, SCRIPT, order="time")


def test_a_pin_out_of_order_drags_no_other_sentence_along(film):
    with pytest.warns(UserWarning, match="goes back in time at 1 of its cuts"):
        edit = sk.assemble(film, SCRIPT[:4], order="footage", pins={(0, 1): film.shots.index[6]})
    assert scenes(edit) == [0, 1, 2, 3]


def test_retakes_that_look_the_same_are_still_footage(tmp_path):
    rocket = drifting("rocket", 32)
    library = library_of(tmp_path, take1=rocket[:30], take2=rocket[2:], take3=drifting("towers", 30))
    edit = sk.assemble(library, [SAID["rocket"], SAID["rocket"], SAID["towers"]], order="footage")
    assert files(edit) == ["take1", "take2", "take3"]


def test_a_sentence_with_no_picture_lies_between_its_neighbours(film):
    assert scenes(sk.assemble(film, [*SCRIPT[:4], "But time is running out.", *SCRIPT[5:]])) == [*range(7)]


@pytest.mark.parametrize("order", ["auto", "free"])
def test_among_unrelated_files_it_stays_in_a_neighbours(sample_library, order):
    script = [SAID["cockatoo"], "But time is running out.", SAID["towers"]]
    assert set(files(sk.assemble(sample_library, script, order=order))) == {"cockatoo", "towers"}


def test_file_numbers_count_and_download_dates_do_not(tmp_path):
    library = camera_roll(tmp_path, [f"MVI_{number}.mp4" for number in range(97, 104)])
    assert files(sk.assemble(library, SCRIPT[:4])) == ["MVI_97", "MVI_98", "MVI_99", "MVI_100"]
    assert files(sk.assemble(library, SCRIPT[3:])) == ["MVI_100", "MVI_101", "MVI_102", "MVI_103"]


@pytest.mark.parametrize(("shot_on", "runs"), [(None, ["a", "b", "c"]), ([3, 1, 2], ["bca"])])
def test_only_a_cameras_dates_are_a_clock(tmp_path, shot_on, runs):
    contents = camera_roll(tmp_path, ["a.mp4", "b.mp4", "c.mp4"], shot_on=shot_on).stocked()
    for insist, expected in [(False, runs), (True, ["".join(runs)])]:
        clock = clocks(contents, np.arange(3), insist=insist)[0]
        assert ["".join(contents.paths[contents.sources[at]][-5] for at in run) for run in clock] == expected


@given(st.integers(0, 999), st.integers(1, 5), st.integers(2, 9), st.floats(0.5, 5), st.booleans())
def test_the_quick_recursions_are_those_of_the_whole_transition_matrix(seed, sentences, count, step, whole):
    rng = np.random.default_rng(seed)
    places = np.arange(count) + 1e4 * (rng.random(count) < 0.3).cumsum()
    telling, later = Telling(places, step, 0.1, whole), rng.random(count)
    matrix = np.stack([telling.forward(row) for row in np.eye(count)])
    assert telling.backward(later) == pytest.approx(matrix @ later)
    assert (matrix.sum(axis=1) <= 1 + 1e-9).all()
    _, chances = telling.posterior(rng.random((sentences, count)) + 0.01)
    assert chances.sum(axis=1) == pytest.approx(1)


@given(st.integers(0, 999), st.integers(1, 6), st.integers(0, 6))
def test_an_order_that_is_insisted_on_never_goes_back(seed, sentences, spare):
    rng, count = np.random.default_rng(seed), sentences + spare
    chances = rng.dirichlet(np.full(count, 0.1), sentences)
    path = _path(chances, rng.uniform(1, 6, count), rng.uniform(1, 6, sentences).tolist(), 1, insist=True)
    assert all(before < after for before, after in pairwise(path))
