from contextlib import suppress
from itertools import pairwise

import pytest
from hypothesis import given, settings, strategies as st

import skaldkit as sk
from skaldkit.editing.drafts import Draft
from skaldkit.errors import OptionError, SkaldError, SkaldWarning
from skaldkit.script import read_script
from skaldkit.widgets.style_plots import plot_scores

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


def test_a_pin_outlives_a_rewording_and_is_never_dropped_in_silence(draft):
    draft.pin(0), draft.pin(1)
    with pytest.warns(SkaldWarning, match="grey rabbit.*pinned there is gone"):
        draft.search(["A rocket lifts off!", "[a white cockatoo] Hello."])
    assert draft.pinned == {0}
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
    assert (draft.edit, draft.pinned, draft.script) == (swapped, {0}, "\n\n".join(SCRIPT))
    draft.undo()
    assert (draft.edit, draft.pinned) == (first, set())
    with pytest.raises(OptionError, match="nothing to undo"):
        draft.undo()


TYPED = "# Film\n\n[the sea]\n\nA rocket   lifts off its pad, and climbs into the morning sky.\n- A grey rabbit.\n"


def played(edit):
    return [
        (clip.sentence, clip.shot.id, round(clip.start_s, 3), round(clip.end_s, 3)) for clip in edit.timeline
    ]


@pytest.mark.parametrize("narrate", [False, True])
def test_swapping_to_a_short_shot_and_back_gives_the_same_edit(sample_library, narrate):
    draft = Draft(sample_library, TYPED, narrate=narrate)
    before, shots = draft.edit, sample_library.shots
    shortest = (shots.end_s - shots.start_s).idxmin()
    for at, clip in enumerate(before.timeline):
        draft.swap(at, shortest)
        assert draft.edit.timeline[at].end_s - draft.edit.timeline[at].start_s < 1
        draft.swap(at, clip.shot.id)
        assert played(draft.edit) == played(before)


@pytest.mark.parametrize("narrate", [False, True])
def test_any_mending_keeps_speech_with_its_pictures_and_outlives_a_search_and_a_file(
    sample_library, narrate, tmp_path
):
    first = sk.assemble(sample_library, f"{TYPED}[pause: 1]\nTowers at night.", narrate=narrate)
    steps = st.tuples(
        st.sampled_from(["remove", "split", "move", "insert", "swap"]), st.integers(0, 5), st.integers(0, 5)
    )

    @settings(max_examples=12)
    @given(st.lists(steps, min_size=1, max_size=5))
    def check(changes):
        draft = Draft(sample_library, first)
        for name, clip, other in changes:
            more = {"move": [other], "insert": [sample_library.shots.index[other]], "swap": [0]}.get(name, [])
            with suppress(OptionError):
                getattr(draft, name)(clip, *more)
        edit = draft.edit
        assert [str(line) for line in read_script(draft.script)] == [str(own) for own in edit.sentences]
        assert sorted({clip.sentence for clip in edit.timeline}) == list(range(len(edit.sentences)))
        said = [sentence for sentence in edit.sentences if sentence.text and narrate]
        assert [sound.at_s for sound in edit.sounds] == pytest.approx([own.at_s for own in said], abs=1.01)
        assert all(
            one.at_s + one.end_s - one.start_s <= two.at_s + 1e-6 for one, two in pairwise(edit.sounds)
        )
        again = Draft(sample_library, draft.save(tmp_path / "x.otio"))
        assert (again.edit, again.pinned, again.script) == (edit, draft.pinned, draft.script)
        again.search()
        kept = [played(edit)[at][:3] for at in sorted(draft.pinned)]
        assert [played(again.edit)[at][:3] for at in sorted(again.pinned)] == kept
        assert again.edit.narrated == narrate

    check()


def test_a_search_keeps_the_length_of_a_pinned_clip(sample_library):
    draft = Draft(sample_library, "A white cockatoo.", shots_per_sentence=1)
    draft.pin(0)
    before = played(draft.edit)
    with pytest.warns(SkaldWarning, match="keeps the pins"):
        draft.search("A white cockatoo looks at us.")
    assert played(draft.edit) == before
    draft.search(f"{draft.script} A rocket. A rabbit.", length_s=7)
    assert (played(draft.edit)[:1], draft.edit.duration_s) == (before, pytest.approx(7))


def test_a_search_under_narration_moves_no_cut_between_pinned_clips(sample_library):
    draft = Draft(
        sample_library,
        "A rocket lifts off. A grey rabbit wakes up. The towers shine all night long.",
        narrate=True,
    )
    draft.swap(
        len(draft.edit.timeline) - 1, (sample_library.shots.end_s - sample_library.shots.start_s).idxmin()
    )
    for clip in range(len(draft.edit.timeline)):
        draft.pin(clip)
    before = played(draft.edit)
    draft.search()
    assert played(draft.edit) == before


def test_undo_and_redo_leave_typed_text_alone_and_keep_blank_lines(sample_library):
    draft = Draft(sample_library, TYPED)
    draft.remove(len(draft.edit.timeline) - 1)
    assert draft.script == TYPED.replace("A grey rabbit.", "")
    draft.undo()
    assert draft.script == TYPED
    draft.script = "Something new"
    draft.redo()
    assert (draft.script, draft.assembled, len(draft.edit.sentences)) == ("Something new", False, 2)


def test_a_draft_with_a_path_is_saved_as_it_changes_and_overwrites_no_other_work(sample_library, tmp_path):
    path, options = tmp_path / "film.otio", {"beam_size": 3, "within": sample_library.shots.kind == "picture"}
    draft = Draft(sample_library, TYPED, path=path, **options)
    draft.swap(1)
    draft.script += "Half a thought"
    assert Draft(sample_library, TYPED, path=path, **options).can_undo
    restarted = Draft(sample_library.path, path)
    assert (restarted.edit, restarted.pinned, restarted.script) == (draft.edit, {1}, draft.script)
    assert restarted.options["beam_size"] == 3 and len(restarted.options["within"]) == options["within"].sum()
    restarted.trim(0, *restarted.edit.timeline[0].shot.window(0.5))
    restarted.save(path)
    with pytest.warns(SkaldWarning, match=r"film \(2\)\.otio"):
        draft.swap(0)
    assert (sk.Edit.load(path), sk.Edit.load(draft.path)) == (restarted.edit, draft.edit)
    assert "Film" not in draft.edit.export(tmp_path / "for others.otio").read_text()


def test_an_edit_keeps_its_style(sample_library, tmp_path):
    style = sk.Style(s_w=[1, 0, 0, 0], name="looks")
    edit = sk.assemble(
        sample_library, "A street.", style=style, folder=sk.sample.footage / "street.mp4", progress=False
    )
    draft = Draft(sample_library, edit.save(tmp_path / "x.otio"))
    assert draft.options["style"] == style
    assert [bar.get_height() for bar in plot_scores(draft.edit).axes[0].containers[1]] == [0] * len(
        edit.timeline
    )


def test_no_other_script_replaces_one_that_was_written_in_the_draft(sample_library, tmp_path):
    Draft(sample_library, SCRIPT, path=tmp_path / "ours.otio").search([*SCRIPT, "Towers at night."])
    before = sk.Edit.load(tmp_path / "ours.otio")
    opened = Draft(sample_library, tmp_path / "ours.otio", path=tmp_path / "ours.otio", transition="fade")
    assert opened.edit == before
    opened.search()
    assert (
        len(Draft(sample_library, "\n".join(SCRIPT) + "\n", path=tmp_path / "ours.otio").edit.sentences) == 3
    )
    sk.assemble(sample_library, "A rabbit. A rocket. A bird.").save(tmp_path / "by hand.otio")
    for name in ["ours.otio", "by hand.otio"]:
        with pytest.warns(SkaldWarning, match="a script of its own"):
            Draft(sample_library, "A street.", path=tmp_path / name)
        assert len(sk.Edit.load(tmp_path / name).sentences) == 3


def test_a_clip_under_a_sentence_can_be_trimmed_shorter(sample_library):
    assert sk.assemble(sample_library, "[clip: meadow 10-20] A short line.").trim(0, 10, 13).duration_s == 3
