from fractions import Fraction
from itertools import pairwise

import av
import numpy as np
import pytest
from hypothesis import given, strategies as st
from sounds import scripted
from videos import read_frames, write_video

from skaldkit.errors import FileError, OptionError, SkaldWarning
from skaldkit.export.phrasing import cues_of
from skaldkit.export.subtitles import Cue, cues, file_text
from skaldkit.timeline.edit import Edit
from skaldkit.timeline.parts import Sentence

TYPED = "Zoë’s “café”: 3 < 5, 100% --> & more"
LONG = "The council met on Tuesday evening and voted, after four hours of argument, to keep the old bridge."


@pytest.fixture(scope="module")
def grey(tmp_path_factory):
    return write_video(
        tmp_path_factory.mktemp("grey") / "a.mp4", [np.full((180, 320, 3), 128, np.uint8)] * 50
    )


def test_srt_and_the_track_hold_the_text_as_typed_over_its_pictures(grey, tmp_path):
    edit = scripted([(grey, 0, 1), (grey, 0, 0.4), (grey, 0, 2)], [TYPED, "", LONG])
    path = edit.render(tmp_path / "film.v2.mp4", subtitles=True, progress=False)
    assert (tmp_path / "film.v2.srt").read_text(encoding="utf-8") == (
        f"1\n00:00:00,000 --> 00:00:01,000\n{TYPED}\n\n"
        "2\n00:00:01,400 --> 00:00:02,920\nThe council met on Tuesday evening\n"
        "and voted, after four hours of argument,\n\n"
        "3\n00:00:02,920 --> 00:00:03,400\nto keep the old bridge.\n\n"
    )
    with av.open(str(path)) as container:
        packets = [
            (float(p.pts * p.time_base), bytes(p)[2:].decode())
            for p in container.demux(subtitles=0)
            if p.size
        ]
    assert b"ftab" in path.read_bytes(), "the track has no description with a font table"
    assert packets[:3] == [
        (0, TYPED),
        (1, ""),
        (1.4, "The council met on Tuesday evening\nand voted, after four hours of argument,"),
    ]
    assert packets[-1] == (2.92, "to keep the old bridge.")


def test_webvtt_escapes_what_would_be_markup(grey, tmp_path):
    scripted([(grey, 0, 1)], [TYPED]).export(tmp_path / "x.otio", subtitles="vtt")
    assert (tmp_path / "x.vtt").read_text(encoding="utf-8") == (
        "WEBVTT\n\n1\n00:00:00.000 --> 00:00:01.000\nZoë’s “café”: 3 &lt; 5, 100% --&gt; &amp; more\n\n"
    )


@pytest.mark.parametrize(
    "text", ["Type <b>bold</b> or <tag>.", "00:00:05,000 --> 00:00:06,000", r"C:\new {\an8}"]
)
def test_a_player_takes_no_text_in_an_srt_for_markup(tmp_path, text):
    (tmp_path / "x.srt").write_text(file_text([Cue(0, 1000, text)], "srt"), encoding="utf-8")
    with av.open(str(tmp_path / "x.srt")) as container:
        shown = [
            subtitle.ass.decode().split(",", 8)[-1]
            for packet in container.demux()
            for subtitle in packet.decode()
        ]
    assert [line.replace("\u2060", "") for line in shown] == [text]


@given(st.lists(st.text("aé<%->", min_size=1, max_size=14), min_size=1, max_size=60), st.floats(4, 60))
def test_cues_are_readable_and_hold_every_word_in_order(words, duration_s):
    found = cues(Edit((), (Sentence(" ".join(words), "", 2.0, duration_s),)), Fraction(30000, 1001))
    assert [word for cue in found for word in cue.text.split()] == words
    assert all(len(lines := cue.text.split("\n")) <= 2 and max(map(len, lines)) <= 42 for cue in found)
    assert all(one.end_ms == two.start_ms for one, two in pairwise(found))
    assert (found[0].start_ms, found[-1].end_ms) == pytest.approx((2000, 2000 + 1000 * duration_s), abs=18)


@pytest.mark.parametrize("aspect", ["16:9", "9:16"])
def test_burned_text_shows_while_its_sentence_does_and_fits_the_picture(grey, tmp_path, aspect):
    edit = scripted([(grey, 0, 0.2)] * 3, ["", "WWWWWW WWWWWW WWWWWW WWWWWW", ""])
    path = edit.render(tmp_path / "x.mp4", subtitles="burn", aspect=aspect, fit="crop", progress=False)
    marked = [np.abs(frame[..., 1] - 128.0) > 50 for frame in read_frames(path)]
    assert [frame.any() for frame in marked] == [False] * 5 + [True] * 5 + [False] * 5
    (height, width), (rows, columns) = marked[7].shape, np.nonzero(marked[7])
    assert rows.min() > 0.75 * height
    assert 2 < columns.min() == pytest.approx(width - columns.max(), abs=3)
    assert list(tmp_path.iterdir()) == [path]


def test_letters_that_the_font_lacks_are_named_and_not_drawn_as_boxes(grey, tmp_path):
    scripted([(grey, 0, 0.1)], ["Łódź, Αθήνα, Київ"]).render(
        tmp_path / "x.mp4", subtitles="burn", progress=False
    )
    with pytest.raises(OptionError, match="cannot draw 京 東"):
        scripted([(grey, 0, 0.1)], ["To 東京"]).render(tmp_path / "x.mp4", subtitles="burn")


def test_our_own_subtitles_are_replaced_but_a_users_are_not(grey, tmp_path):
    for text in ("First take.", "Second take."):
        scripted([(grey, 0, 0.1)], [text]).render(tmp_path / "x.mp4", subtitles=True, progress=False)
    corrected = (tmp_path / "x.srt").read_text().replace("Second", "Corrected")
    (tmp_path / "x.srt").write_text(corrected)
    with pytest.raises(FileError, match=r"x\.srt, which was edited"):
        scripted([(grey, 0, 0.1)], ["Third take."]).render(tmp_path / "x.mp4", subtitles=True)
    assert "Corrected take." in (tmp_path / "x.srt").read_text()


def test_an_edit_without_text_says_that_it_has_no_subtitles(grey, tmp_path):
    with pytest.warns(SkaldWarning, match="no spoken text"):
        Edit.from_cuts([(grey, 0, 0.1)]).render(tmp_path / "x.mp4", subtitles=True, progress=False)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        (
            "People gathered in the streets and on a bridge over the river.",
            ["People gathered\nin the streets", "and on a bridge\nover the river."],
        ),
        (
            "天亮了，一只大兔子从洞里爬出来，伸了个懒腰，望着远处的草地和小溪。",
            ["天亮了，一只大兔子从洞里爬出来，\n伸了个懒腰，望着远处的草地和小溪。"],
        ),
    ],
)
def test_lines_break_between_phrases(text, expected):
    assert cues_of(text, 24) == expected
