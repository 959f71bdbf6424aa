from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, strategies as st
from sounds import write_wav

from skaldkit.editing.timing import lay_speech, time_script
from skaldkit.errors import ModelError, OptionError, ScriptError, SkaldWarning
from skaldkit.media.sound import read_sound
from skaldkit.script import Line, read_script
from skaldkit.speech.alignment import sentence_starts
from skaldkit.speech.piper import LEAD_S, speak, voice_available
from skaldkit.speech.whisper import Word
from skaldkit.timeline.parts import Sound

SPOKEN = [
    "Dr. Lee moved to the U.S. in 1999.",
    "A rabbit wakes up in the meadow.",
    "Then the rocket lifts off.",
]


@pytest.fixture(scope="module", autouse=True)
def smallest_listener():
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("SKALDKIT_WHISPER", "openai/whisper-tiny")
        yield


@pytest.fixture(scope="module")
def recording(tmp_path_factory):
    """SPOKEN with uneven pauses over a hiss, and when each sentence starts and ends."""
    parts, spans_s = [], []
    for text, pause_s in zip(SPOKEN, (1.5, 0.25, 2.0), strict=True):
        samples = np.concatenate([s[:, 0] for _, s in read_sound(speak([text])[0])])
        loud = np.flatnonzero(np.abs(samples) > 0.02)
        parts += [np.zeros(round(48_000 * pause_s)), samples[loud[0] : loud[-1]]]
        end_s = sum(map(len, parts)) / 48_000
        spans_s.append((end_s - len(parts[-1]) / 48_000, end_s))
    samples = np.concatenate([*parts, np.zeros(24_000)])
    samples += np.random.default_rng(0).normal(0, 0.002, len(samples))
    return write_wav(tmp_path_factory.mktemp("voice") / "take.wav", samples), spans_s


def test_a_target_length_scales_every_sentence():
    lines = read_script(["one two three four five six seven eight nine", "[a query]"])
    assert time_script(lines).durations_s == pytest.approx((4, 3))
    assert time_script(lines, length_s=14).durations_s == pytest.approx((8, 6))
    with pytest.raises(OptionError, match=r"at least 0\.5 s"):
        time_script(lines, length_s=0.3)


@given(st.lists(st.none() | st.floats(0.3, 9), min_size=1, max_size=20), st.none() | st.floats(0.01, 60))
def test_speech_starts_with_its_sentence_and_ends_within_it(said_s, spare_s):
    lines = [Line("" if seconds is None else "Said.", "query") for seconds in said_s]
    speech = [Sound("narration", Path(), "", 5, 5 + seconds, 0) for seconds in said_s if seconds]
    length_s = spare_s and spare_s + sum(seconds or 0.2 for seconds in said_s)
    timing = lay_speech(lines, speech, length_s)
    starts_s = np.cumsum([0, *timing.durations_s])
    assert starts_s[-1] == pytest.approx(length_s or sum(seconds or 3 for seconds in said_s))
    assert [sound.at_s for sound in timing.sounds] == pytest.approx(
        starts_s[:-1][[s is not None for s in said_s]]
    )
    assert all(has >= (needs or 0.2) - 1e-9 for has, needs in zip(timing.durations_s, said_s, strict=True))


def test_narration_sets_the_timing_and_is_the_same_every_time(tmp_path, monkeypatch):
    lines = read_script([SPOKEN[0], "[a pause]", SPOKEN[2]])
    timing = time_script(lines, narrate=True)
    first, second = timing.sounds
    assert voice_available()
    assert timing.durations_s == (first.end_s, 3, second.end_s - second.start_s)
    assert second.at_s == first.end_s + 3
    samples = np.concatenate([s[:, 0] for _, s in read_sound(first.wav, 0, first.end_s)])
    loud_s = np.flatnonzero(np.abs(samples) > 0.01) / 48_000
    assert LEAD_S <= loud_s[0] < LEAD_S + 0.15
    assert np.diff(loud_s).max() < 0.25, "the voice stops at an abbreviation"
    assert time_script(lines, narrate=True, words_per_minute=200).durations_s[0] < 0.9 * first.end_s
    with pytest.raises(OptionError, match="The speech takes"):
        time_script(lines, narrate=True, length_s=2)
    monkeypatch.setenv("SKALDKIT_CACHE", str(tmp_path))  # so that it is spoken anew
    assert time_script(lines, narrate=True) == timing


def test_each_sentence_of_a_recording_is_found(recording):
    path, spans_s = recording
    lines = read_script([SPOKEN[0].replace("1999", "nineteen ninety-nine"), "[a pause]", *SPOKEN[1:]])
    timing = time_script(lines, voice_over=path)
    for sound, (start_s, end_s) in zip(timing.sounds, spans_s, strict=True):
        assert sound.start_s < start_s < end_s < sound.end_s
    assert timing.sounds[2].start_s == pytest.approx(spans_s[2][0] - LEAD_S, abs=0.1)
    assert timing.sounds[1].at_s == timing.sounds[0].end_s + 3


@pytest.mark.parametrize(
    ("script", "named"),
    [
        ([SPOKEN[0], "A parrot sits in the kitchen.", SPOKEN[2]], "A parrot sits"),
        ([*SPOKEN[:2], "Nobody expected rain that day.", SPOKEN[2]], "Nobody expected"),
        (SPOKEN[:2], "A rabbit wakes.*rocket"),
    ],
    ids=["changed", "not recorded", "not in the script"],
)
def test_a_recording_that_differs_from_the_script_names_the_sentence(recording, script, named):
    with pytest.raises(ScriptError, match=f"at the sentence '{named}"):
        time_script(read_script(script), voice_over=recording[0])


def test_a_silent_recording_has_nothing(tmp_path):
    with pytest.raises(ScriptError, match="has nothing"):
        time_script(read_script(SPOKEN), voice_over=write_wav(tmp_path / "mute.wav", np.zeros(48_000)))


def test_misheard_words_at_a_boundary_stay_with_their_sentence():
    heard = ["We", "met", "in", "2020.", "Zoey.", "It", "rained.", "It", "rained.", "40", "people", "came."]
    script = ["We met in twenty twenty.", "Zoë!", "It rained.", "It rained.", "Forty people came."]
    assert sentence_starts(script, [Word(word, 0, 0) for word in heard]) == [0, 4, 5, 7, 9]
    for heard in ("Was it cold? Faye, on the day", "Was it cold Faye. On the day"):
        words = [Word(word, 0, 0) for word in heard.split()]
        assert sentence_starts(["Was it cold?", "Very.", "On the day."], words) == [0, 3, 4]


def test_a_short_sentence_that_may_be_misheard_is_only_a_warning(recording):
    script = [*SPOKEN[:2], "Then the rocket", "Quux!"]
    with pytest.warns(SkaldWarning, match="at the sentence 'Quux!'"):
        assert len(time_script(read_script(script), voice_over=recording[0]).sounds) == 4


@pytest.mark.parametrize(
    ("script", "options", "error", "message"),
    [
        ("Hello.", {"narrate": True, "voice_over": "a.wav"}, OptionError, "one voice"),
        ("[a dog]", {"narrate": True}, OptionError, "nothing to speak"),
        ("Hello.", {"narrate": True, "voice": "Alice"}, ModelError, "en_US-ljspeech-medium"),
        ("Hello.", {"length_s": float("nan")}, OptionError, "length_s"),
    ],
)
def test_bad_timing_options_are_named(script, options, error, message):
    with pytest.raises(error, match=message):
        time_script(read_script(script), **options)
