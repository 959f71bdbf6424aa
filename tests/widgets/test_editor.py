import io
from pathlib import Path

import av
import pytest

import skaldkit as sk
from skaldkit.cmve import NEWS
from skaldkit.errors import OptionError, ScriptError
from skaldkit.widgets import SideBySide, StoryboardEditor

SCRIPT = "A rocket lifts off.\nA grey rabbit.\nA game of chess."


@pytest.fixture
def editor(sample_library, tmp_path):
    return StoryboardEditor(sample_library, SCRIPT, output=tmp_path / "film.otio", shots_per_sentence=1)


def test_cards_show_each_cut_and_each_weak_match(editor):
    cards = [card.value for card in editor.clips.cards[:3]]
    assert f"cut {editor.edit.timeline[1].coherence:+.2f}" in cards[1]
    assert ["weak match" in card for card in cards] == [False, False, True]
    assert "weakest" in cards[editor.edit.weakest_cut]


def test_a_swapped_clip_stays_through_a_new_search_until_it_is_unpinned(editor):
    first = editor.edit
    editor.clips.buttons[1].click()
    editor.runners_up.buttons[2].click()
    editor.assemble.click()
    assert editor.edit.timeline[1].shot.id == first.alternatives(1)[2].id
    assert editor.pin.description == "Unpin"
    editor.pin.click()
    editor.assemble.click()
    assert editor.edit == first


def test_trimming_plays_that_part_and_selecting_trims_nothing(editor):
    for at in (2, 0, 1):
        editor.clips.buttons[at].click()
    assert editor.undo.disabled
    start_s = editor.edit.timeline[1].shot.start_s
    editor.trim.value = start_s + 0.5, start_s + 1.5
    assert editor.edit.timeline[1].duration_s == pytest.approx(1)
    with av.open(io.BytesIO(editor.screen.video)) as played:
        assert played.duration / av.time_base == pytest.approx(1, abs=0.1)
    editor.trim.value = start_s + 1, start_s + 1
    assert isinstance(editor.error, OptionError)
    assert editor.trim.value == pytest.approx((start_s + 0.5, start_s + 1.5))


def test_the_player_never_shows_an_older_edit(editor):
    editor.play.click()
    assert editor.screen.video == editor.edit.preview()
    editor.runners_up.buttons[0].click()
    assert not editor.screen.video


def test_a_bad_script_keeps_the_edit_and_undo_brings_a_script_back(editor):
    first = editor.edit
    editor.script.value = "[unclosed"
    editor.assemble.click()
    assert isinstance(editor.error, ScriptError)
    assert editor.edit is first
    editor.script.value = "A white cockatoo."
    editor.assemble.click()
    assert len(editor.edit.timeline) == 1
    editor.undo.click()
    assert (editor.edit, editor.script.value) == (first, SCRIPT)


def test_a_long_edit_has_pages(sample_library):
    editor = StoryboardEditor(sample_library, SCRIPT, per_page=2, shots_per_sentence=1)
    editor.pager.next.click()
    editor.pin.click()
    assert editor.draft.pinned == {2}
    assert ["chess" in card.value for card in editor.clips.cards] == [True, False]


def test_export_asks_before_it_replaces_a_file(editor, tmp_path):
    (tmp_path / "film.otio").write_text("precious")
    editor.export.click(), editor.export.click()
    editor.output.value = str(tmp_path / "other.otio")
    editor.export.click()
    editor.output.value = str(tmp_path / "film.otio")
    editor.export.click()
    assert (tmp_path / "film.otio").read_text() == "precious"
    editor.exporter.replace.click()
    assert sk.Edit.load(tmp_path / "film.otio").clips["shot_id"].equals(editor.edit.clips["shot_id"])
    editor.output.value = str(tmp_path / "film.mp4")
    editor.export.click()
    with av.open(tmp_path / "film.mp4") as video:
        assert video.duration / av.time_base == pytest.approx(editor.edit.duration_s, abs=0.1)


def test_sliders_change_the_style_and_follow_undo(sample_library):
    options = {"method": "cmve", "folder": sk.sample.footage / "street.mp4"}
    editor = StoryboardEditor(sample_library, "A bicycle stands in a street in town.", **options)
    before, pace = editor.edit, editor.sliders.controls["shot length (s)"]
    pace.value = 1
    assert len(editor.edit.timeline) > len(before.timeline)
    editor.sliders.controls["bounded"].value = 0.9
    assert editor.draft.options["style"].s_w == (0.22, 0.9, 0.28, 0.19)
    editor.undo.click()
    editor.undo.click()
    assert (editor.edit, pace.value, editor.sliders.controls["bounded"].value) == (
        before,
        NEWS.shot_length_s,
        0.31,
    )


def test_side_by_side_scores_both_edits_and_plays_each_on_its_side(sample_library, editor):
    poorest = int(editor.edit.runners_up(1)["similarity"].argmin())
    edits = {"<i>first</i>": editor.edit, "swapped": editor.edit.swap(1, poorest)}
    both = SideBySide(sample_library, edits)
    rescored = sk.rescore(edits["swapped"], sample_library).clips
    assert both.scores.loc["swapped", "weakest cut"] == pytest.approx(rescored["coherence"].min())
    assert both.scores["weak matches"].tolist() == [1, 2]  # no other shot shows the rabbit
    assert both.still().count("outline") == 2
    assert "<i>" not in both.still()
    both.play_both.click()
    assert [screen.video for screen in both.screens.values()] == [edit.preview() for edit in edits.values()]
    with pytest.raises(OptionError, match="two edits by name"):
        SideBySide(sample_library, [editor.edit, editor.edit])


def test_it_opens_an_edit_however_that_is_given_and_plays_sound_that_vs_code_can(sample_library, tmp_path):
    edit = sk.assemble(sample_library, f"[title: Hi]\n{SCRIPT}", narrate=True)
    path = edit.save(tmp_path / "film.otio")
    for editor in [
        StoryboardEditor(sample_library, edit),
        StoryboardEditor(sample_library, edit=edit),
        StoryboardEditor(sample_library, path),
    ]:
        assert (editor.edit, editor.script.value) == (edit, f"[title: Hi]\n{SCRIPT}")
    editor.play_clip.click()
    with av.open(io.BytesIO(editor.screen.video)) as played:
        assert played.streams.audio[0].codec_context.codec.canonical_name == "mp3"
    editor.remove.click()
    assert sk.Edit.load(path) == editor.edit != edit


def test_a_cell_that_is_changed_carries_the_work_over_and_loses_no_typing(sample_library):
    for name, text in [("one", SCRIPT), ("two", "A white cockatoo.")]:
        Path(name).mkdir()
        Path(name, "script.txt").write_text(text)
    editor = StoryboardEditor(sample_library, Path("one/script.txt"))
    editor.runners_up.buttons[1].click()
    editor.script.value, swapped = "Half a thought", editor.edit.timeline[0].shot.id
    assert len(StoryboardEditor(sample_library, Path("two/script.txt")).edit.sentences) == 1
    Path("one/script.txt").write_text(f"{SCRIPT}\nTowers at night.")
    for options in [{}, {}, {"transition": "fade"}, {}]:
        again = StoryboardEditor(sample_library, Path("one/script.txt"), **options)
        assert (again.edit.timeline[0].shot.id, len(again.edit.sentences)) == (swapped, 4)
        assert again.edit.timeline[-1].transition.kind == options.get("transition", "cut")
        assert again.script.value == "Half a thought"
        again.draft.swap(0)
        swapped = again.edit.timeline[0].shot.id


def test_an_export_for_others_is_not_saved_over_and_saving_by_hand_forks_nothing(sample_library):
    edit = sk.assemble(sample_library, SCRIPT)
    exported = edit.export("theirs.otio").read_bytes()
    StoryboardEditor(sample_library, Path("theirs.otio")).assemble.click()
    assert Path("theirs.otio").read_bytes() == exported
    editor = StoryboardEditor(sample_library, edit.save("mine.otio"))
    editor.edit.save("mine.otio")
    editor.remove.click()
    assert sk.Edit.load("mine.otio") == editor.edit
