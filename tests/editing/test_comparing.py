from dataclasses import replace

import pytest
from hypothesis import given, strategies as st

import skaldkit as sk
from skaldkit.editing.comparing import compare, differences


@pytest.fixture(scope="module")
def film():
    """An edit of a shot for each letter. A capital is the same shot, cut short."""
    [clip] = sk.Edit.from_cuts([(sk.sample.footage / "street.mp4", 0, 2)]).timeline

    def of(letter):
        return replace(clip, shot=replace(clip.shot, id=letter.lower()), end_s=1 if letter.isupper() else 2)

    return lambda letters: sk.Edit(()).with_clips(list(map(of, letters)))


def marks(first, second):
    return [[" and ".join(each.marks) for each in side] for side in differences(first, second)]


@pytest.mark.parametrize(
    ("first", "second", "expected"),
    [
        ("abc", "abc", [["", "", ""], ["", "", ""]]),
        ("abc", "xabc", [["", "", ""], ["only here", "", "", ""]]),
        ("abc", "cab", [["", "", "moved"], ["moved", "", ""]]),
        ("abc", "aBc", [["", "trimmed", ""], ["", "trimmed", ""]]),
        ("abc", "bcA", [["moved and trimmed", "", ""], ["", "", "moved and trimmed"]]),
        ("aba", "ba", [["only here", "", ""], ["", ""]]),
    ],
)
def test_each_kind_of_difference_is_marked(film, first, second, expected):
    assert marks(film(first), film(second)) == expected


@given(st.text("abcd", min_size=1, max_size=8), st.text("abcd", min_size=1, max_size=8))
def test_counterparts_are_mutual_and_those_that_did_not_move_are_in_order(film, first, second):
    here, there = differences(film(first), film(second))
    pairs = {at: each.other for at, each in enumerate(here) if each.other is not None}
    assert pairs == {each.other: at for at, each in enumerate(there) if each.other is not None}
    assert all(first[a] == second[b] for a, b in pairs.items())
    assert len(pairs) == sum(min(first.count(shot), second.count(shot)) for shot in "abcd")
    stayed = [b for a, b in pairs.items() if not here[a].moved]
    assert stayed == sorted(stayed)
    assert any(each.marks for each in here + there) == (first != second)


def test_clips_without_a_shot_id_are_told_apart_by_what_they_play():
    street, rabbit = (sk.sample.footage / name for name in ["street.mp4", "rabbit.mp4"])
    first = sk.Edit.from_cuts([(street, 0, 1), (street, 2, 3), (street, 4, 5)])
    second = sk.Edit.from_cuts([(street, 0, 1), (street, 2, 2.5), (rabbit, 0, 1), (street, 6, 7)])
    assert marks(first, second) == [["", "trimmed", "only here"], ["", "trimmed", "only here", "only here"]]


def test_clips_without_a_shot_id_count_but_are_not_scored(sample_library):
    edit = sk.assemble(sample_library, "A rocket. A rabbit.")
    cut = sk.Edit.from_cuts([(sk.sample.footage / "street.mp4", 0, 1)])
    longer = edit.with_clips([*edit.timeline, replace(cut.timeline[0], sentence=1)])
    table = compare(sample_library, {"edit": edit, "longer": longer, "cut": cut})
    assert table["clips"].tolist() == [len(edit.timeline), len(edit.timeline) + 1, 1]
    assert table.loc["longer", "mean cut"] == table.loc["edit", "mean cut"]
    assert table.loc["cut"].dropna().to_dict() == {"clips": 1, "seconds": 1}
