"""What is poor stays out of an edit while anything better can fill its time, and is flagged when it cannot."""

import numpy as np
import pytest
from PIL import Image, ImageDraw, ImageFilter
from videos import card, drifting, files, library_of, stills

import skaldkit as sk

ROCKET = "A rocket lifts off."


def blurred(frames):
    return np.stack([Image.fromarray(frame).filter(ImageFilter.GaussianBlur(2.5)) for frame in frames])


def dark(frames):
    return frames // 7


def shaky(frames):
    corners = np.random.default_rng(0).integers(0, 18, (len(frames), 2))
    return np.stack([stills()["rocket"][top : top + 180, left : left + 320] for top, left in corners])


def lettered(frames):
    images = [Image.fromarray(frame) for frame in frames]
    for image in images:
        text = "Directed by\nAnna Novak"
        ImageDraw.Draw(image).text((160, 130), text, anchor="mm", font_size=20, stroke_width=1, stroke_fill=0)
    return np.stack(images)


@pytest.mark.parametrize("spoil", [blurred, dark, shaky, lettered])
def test_the_clean_one_of_two_takes_is_chosen(tmp_path, spoil):
    take = drifting("rocket", 30)
    library = library_of(tmp_path, a=spoil(take), b=take[:, :, ::-1], c=drifting("towers", 30))
    assert files(sk.assemble(library, ROCKET)) == ["b"]


@pytest.mark.parametrize("spoil", [blurred, shaky])
def test_the_spoiled_ends_of_a_take_are_trimmed(tmp_path, spoil):
    take = drifting("rocket", 70)
    library = library_of(tmp_path, raw=[*spoil(take[:30]), *take[30:60], *spoil(take[60:])])
    clips = sk.assemble(library, ROCKET).clips
    assert 2.7 <= clips["start_s"].min() < clips["end_s"].max() <= 6.3


def test_the_samples_bird_is_cut_before_its_credit(sample_library):
    (clip,) = sk.assemble(sample_library, "A plump purple bird stretches on a branch.").timeline
    assert 15.7 <= clip.start_s < clip.end_s <= 20


def test_the_samples_title_is_a_card_and_no_other_shot(sample_library):
    titles = sample_library.shots.query("kind == 'title'")
    assert titles["start_s"].tolist() == pytest.approx([26.3], abs=0.5)


def test_ordinary_words_admit_no_title_card(tmp_path):
    texts = ["Visitor numbers rose.", "In other words, it worked.", "She won the title.", "Give him credit."]
    texts += ["He won the final title of the season.", "She wore a shirt with the company logo."]
    library = library_of(tmp_path, title=[card("Visitor numbers")] * 30, sky=drifting("rocket", 50))
    assert {name for text in texts for name in files(sk.assemble(library, text))} == {"sky"}


def test_a_sentence_with_no_picture_inherits_no_title_card(sample_library):
    edit = sk.assemble(
        sample_library, ["[a title card] Hello.", "But time is running out.", ROCKET], order="free"
    )
    assert sample_library.shots["kind"][edit.clips["shot_id"]].tolist()[1:] == ["picture", "picture"]


def test_time_is_borrowed_rather_than_filled_with_a_flash(tmp_path):
    library = library_of(
        tmp_path, rocket=drifting("rocket", 25), towers=drifting("towers", 60), other=drifting("rabbit", 30)
    )
    edit = sk.assemble(library, [ROCKET, "Skyscrapers shine at night."], length_s=6)
    assert files(edit) == ["rocket", "towers"]
    assert [clip.duration_s for clip in edit.timeline] == pytest.approx([2.5, 3.5])


def test_a_clip_that_only_fills_time_is_flagged_though_its_sentence_is_not(tmp_path):
    library = library_of(tmp_path, rocket=drifting("rocket", 40), other=drifting("cockatoo", 60))
    edit = sk.assemble(library, ROCKET, length_s=7)
    assert edit.clips["weak_match"].tolist() == [False, True]
    assert not edit.sentences[0].weak_match


def test_a_take_that_plays_on_has_no_cut_to_score(sample_library):
    edit = sk.assemble(sample_library, ["[a white cockatoo] " + "word " * 26, ROCKET])
    coherence = edit.clips["coherence"]
    assert len(edit.cuts) < len(edit.timeline) - 1
    assert coherence.dropna().index.tolist() == edit.cuts
    assert edit.weakest_cut in edit.cuts


def test_a_second_view_of_the_towers_scores_like_any_good_cut(sample_library):
    edit = sk.assemble(sample_library, "[skyscrapers at night] " + "word " * 16)
    assert -1 < edit.timeline[1].coherence < 4
