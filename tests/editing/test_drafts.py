import pytest

from skaldkit.editing.drafts import Draft
from skaldkit.errors import OptionError, SkaldError

SCRIPT = ["A rocket lifts off.", "[a grey rabbit] Hello."]


@pytest.fixture
def draft(sample_library):
    return Draft(sample_library, SCRIPT, shots_per_sentence=1)


def test_a_swap_is_scored_again(draft):
    before = draft.edit.timeline[1].coherence
    draft.swap(1)
    assert draft.edit.timeline[1].coherence not in {None, before}


def test_a_pin_and_its_trim_follow_their_sentence(draft):
    draft.swap(1, 1)
    shot = draft.edit.timeline[1].shot
    draft.trim(1, shot.start_s + 0.25, shot.start_s + 0.75)
    draft.search(["A white cockatoo.", *SCRIPT])
    clip = draft.edit.timeline[2]
    assert draft.pinned == {2}
    assert (clip.shot.id, clip.start_s, clip.end_s) == (shot.id, shot.start_s + 0.25, shot.start_s + 0.75)


def test_a_reworded_sentence_loses_its_pin(draft):
    draft.pin(1)
    draft.search([SCRIPT[0], "[a white cockatoo] Hello."])
    assert not draft.pinned
    assert draft.edit.timeline[1].shot.source.path.name == "cockatoo.mp4"


def test_pins_given_at_the_start_are_kept(sample_library):
    shot = sample_library.search("skyscrapers", k=1).index[0]
    draft = Draft(sample_library, SCRIPT, shots_per_sentence=2, pins={(1, 1): shot})
    draft.search(beam_size=3)
    assert (draft.pinned, draft.edit.timeline[3].shot.id) == ({3}, shot)


def test_undo_takes_back_one_change_and_failures_are_no_change(draft):
    first = draft.edit
    draft.search()
    draft.swap(0)
    swapped = draft.edit
    draft.search("A white cockatoo.")
    for failing in [lambda: draft.trim(0, 5, 1), lambda: draft.search(beam_size=0), lambda: draft.pin(7)]:
        with pytest.raises(SkaldError):
            failing()
    draft.undo()
    assert (draft.edit, draft.pinned, draft.script) == (swapped, {0}, "\n".join(SCRIPT))
    draft.undo()
    assert (draft.edit, draft.pinned) == (first, set())
    with pytest.raises(OptionError, match="nothing to undo"):
        draft.undo()
