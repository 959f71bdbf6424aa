import shutil
from itertools import pairwise, repeat

import numpy as np
import pytest
import torch
from hypothesis import given, strategies as st
from videos import card, drifting, files, library_of, read_frames, stills, write_video

import skaldkit as sk
from skaldkit import experiments
from skaldkit.editing.trim import shares
from skaldkit.errors import FileError, LibraryError, OptionError, ScriptError
from skaldkit.script import PAUSE_S, read_script

SCRIPT = [
    "A rocket lifts off.",
    "A white cockatoo looks around.",
    "Skyscrapers at night.",
    "A big grey rabbit.",
]
FILES = ["launch", "cockatoo", "towers", "rabbit"]


def assert_well_formed(edit, library):
    clips = edit.clips
    shots = library.shots.loc[clips["shot_id"]]
    assert clips["shot_id"].is_unique
    assert (clips["start_s"].to_numpy() >= shots["start_s"].to_numpy()).all()
    assert (clips["end_s"].to_numpy() <= shots["end_s"].to_numpy()).all()
    assert clips["at_s"].tolist() == pytest.approx([0, *(clips["end_s"] - clips["start_s"]).cumsum()[:-1]])


def test_each_sentence_gets_its_subject_for_the_time_it_takes_to_say(sample_library):
    edit = sk.assemble(sample_library, SCRIPT)
    assert files(edit) == FILES
    assert not edit.clips["weak_match"].any()
    expected_s = [line.speaking_time_s() for line in read_script(SCRIPT)]
    assert [sentence.duration_s for sentence in edit.sentences] == pytest.approx(expected_s, abs=PAUSE_S)
    assert_well_formed(edit, sample_library)
    assert edit == sk.assemble(sample_library, " ".join(SCRIPT))


@pytest.mark.parametrize("scale", [1e3, 1e7, 1e30])
def test_no_scale_of_scorer_overrides_the_script(sample_library, scale):
    bicycle = torch.from_numpy(sample_library.encoder.embed_texts(["a bicycle"])[0])
    edit = sk.assemble(sample_library, SCRIPT, scorer=lambda shots: scale * (shots @ bicycle).mean(dim=1))
    assert files(edit) == FILES


def test_the_scorer_changes_a_choice_on_the_default_path(sample_library):
    default = sk.load_scorer().adapted_to(sample_library.embeddings)
    script = "[a street with bicycles] " + "word " * 14
    liked, disliked = (sk.assemble(sample_library, script, scorer=s) for s in (None, lambda x: -default(x)))
    assert set(files(liked)) == set(files(disliked)) == {"street"}
    assert sk.rescore(disliked, sample_library).clips["coherence"].mean() < liked.clips["coherence"].mean()


def test_a_module_is_scored_as_in_use_and_adapts_to_a_tensor_everywhere(sample_library):
    class Mine(torch.nn.Module):
        def adapted_to(self, embeddings):
            seen.add(type(embeddings))
            return self

        def forward(self, sequences):
            seen.add(self.training)
            return sequences.sum(dim=(1, 2))

    seen, scorer = set(), Mine()
    sk.assemble(sample_library, SCRIPT, scorer=scorer)
    experiments.evaluate(
        experiments.make_tasks(experiments.simulated(12, 20), "own", 2), scorer, baselines=False
    )
    assert seen == {torch.Tensor, False} and scorer.training


def test_a_length_is_met_or_refused(sample_library):
    assert sk.assemble(sample_library, SCRIPT, length_s=17, shots_per_sentence=1).duration_s == pytest.approx(
        17
    )
    with pytest.raises(OptionError, match="less than the length of 60 s"):
        sk.assemble(sample_library, sk.sample.script, length_s=60, shots_per_sentence=1)


def test_a_trim_under_narration_is_kept_and_the_speech_stays_in_place(sample_library):
    edit = sk.assemble(sample_library, ["A rocket lifts off from the pad.", SCRIPT[1]], narrate=True)
    start_s, spoken_s = edit.timeline[0].shot.start_s, edit.sentences[0].duration_s
    trimmed = edit.trim(0, start_s, start_s + 0.5)
    assert trimmed.timeline[0].end_s == start_s + 0.5
    assert trimmed.timeline[1].at_s == pytest.approx(spoken_s)
    with pytest.raises(OptionError, match="Trim them shorter"):
        edit.trim(0, start_s, start_s + spoken_s + 0.3)
    two = sk.assemble(
        sample_library, "Skyscrapers keep their lights on at night.", narrate=True, shots_per_sentence=2
    )
    first, second = two.trim(1, two.timeline[1].start_s, two.timeline[1].start_s + 0.5).timeline
    assert (first.duration_s, second.duration_s) == pytest.approx((two.duration_s - 0.5, 0.5))


def test_a_swap_leaves_no_stale_verdict(sample_library):
    edit = sk.assemble(sample_library, SCRIPT)
    swapped = edit.swap(3, int(edit.runners_up(3)["similarity"].argmin()))
    assert swapped.sentences[3].weak_match and swapped.weakest_cut is None
    assert not swapped.swap(3, edit.clips["shot_id"][3]).sentences[3].weak_match


def test_a_missing_file_that_would_show_a_sentence_is_named(tmp_path):
    library = library_of(tmp_path, rocket=drifting("rocket", 30), bird=drifting("cockatoo", 30))
    (tmp_path / "rocket.mp4").unlink()
    with pytest.warns(sk.SkaldWarning, match=r"rocket\.mp4"):
        edit = sk.assemble(library, "A rocket lifts off.")
    assert "rocket.mp4 would show this" in edit.as_text()
    assert "nothing in the footage" in sk.assemble(library, "A chef slices sushi.").as_text()
    with pytest.raises(LibraryError, match=r"needs 2.*rocket\.mp4"):
        sk.assemble(library, "A rocket. A bird.")


def test_an_option_that_cannot_act_says_so(sample_library):
    with pytest.warns(sk.SkaldWarning, match="backbone has no effect without a style"):
        sk.assemble(sample_library, SCRIPT[0], backbone="alexnet")


def test_limits_on_clips_and_length_hold(sample_library):
    with pytest.raises(OptionError, match="limit of 200 clips"):
        sk.assemble(sample_library, SCRIPT[0], length_s=2400, allow_repeats=True)
    meadow = sk.sample.footage / "meadow.mp4"
    for cuts in (repeat((meadow, 0, 1)), [(meadow, 0, 25)] * 3600):
        with pytest.raises(OptionError, match="10,000 clips or 24 hours"):
            sk.Edit.from_cuts(cuts)


def test_a_script_that_is_searched_in_stretches_uses_no_shot_twice(sample_library, monkeypatch):
    monkeypatch.setattr("skaldkit.editing.search._CLIPS_AT_ONCE", 2)
    edit = sk.assemble(sample_library, SCRIPT, shots_per_sentence=3)
    assert files(edit)[::3] == FILES
    assert_well_formed(edit, sample_library)


def test_coherence_chooses_among_the_shots_that_suit(sample_library):
    script = ["A rocket lifts off.", "A cockatoo."]
    options = sample_library.search("A cockatoo.", k=2)
    assert options["similarity"].diff().abs().max() < 0.03
    for shot in options.index:
        liked = torch.from_numpy(sample_library.embeddings[sample_library.shots.index.get_loc(shot)])
        edit = sk.assemble(
            sample_library,
            script,
            candidates=[sample_library.search(script[0], k=1), options],
            scorer=lambda shots, liked=liked: 1000 * shots[:, -1] @ liked,
        )
        assert edit.clips["shot_id"].iloc[-1] == shot


def test_a_long_sentence_gets_several_shots(sample_library):
    edit = sk.assemble(sample_library, "[a street with bicycles] " + "word " * 20)
    assert len(edit.timeline) >= 3
    assert set(files(edit)) == {"street"}
    assert edit.duration_s == pytest.approx(8.4, abs=PAUSE_S)
    assert_well_formed(edit, sample_library)


def test_a_query_chooses_the_picture_and_is_not_part_of_the_text(sample_library):
    edit = sk.assemble(sample_library, "[a rocket launch] Prices rose.")
    assert (files(edit), edit.clips["text"].item()) == (["launch"], "Prices rose.")


def test_a_sentence_that_nothing_shows_is_flagged_and_takes_no_shot_from_another(sample_library):
    edit = sk.assemble(sample_library, ["A chef slices <b>sushi</b>.", "A big grey rabbit."])
    assert edit.clips.groupby("sentence")["weak_match"].all().tolist() == [True, False]
    assert files(edit)[-1] == "rabbit"
    assert edit.as_text().count("weak match") == edit._repr_html_().count("weak match") == 1
    assert "&lt;b&gt;sushi" in edit._repr_html_()


def test_black_frames_and_title_cards_stay_out_unless_asked_for(tmp_path):
    black = np.zeros((180, 320, 3), np.uint8)
    library = library_of(
        tmp_path, title=[card("A rocket launch")] * 30, black=[black] * 30, sky=drifting("rocket", 30)
    )
    assert files(sk.assemble(library, "A rocket launch.")) == ["sky"]
    assert files(sk.assemble(library, "[a title card with text] Hello. [a black screen] Bye.")) == [
        "title",
        "black",
    ]
    with pytest.raises(
        LibraryError, match=r"holds 1 usable shots \(3 s\), but this script needs 2.*allow_repeats"
    ):
        sk.assemble(library, "A rocket launch. The night is dark.")
    assert files(sk.assemble(library, "A rocket. A rocket.", allow_repeats=True)) == ["sky", "sky"]


def test_no_cut_jumps_between_near_identical_pictures(tmp_path):
    rocket = drifting("rocket", 60)
    library = library_of(tmp_path, a=rocket[:30], b=rocket[30:], other=drifting("towers", 30))
    assert library.embeddings[0] @ library.embeddings[1] > 0.95
    edit = sk.assemble(library, "A rocket. A rocket again.", scorer=lambda x: (x[:, 0] * x[:, -1]).sum(dim=1))
    assert "other" in files(edit)
    assert edit.clips["weak_match"].tolist() == [name == "other" for name in files(edit)]


def test_a_shot_that_only_fills_time_gets_no_more_than_is_left(tmp_path):
    library = library_of(tmp_path, rocket=drifting("rocket", 40), other=drifting("cockatoo", 60))
    edit = sk.assemble(library, "A rocket lifts off.", length_s=5.5)
    assert dict(zip(files(edit), (clip.duration_s for clip in edit.timeline), strict=True)) == pytest.approx(
        {"rocket": 4, "other": 1.5}
    )
    assert "pseudo-label scale" in edit.as_text()


def test_two_angles_on_one_subject_are_no_jump(sample_library):
    edit = sk.assemble(sample_library, "[skyscrapers at night] " + "word " * 16)
    assert files(edit) == ["towers", "towers"]


def test_parts_of_one_take_play_on_without_a_jump(tmp_path):
    library = library_of(tmp_path, take=drifting("rocket", 240), other=drifting("towers", 60))
    edit = sk.assemble(library, "A rocket on its pad. A rocket lifts off. A rocket in flames.")
    assert set(files(edit)) == {"take"}
    assert all(before.end_s == after.start_s for before, after in pairwise(edit.timeline))
    assert edit.with_transitions("dissolve") == edit


def test_something_four_minutes_into_a_take_is_found_and_shown(tmp_path):
    """The camera pans to a rocket for four seconds, and back."""
    scene = np.concatenate([stills()["bicycle"], stills()["rocket"]], axis=1)[::2, ::2]
    lefts = np.interp(np.arange(2600) / 10, [239, 241, 245, 247], [0, 176, 176, 0]).astype(int)
    library = library_of(tmp_path, raw=[scene[:98, left : left + 176] for left in lefts])
    assert library.shots["take"].nunique() == 1
    (clip,) = sk.assemble(library, "A rocket lifts off.").timeline
    assert 240 <= clip.start_s < clip.end_s <= 246
    shown = read_frames(
        sk.assemble(library, "A rocket lifts off.").render(tmp_path / "out.mp4", progress=False)
    )
    assert np.abs(shown[len(shown) // 2] - scene[:98, 176:].astype(int)).mean() < 10


def test_a_render_replaces_no_footage_of_the_library(tmp_path):
    library = library_of(tmp_path, rocket=drifting("rocket", 30), towers=drifting("towers", 30))
    edit = sk.assemble(library, "A rocket.", folder=tmp_path / "rocket.mp4")
    with pytest.raises(FileError, match="would overwrite"):
        edit.render(tmp_path / "towers.mp4")


def test_one_caption_for_a_whole_video(sample_library):
    edit = sk.assemble(sample_library, "a city street with bicycles and cars", shots_per_sentence=4)
    assert files(edit) == ["street"] * 4
    assert (edit.clips["end_s"] - edit.clips["start_s"]).min() >= 1


def test_candidates_without_text_give_the_scorers_best_sequence(sample_library):
    shots = sample_library.shots.query("kind == 'picture' and end_s - start_s > 1").drop_duplicates("take")
    ids = shots.index.to_numpy()[:12].reshape(4, 3).T
    scorer = sk.load_scorer().adapted_to(sample_library.embeddings)
    embeddings = sample_library.embeddings[sample_library.shots.index.get_indexer(ids.ravel())].reshape(
        3, 4, -1
    )
    expected = ids[np.arange(3), sk.beam_search(scorer, embeddings).choices]
    edit = sk.assemble(sample_library, candidates=ids.tolist())
    assert edit.clips["shot_id"].tolist() == expected.tolist()
    assert edit.clips["end_s"].tolist() == pytest.approx(shots.loc[expected, "end_s"].tolist())


def test_two_hundred_sentences(sample_library):
    edit = sk.assemble(sample_library, SCRIPT * 50, allow_repeats=True)
    assert files(edit) == FILES * 50


def test_an_edit_can_be_confined(sample_library):
    edit = sk.assemble(sample_library, "A rocket lifts off.", folder=sk.sample.footage / "street.mp4")
    assert set(files(edit)) == {"street"}
    with pytest.raises(LibraryError, match="meets the selection"):
        sk.assemble(sample_library, "A rocket.", until="1999-01-01")


def test_a_pinned_shot_stays_and_is_not_used_again(sample_library):
    rocket = sk.assemble(sample_library, SCRIPT).clips["shot_id"][0]
    edit = sk.assemble(sample_library, SCRIPT, pins={(2, 0): rocket})
    assert edit.clips["shot_id"][2] == rocket
    assert_well_formed(edit, sample_library)


def test_a_swap_makes_a_new_edit_and_can_be_swapped_back(sample_library):
    edit = sk.assemble(sample_library, SCRIPT)
    swapped = edit.swap(1)
    assert swapped.clips["shot_id"][1] == edit.runners_up(1)["shot_id"][0]
    assert_well_formed(swapped, sample_library)
    assert swapped.clips["coherence"][1:].isna().all()
    assert sk.rescore(swapped.swap(1, edit.clips["shot_id"][1]), sample_library).clips.equals(edit.clips)
    with pytest.raises(OptionError, match="runner_up is 99"):
        edit.swap(1, 99)


def test_another_encoding_of_the_same_footage_is_not_used_as_well(tmp_path):
    for name in ("launch", "towers"):
        shutil.copy(sk.sample.footage / f"{name}.mp4", tmp_path)
    again = read_frames(tmp_path / "launch.mp4")
    write_video(tmp_path / "again.mp4", again, rate=24, options={"crf": "10"})
    library = sk.Library(tmp_path / "library")
    library.add(tmp_path, progress=False)
    edit = sk.assemble(library, "A rocket lifts off. Skyscrapers. A rocket lifts off.")
    rockets = edit.clips[edit.clips["sentence"] != 1]
    assert abs(rockets["start_s"].diff().iloc[1]) > 1


@pytest.mark.parametrize(
    ("script", "options", "error", "message"),
    [
        ("", {}, ScriptError, "empty"),
        (None, {}, OptionError, "nothing to assemble"),
        ("A dog.", {"beam_size": 10**9}, OptionError, "beam_size"),
        ("A dog.", {"shots_per_sentence": 1.5}, OptionError, "whole number"),
        ("A dog.", {"method": "magic"}, OptionError, "'skald'"),
        ("A dog.", {"shots_per_sentence": 50}, LibraryError, "needs 50"),
        ("A dog. " * 100, {}, LibraryError, "needs 100"),
        (None, {"candidates": [["nope"]]}, LibraryError, "no shot 'nope'"),
    ],
    ids=lambda value: str(value)[:24],
)
def test_bad_input_names_its_cause(sample_library, script, options, error, message):
    with pytest.raises(error, match=message):
        sk.assemble(sample_library, script, **options)


@given(st.lists(st.tuples(st.floats(0.6, 10), st.booleans()), min_size=1, max_size=8), st.floats(0.5, 60))
def test_shares_fill_the_time_that_the_shots_allow(shots, duration_s):
    lengths_s, whole = map(np.array, zip(*shots, strict=True))
    given_s = shares(lengths_s, duration_s, whole)
    assert given_s.sum() == pytest.approx(min(duration_s, lengths_s.sum()))
    assert ((given_s > 0) & (given_s <= lengths_s)).all()
