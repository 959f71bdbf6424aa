import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import torch
from hypothesis import given, strategies as st

import skaldkit as sk
from skaldkit.cli import main
from skaldkit.cmve import NEWS, SCORES
from skaldkit.editing.needs import Needs
from skaldkit.widgets.style_plots import plot_scores

BICYCLE = "In town, a bicycle leans against a wall."
ROCKET = "A rocket lifts off from its launch pad."
QUICK = sk.Style(shot_length_s=1)
both_methods = pytest.mark.parametrize("method", ["cmve", "skald"])


def files(edit):
    return [Path(path).stem for path in edit.clips["path"]]


@both_methods
def test_the_sample_script(examined, method):
    edit = sk.assemble(examined, sk.sample.script, method=method, style="news")
    clips = edit.clips
    opening = [files(edit)[at] for at in clips.drop_duplicates("sentence").index]
    assert opening == ["meadow", "meadow", "meadow", "rabbit", "cockatoo", "street", "launch", "towers"]
    assert clips["shot_id"].is_unique
    assert set(examined.shots.loc[clips["shot_id"], "kind"]) == {"picture"}
    assert clips["style_score"].tolist() == pytest.approx((clips[list(SCORES)] @ NEWS.s_w).tolist())
    assert clips.drop_duplicates("sentence")["perceptual"].tolist() == pytest.approx([1] * 8, abs=0.01)
    assert clips["coherence"].dropna().index.tolist() == edit.cuts


@pytest.mark.parametrize("score", SCORES[:3])
def test_clips_follow_in_the_order_of_the_weighted_scores(examined, score):
    style = sk.Style(s_w=[float(name == score) for name in SCORES], shot_length_s=1)
    edit = sk.assemble(examined, BICYCLE, method="cmve", style=style, shots_per_sentence=3)
    ranked = [*edit.clips[score], *edit.runners_up(0)[score]]
    assert len(ranked) == 8 and ranked == sorted(ranked, reverse=True) and ranked[1] > ranked[-1]
    assert [bar.get_height() for bar in plot_scores(edit, style).axes[0].containers[SCORES.index(score)]] == (
        pytest.approx(ranked[:3])
    )


def test_the_search_obeys_the_scorer_among_the_shots_that_a_style_allows(examined):
    def likeness(sequences):
        return 100 * (sequences[:, 1:] * sequences[:, :-1]).sum(dim=-1).mean(dim=-1)

    def mean_cosine(scorer):
        edit = sk.assemble(examined, [BICYCLE, ROCKET], style=QUICK, scorer=scorer)
        rows = examined.embeddings[examined.shots.index.get_indexer(edit.clips["shot_id"])]
        return (rows[1:] * rows[:-1]).sum(axis=1).mean()

    assert mean_cosine(likeness) > mean_cosine(lambda sequences: -likeness(sequences)) + 0.02


def test_metadata_is_made_once_and_only_for_the_selected_videos(sample_library, tmp_path, monkeypatch):
    library = sk.Library(shutil.copytree(sample_library.path, tmp_path / "library"))
    first = sk.assemble(library, ROCKET, method="cmve", max_videos=1)
    assert set(library.features("cmve.objects", "1")) == set(
        library.select(folder=first.clips["path"][0]).index
    )
    monkeypatch.setattr(sk.Library, "pictures", lambda *_, **__: pytest.fail("A feature was computed again."))
    assert sk.assemble(sk.Library(library.path), ROCKET, method="cmve", max_videos=1) == first


@both_methods
def test_descriptions_find_what_pictures_cannot_tell(library, method):
    texts = {"towers": "The offices of Acme, whose profits fell", "street": "Commuters in Leiden"}
    sk.describe(library, pd.DataFrame({"file": list(texts), "description": list(texts.values())}))
    edit = sk.assemble(library, "Profits at Acme fell.", method=method, style="news", max_videos=1)
    assert set(files(edit)) == {"towers"} and not edit.clips["weak_match"].any()


@both_methods
def test_pins_selections_weak_matches_and_exact_times(examined, method):
    def edit(script, **options):
        return sk.assemble(examined, script, method=method, style=QUICK, **options)

    rabbit, towers = (examined.search(query, 1).index[0] for query in ["a grey rabbit", "towers at night"])
    pinned = edit([BICYCLE, ROCKET], pins={(0, 1): rabbit, (1, 0): towers}).clips
    assert pinned["shot_id"][1] == rabbit and pinned.query("sentence == 1")["shot_id"].iloc[0] == towers
    assert pinned["shot_id"].is_unique and pinned[list(SCORES)].notna().all(axis=None)
    assert set(files(edit(ROCKET, folder=sk.sample.footage / "street.mp4"))) == {"street"}
    flagged = edit([ROCKET, "A chef slices sushi."])
    assert [sentence.weak_match for sentence in flagged.sentences] == [False, True]
    assert edit([BICYCLE, ROCKET], length_s=6.5).duration_s == pytest.approx(6.5)
    assert flagged.swap(0).clips["shot_id"][0] == flagged.runners_up(0)["shot_id"][0]


@both_methods
def test_sentences_last_as_long_as_their_narration(examined, method):
    edit = sk.assemble(examined, [BICYCLE, ROCKET], method=method, style=QUICK, narrate=True)
    spoken = [(sound.at_s, sound.end_s - sound.start_s) for sound in edit.sounds]
    shown = [(sentence.at_s, sentence.duration_s) for sentence in edit.sentences]
    assert np.array(shown) == pytest.approx(np.array(spoken))
    assert not edit.clips["hold_s"].any()


def test_another_encoding_of_a_video_is_not_used_beside_it(library, tmp_path):
    copy = sk.Edit.from_cuts([(sk.sample.footage / "rabbit.mp4", 0, 5.28)])
    width, height = (getattr(copy.timeline[0].shot.source.info, side) for side in ["width", "height"])
    library.add(copy.render(tmp_path / "rabbit.mp4", size=(width, height)), progress=False)
    edit = sk.assemble(library, ["A big grey rabbit.", "A rabbit again."], method="cmve", progress=False)
    assert files(edit).count("rabbit") == 1


def test_film_rules_and_constraints(examined):
    def edit(**options):
        return sk.assemble(examined, BICYCLE, method="cmve", style=QUICK, **options)

    assert len(edit().timeline) == 4
    assert len(edit(max_shots_per_sentence=3).timeline) == 3
    assert len(edit(max_shots_per_sentence="style").timeline) == 2
    assert edit(transition="dissolve").timeline[1].transition.kind == "dissolve"
    assert min(clip.shot.end_s - clip.shot.start_s for clip in edit(min_shot_s=4).timeline) >= 4
    assert set(files(edit(min_video_s=20))) == {"meadow"}
    with pytest.raises(sk.SkaldError, match="Lower min_shot_s and min_video_s"):
        edit(min_video_s=600)
    with pytest.raises(sk.SkaldError, match="Loosen"):
        edit(max_videos=1, shots_per_sentence=9)
    with pytest.raises(sk.SkaldError, match="need a style"):
        sk.assemble(examined, BICYCLE, max_videos=1)


def test_too_little_footage_for_a_pace_slows_the_edit_and_says_so(examined):
    with pytest.warns(sk.SkaldWarning, match="more shots than the footage offers"):
        edit = sk.assemble(examined, sk.sample.script, method="cmve", style=QUICK)
    assert edit.clips["shot_id"].is_unique and len(edit.sentences) == 8


@given(st.lists(st.floats(1, 30), min_size=1, max_size=30), st.floats(0.25, 1))
def test_rounding_evens_out_over_a_script(durations_s, pace_s):
    counts = Needs(durations_s, pace_s, exact=True, keeps_pace=True).counts
    assert np.abs(np.cumsum(counts) - np.cumsum(durations_s) / pace_s).max() <= 0.5 + 1e-9


def test_the_command_saves_an_edit_with_its_scores(examined, tmp_path):
    (tmp_path / "script.txt").write_text(BICYCLE)
    arguments = [examined.path, tmp_path / "script.txt", "--style", QUICK.save(tmp_path / "quick.json")]
    assert (
        main(["assemble", *map(str, arguments), "--method", "cmve", "-o", str(tmp_path / "edit.otio")]) == 0
    )
    columns, made = ["shot_id", *SCORES], sk.assemble(examined, BICYCLE, method="cmve", style=QUICK)
    pd.testing.assert_frame_equal(sk.Edit.load(tmp_path / "edit.otio").clips[columns], made.clips[columns])


def test_no_scale_of_scorer_overrides_the_script_in_a_style(examined):
    towers = torch.from_numpy(examined.encoder.embed_texts(["skyscrapers"])[0])
    edit = sk.assemble(
        examined, [BICYCLE, ROCKET], style="news", scorer=lambda x: 1e30 * (x @ towers).mean(dim=1)
    )
    assert set(files(edit)) == {"street", "launch"}
