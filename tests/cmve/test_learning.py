import numpy as np
import pytest

import skaldkit as sk
from skaldkit.cli import main
from skaldkit.cmve.alignment import sentence_at, timed_sentences

FILMS = {
    1: [("street", 3.2), ("towers", 0), ("street", 5.6), ("launch", 4), ("street", 7.6), ("towers", 5)],
    4: [("meadow", 16), ("cockatoo", 0), ("rabbit", 0)],
}
SCRIPT = "A white cockatoo looks at the camera. A rocket lifts off from its pad and climbs into the sky."


@pytest.fixture(scope="module")
def references(tmp_path_factory):
    folder, videos = tmp_path_factory.mktemp("references"), {}
    for pace_s, shots in FILMS.items():
        cuts = [(sk.sample.footage / f"{name}.mp4", start_s, start_s + pace_s) for name, start_s in shots]
        videos[pace_s] = sk.Edit.from_cuts(cuts).render(folder / f"{pace_s}.mp4", size=(320, 180), fps=12)
    return videos


@pytest.fixture(scope="module")
def styles(references):
    return {
        pace: sk.learn_style(video, "It starts. It ends.", progress=False)
        for pace, video in references.items()
    }


@pytest.mark.parametrize("pace_s", FILMS)
@pytest.mark.parametrize(
    "options", [{"method": "cmve"}, {"method": "cmve", "length_s": 8}, {"method": "skald"}]
)
def test_an_edit_keeps_the_pace_of_its_reference(examined, styles, pace_s, options):
    assert styles[pace_s].shot_length_s == pytest.approx(pace_s, abs=0.1)
    assert styles[pace_s].clips_per_sentence == len(FILMS[pace_s]) / 2
    edit = sk.assemble(examined, SCRIPT, style=styles[pace_s], **options)
    lengths_s = edit.clips["end_s"] - edit.clips["start_s"]
    assert [lengths_s.mean(), lengths_s.median()] == pytest.approx([pace_s, pace_s], rel=0.25)


def test_two_films_give_different_weights_and_the_command_averages_them(references, styles, tmp_path):
    assert np.abs(np.subtract(styles[1].s_w, styles[4].s_w)).max() > 0.02
    (script := tmp_path / "script.txt").write_text("It starts. It ends.")
    arguments = [*references.values(), *["--script", script] * 2, "-o", tmp_path / "both.json"]
    assert main(["learn-style", *map(str, arguments), "--plot", str(tmp_path / "both.png")]) == 0
    mean = (styles[1].to_series() + styles[4].to_series()) / 2
    assert sk.Style.load(tmp_path / "both.json").to_series().tolist() == pytest.approx(
        mean.tolist(), abs=1e-3
    )
    assert (tmp_path / "both.png").read_bytes().startswith(b"\x89PNG")


def test_sentences_take_their_share_of_the_words():
    _, starts_s = timed_sentences("One two. Three four five six seven eight. Nine ten.", 2, 22)
    assert starts_s.tolist() == [2, 6, 18]
    assert sentence_at(np.array([0, 5.9, 6, 21]), starts_s).tolist() == [0, 0, 1, 2]


def test_subtitles_time_sentences_across_their_cues(tmp_path):
    path = tmp_path / "film.SRT"
    path.write_text(
        "1\n00:00:00,000 --> 00:00:01,000\n[music]\n\n"
        "2\n00:00:01,000 --> 00:00:02,000\n<i>Dr. Doe\nwalks</i>\n\n"
        "3\n00:00:08,000 --> 00:00:12,000\nhome. Rain falls hard.\n",
        "utf-16",
        newline="\r\n",
    )
    lines, starts_s = timed_sentences(path, 0, 20)
    assert [line.text for line in lines] == ["Dr. Doe walks home.", "Rain falls hard."]
    assert starts_s.tolist() == [1, 9]
    with pytest.raises(sk.SkaldError, match="begin after the video ends"):
        timed_sentences(path, 0, 0.5)
    path.write_text("Just words.")
    with pytest.raises(sk.SkaldError, match="no subtitles"):
        timed_sentences(path, 0, 20)


def test_unusable_references_are_refused(references, tmp_path):
    with pytest.raises(sk.SkaldError, match="no cut"):
        sk.learn_style(sk.sample.footage / "rabbit.mp4", "A rabbit.", progress=False)
    with pytest.raises(sk.SkaldError, match="not a file"):
        sk.learn_style(tmp_path / "absent.mp4", "A rabbit.")
    with pytest.raises(sk.SkaldError, match="2 references and 1 scripts"):
        sk.learn_style(list(references.values()), "A rabbit.")
