import argparse

import av
import pytest
from sounds import level_db, read_samples, scripted, tone, write_film, write_wav
from videos import read_frames

from skaldkit.cli import main, output


@pytest.fixture
def saved(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    film = write_film(tmp_path / "film.mp4", 50, tone(300, 2))
    return scripted([(film, 0, 1), (film, 1.4, 2)], ["One.", "Two."]).export("cut.otio")


def test_a_saved_edit_is_finished_from_the_command_line(saved, tmp_path, capsys):
    write_wav(tmp_path / "song.wav", tone(700, 1))
    options = (
        "--subtitles vtt --size 90x160 --fit crop --fps 50 --transition fade --music song.wav --mute-footage"
    )
    assert main(["render", "cut.otio", "-o", "out/a.mp4", *options.split()]) == 0
    assert "a.mp4 and a.vtt: 2 clips, 1.6 s" in capsys.readouterr().out
    frames, samples = read_frames("out/a.mp4"), read_samples("out/a.mp4")
    assert (len(frames), frames[0].shape, frames[50].max() < 10) == (80, (160, 90, 3), True)
    assert level_db(samples, 700) > level_db(samples, 300) + 50
    assert "00:00:01.000 --> 00:00:01.600\nTwo." in (tmp_path / "out" / "a.vtt").read_text()
    with av.open("out/a.mp4") as container:
        assert len(container.streams.subtitles) == 1


def test_a_saved_edit_becomes_another_timeline(saved, tmp_path):
    assert main(["render", "cut.otio", "-o", "a.EDL", "--subtitles"]) == 0
    assert "00:00:01:10 00:00:02:00 00:00:01:00 00:00:01:15" in (tmp_path / "a.EDL").read_text()
    assert "Two." in (tmp_path / "a.srt").read_text()


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("-o a.avi", ".otio, .edl, .xml for a timeline"),
        ("-o a.xml --subtitles burn", "no picture to burn"),
        ("-o a.edl --fps 15", "needs a rate with a timecode"),
        ("-o a.mp4 --fps fast", "must be a rate"),
        ("-o a.mp4 --transition fade --transition-s 99", "between 0 and 10"),
        ("-o a.mp4 --music typo.mp3", "given for --music"),
        ("-o a.mp4", "missing.otio is not a file"),
    ],
)
def test_bad_options_are_refused_before_the_edit_is_opened(tmp_path, monkeypatch, capsys, options, message):
    monkeypatch.chdir(tmp_path)
    assert main(["render", "missing.otio", *options.split()]) == 1
    assert message in capsys.readouterr().err


def test_only_the_timing_options_that_were_given_are_passed_on():
    output.add_timing_options(parser := argparse.ArgumentParser())
    assert output.timing_options(parser.parse_args([])) == {}
    given = output.timing_options(parser.parse_args(["--voice", "en_GB-cori-high", "--length", "30"]))
    assert given == {"voice": "en_GB-cori-high", "length_s": 30}
