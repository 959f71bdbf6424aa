"""A whole film from a script. The interview is real pictures under a synthetic voice."""

import shutil
from contextlib import nullcontext
from xml.etree import ElementTree

import numpy as np
import opentimelineio as otio
import pytest
from PIL import Image
from pillow_heif import register_heif_opener
from sounds import RATE, read_samples, tone, write_film
from videos import drifting, read_frames, stills

import skaldkit as sk
from skaldkit.cli import main
from skaldkit.errors import ScriptError, SkaldWarning
from skaldkit.export.subtitles import cues as subtitle_cues
from skaldkit.footage import transcripts
from skaldkit.media.sound import read_sound
from skaldkit.speech import transcribing, whisper
from skaldkit.speech.phrases import says
from skaldkit.speech.piper import speak
from skaldkit.widgets import ShotBrowser

SAID = [
    "Good morning from the harbour.",
    "We never expected so many people to come here today.",
    "The boats leave at noon.",
]
QUOTE = "[quote: we never expected so many people to come here today]"


@pytest.fixture(scope="module")
def interview(tmp_path_factory):
    """A library, and when the second sentence sounds in it."""
    folder = tmp_path_factory.mktemp("interview")
    wav, times_s = speak(SAID)
    samples = np.concatenate([piece[:, 0] for _, piece in read_sound(wav)])
    loud_s = np.flatnonzero(np.abs(samples) > 0.02) / RATE
    own_s = loud_s[(times_s[1] < loud_s) & (loud_s < times_s[2])]
    frames = [*drifting("cockatoo", 35), *drifting("rabbit", round(10 * times_s[-1]) - 35)]
    write_film(folder / "interview.mp4", frames, samples / 10, rate=10)
    write_film(
        folder / "launch.mp4",
        drifting("rocket", 60),
        tone(300, 6) * np.repeat([1, 0.3, 0], 2 * RATE).astype("f"),
        rate=10,
    )
    write_film(folder / "towers.mp4", drifting("towers", 60), rate=10)
    exif = Image.Exif()
    exif[274], exif.get_ifd(0x8769)[36867] = 6, "2026:03:01 10:00:00"
    Image.fromarray(stills()["bicycle"]).rotate(90, expand=True).save(folder / "Bike.JPG", exif=exif)
    library = sk.Library(folder / "news.library")
    library.add(folder, photos=True, progress=False)
    assert [path.name for path in library.transcribe(progress=False)] == ["interview.mp4"], (
        "a tone has no words"
    )
    return library, (own_s[0], own_s[-1])


def assemble(interview, script, **options):
    return sk.assemble(interview[0], script, progress=False, **options)


def level_db(samples, sentence):
    own = samples[round(sentence.at_s * RATE) : round((sentence.at_s + sentence.duration_s) * RATE)]
    return 20 * np.log10(
        np.quantile(own[: len(own) // 4800 * 4800].reshape(-1, 4800).std(axis=1), 0.8) + 1e-9
    )


def test_speech_is_found_by_near_wording_in_python_the_shell_and_the_browser(interview, capsys):
    library, (start_s, end_s) = interview
    best = library.search_speech("never expect so many peoples", k=2).iloc[0]
    assert best.path.endswith("interview.mp4") and "never expected so many people" in best.text
    assert start_s - 0.3 < best.start_s < best.end_s < end_s
    assert library.search_speech("quantum chromodynamics").empty
    assert main(["search", str(library.path), "--speech", "boats leave"]) == 0
    assert "interview.mp4  boats leave" in capsys.readouterr().out
    browser = ShotBrowser(library, "the boats leave at noon")
    browser.tiles.buttons[0].click()
    assert "boats leave" in browser.tiles.cards[0].value and b"mp4a" in browser.screen.video


def test_a_quote_plays_whole_across_a_cut_as_loud_as_the_narrator_and_subtitled(interview, tmp_path):
    edit = assemble(
        interview, f"A rocket lifts off.\n[name: Jo] {QUOTE}\n[pause: 1]\nTowers at night.", narrate=True
    )
    [clip] = [clip for clip in edit.timeline if clip.sentence == 1]
    assert 0 <= interview[1][0] - clip.start_s <= 0.25 and 0 <= clip.end_s - interview[1][1] <= 0.25
    assert clip.start_s < 3.5 < clip.end_s
    assert [sound.at_s for sound in edit.sounds] == pytest.approx([0, edit.sentences[3].at_s])
    samples = read_samples(
        edit.with_transitions("dissolve").render(
            tmp_path / "x.mp4", subtitles=True, size=(160, 90), source_sound=False, progress=False
        )
    )
    narrator, quote, pause, _ = (level_db(samples, sentence) for sentence in edit.sentences)
    assert quote == pytest.approx(narrator, abs=2.5) and pause < -60
    assert "we never expected so many people to come here today" in " ".join(
        (tmp_path / "x.srt").read_text().split()
    )
    assert sk.Edit.load(edit.save(tmp_path / "x.otio")) == edit


def test_a_quote_fits_between_the_sentences_of_a_recording(interview, tmp_path):
    (tmp_path / "me.wav").write_bytes(speak(["A rocket lifts off.", "The towers shine at night."])[0])
    edit = assemble(
        interview, f"A rocket lifts off. {QUOTE} The towers shine at night.", voice_over=tmp_path / "me.wav"
    )
    first, second = edit.sounds
    assert second.at_s - first.end_s == pytest.approx(edit.sentences[1].duration_s)
    clip = next(clip for clip in edit.timeline if clip.sentence == 1)
    shorter = edit.trim(edit.timeline.index(clip), clip.start_s, clip.end_s - 1)
    assert shorter.sounds[1].at_s == pytest.approx(second.at_s - 1)


def test_words_that_nobody_said_are_refused_and_none_are_put_in_a_mouth(interview):
    with pytest.raises(ScriptError, match=r"Line 2 .* Nobody .* nearest words are .*boats"):
        assemble(interview, "A rocket.\n[quote: the boats were all sunk]")
    with pytest.warns(SkaldWarning, match="plays and is subtitled"):
        edit = assemble(interview, "[quote: we expected so many people to come here today]")
    assert "never" in edit.sentences[0].text


def test_nobody_else_talks_under_the_narrator(interview):
    edit = assemble(interview, "A white cockatoo. A rocket lifts off.", narrate=True, shots_per_sentence=1)
    assert [edit.voices(clip) for clip in edit.timeline] == [None, "background"]
    assert edit.timeline[0].shot.source.info.has_sound


def test_clips_pauses_and_cards_last_exactly(interview):
    script = "[title: Hi]\n[clip: LAUNCH 0:01-0:02.5]\n[pause: 2]\n[clip: towers.mp4 1-5] Look.\nA rabbit."
    edit = assemble(interview, script, length_s=13)
    assert edit.duration_s == pytest.approx(13)
    spans_s = [(clip.start_s, clip.end_s) for clip in edit.timeline[1:4]]
    assert spans_s == [(1, 2.5), (2.5, 4.5), (1, 5)]
    assert [edit.voices(clip) for clip in edit.timeline[:3]] == [None, "main", None]
    assert edit.trim(1, 0.5, 1).timeline[2].start_s == 1, "a pause goes on from the clip as it now is"
    for typed, message in [
        ("lunch.mp4 1-2", "nearest name is launch.mp4"),
        ("launch.mp4 5-9", "ends at 0:06"),
    ]:
        with pytest.raises(ScriptError, match=message):
            assemble(interview, f"[clip: {typed}]")


def test_a_photo_is_upright_dated_found_and_moves_for_as_long_as_needed(interview, tmp_path):
    library = interview[0]
    shot = library.search("a bicycle against a wall", k=1).iloc[0]
    assert shot.path.endswith("Bike.JPG") and str(shot.recorded) == "2026-03-01 10:00:00"
    edit = assemble(interview, "A bicycle against a wall.", length_s=12, shots_per_sentence=1)
    assert (edit.duration_s, edit.timeline[0].hold_s) == (12, 0)
    frames = np.array(
        read_frames(edit.render(tmp_path / "x.mp4", size=(352, 198), fps=2, progress=False)), float
    )
    assert np.abs(frames[0] - stills()["bicycle"]).mean() < 6
    steps = np.abs(np.diff(frames, axis=0)).mean(axis=(1, 2, 3))
    assert 0.3 < steps.min() < steps.max() < 8


@pytest.mark.parametrize("name", ["a.png", "a.heic"])
def test_photos_in_a_folder_have_to_be_asked_for(tmp_path, name):
    register_heif_opener()
    Image.fromarray(stills()["rabbit"]).save(tmp_path / name)
    (tmp_path / "broken.jpg").write_bytes(b"no photo")
    library = sk.Library(tmp_path / "x.library")
    assert "2 photos passed over" in repr(library.add(tmp_path, progress=False))
    report = library.add([tmp_path / name, tmp_path / "broken.jpg"], progress=False)
    assert (report.added, list(report.skipped)) == ([tmp_path / name], [tmp_path / "broken.jpg"])


def test_timelines_hold_what_they_can_and_name_the_rest(interview, tmp_path):
    edit = assemble(interview, f"[title: A <b> & c]\n[name: Jo] {QUOTE}\n[clip: bike.jpg] Look.")
    root = ElementTree.parse(edit.export(tmp_path / "x.xml", fps=25))
    assert [own.findtext("value") for own in root.findall(".//parameter[parameterid='str']")] == [
        "A <b> & c",
        "Jo",
    ]
    assert len(root.findall(".//keyframe")) == 2
    for suffix in (".otio", ".edl", ".xml"):
        with pytest.warns(SkaldWarning) if suffix != ".xml" else nullcontext([]) as caught:
            path = edit.export(tmp_path / f"x{suffix}", fps=25)
        assert len(caught) == 2 * (suffix != ".xml")
        timeline = otio.adapters.read_from_file(str(path), **({"rate": 25} if suffix == ".edl" else {}))
        assert timeline.duration().to_seconds() == pytest.approx(edit.duration_s, abs=0.03)
        assert "Jo" in path.read_text() and len(timeline.audio_tracks()) == 1


def test_transcribing_resumes_and_subtitles_take_its_place(interview, tmp_path, monkeypatch):
    path = shutil.copy(interview[0].path.parent / "interview.mp4", tmp_path)
    library, calls, words_in = sk.Library(tmp_path / "x.library"), [], transcribing.words_in
    library.add(path, progress=False)
    (tmp_path / "Interview.fr.srt").write_text("1\n00:00:01,000 --> 00:00:03,000\nOn ne s'y attendait pas.\n")
    with monkeypatch.context() as patch:
        patch.setattr(transcripts, "transcribe", None)
        clip = sk.assemble(library, "[quote: on ne s’y attendait pas]").timeline[0]
    assert (clip.start_s, clip.end_s) == pytest.approx((1, 3), abs=0.15)
    (tmp_path / "Interview.fr.srt").unlink()

    def interrupted(sounds):
        calls.append(len(sounds[0]))
        if len(calls) == 2:
            raise KeyboardInterrupt
        return words_in(sounds)

    monkeypatch.setattr(transcribing, "words_in", interrupted)
    monkeypatch.setattr(transcribing, "WINDOW_S", 5.5)
    monkeypatch.setattr(transcribing, "AT_ONCE", 1)
    with pytest.raises(KeyboardInterrupt):
        library.transcribe(progress=False)
    assert len(library.search_speech("the boats leave at noon", progress=False)) == 1
    assert len(library.search_speech("good morning from the harbour")) == 1
    assert len(calls) > 2 and calls.count(calls[0]) == 1


def test_subtitles_beside_a_video_give_a_quote_its_words_and_their_times(tmp_path):
    library = sk.Library(tmp_path / "x.library")
    library.add(write_film(tmp_path / "talk.mp4", drifting("rabbit", 120), rate=10), progress=False)
    first, second = (
        "Three million people came to the harbour on the night of the vote.",
        "Nobody had expected any of them to stay.",
    )
    cues = f"1\n00:00:01,000 --> 00:00:03,000\nJANE: {first} [Music]\n\n2\n00:00:09,000 --> 00:00:11,000\n{second}\n"
    (tmp_path / "talk.en.srt").write_text(cues)
    (tmp_path / "talk.de.srt").write_text("1\n00:00:01,000 --> 00:00:03,000\nEs kamen viele.\n")
    (tmp_path / "talk.SRT").write_text("1\n00:00:00,000 --> 00:00:00,033\nSrtCnt : 1, DiffTime : 33ms\n")
    assert [len(library.search_speech(text)) for text in ("es kamen viele", "music", "SrtCnt DiffTime")] == [
        1,
        0,
        0,
    ]
    with pytest.warns(SkaldWarning, match="million"):
        edit = sk.assemble(library, f"[quote: {first.replace('million', 'billion')} {second}]")
    shown = [(cue.start_ms / 1000, " ".join(cue.text.split())) for cue in subtitle_cues(edit, 25)]
    assert shown == [(0, first), (pytest.approx(8.14, abs=0.1), second)]
    assert len(subtitle_cues(edit.trim(0, 1, 3), 25)) == 1
    assert len(sk.assemble(library, "[clip: talk.mp4] Hello there.\nA rabbit.").sentences) == 2


def test_a_hum_over_music_is_no_speech():
    assert not any(
        words for _, words in transcribing.transcribe(sk.sample.footage / "rabbit.mp4", 0, 5.28, 0)
    )


@pytest.mark.parametrize(
    ("typed", "heard", "same"),
    [
        ("Creative Commons", "creative comments", True),
        ("15 came", "fifty came", False),
        ("in 2019", "in 2018", False),
        ("9 died", "5 died", False),
        ("it is legal", "it is illegal", False),
        ("we can go", "we can't go", False),
    ],
)
def test_only_a_mishearing_is_subtitled_as_typed(typed, heard, same):
    assert says(typed, heard) == same


@pytest.mark.parametrize(
    ("script", "options"),
    [
        (f"[title: {'A long title ' * 9}]\n[title: Part one]\nA rabbit.", {"narrate": True, "length_s": 4}),
        ("[clip: launch.mp4] A rocket.\nA bicycle.", {"length_s": 30}),
    ],
)
def test_a_length_holds_with_directions(interview, script, options):
    edit = assemble(interview, script, **options)
    assert (
        edit.duration_s == pytest.approx(options["length_s"])
        and min(c.duration_s for c in edit.timeline) >= 0.2
    )


def test_a_pause_plays_on_into_the_next_part_of_a_take(sample_library):
    part = sample_library.select(folder=sk.sample.footage / "cockatoo.mp4").iloc[0]
    edit = sk.assemble(sample_library, f"[clip: cockatoo {part.end_s - 1}-{part.end_s}] [pause: 2]")
    assert (edit.timeline[1].end_s, edit.timeline[1].hold_s) == pytest.approx((part.end_s + 2, 0))


def test_windows_heard_together_get_their_own_words_from_one_encoding(interview, monkeypatch):
    path = interview[0].path.parent / "interview.mp4"
    sounds = [whisper.read_mono(path, 0, 5), whisper.read_mono(path, 5, 14)]
    alone, encoded = [whisper.words_in([own])[0] for own in sounds], []
    forward = (layer := type(whisper._recogniser().model.get_encoder().layers[0])).forward
    monkeypatch.setattr(
        layer,
        "forward",
        lambda own, *given, **named: encoded.append(id(own)) or forward(own, *given, **named),
    )
    for ours, expected in zip(whisper.words_in(sounds), alone, strict=True):
        assert [word.text for word in ours] == [word.text for word in expected] != []
        assert [word.start_s for word in ours] == pytest.approx([word.start_s for word in expected], abs=0.15)
    assert len(encoded) == len(set(encoded)) > 0
