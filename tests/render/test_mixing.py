from dataclasses import replace
from fractions import Fraction

import av
import numpy as np
import pytest
from scipy.signal import lfilter
from sounds import RATE, beeps, in_shots, level_db, onsets_s, read_samples, tone, write_film, write_wav
from videos import number_of, read_frames

from skaldkit.errors import FileError, FootageError
from skaldkit.media.sound import read_sound
from skaldkit.timeline.edit import Edit
from skaldkit.timeline.parts import Sound


def sound_of(edit, folder, **options):
    return read_samples(edit.render(folder / "out.mp4", progress=False, **options))


def loudness_lufs(left):
    """ITU-R BS.1770 for the same steady sound in both channels, with the standard's own coefficients."""
    shelved = lfilter([1.53512486, -2.69169619, 1.19839281], [1, -1.69065929, 0.73248077], left)
    weighted = lfilter([1, -2, 1], [1, -1.99004745, 0.99007225], shelved)
    return -0.691 + 10 * np.log10(2 * np.mean(weighted**2))


def test_sound_stays_on_its_frame_through_100_cuts_at_mixed_rates(tmp_path):
    """Each source beeps at its frame 20, and one of them is silent."""
    kinds = [(Fraction(30000, 1001), 44_100), (24, 48_000), (50, 32_000), (25, None)]
    cuts = []
    for number, (rate, sound_rate) in enumerate(kinds):
        tracks = [beeps([20 / rate], 60 / rate, sound_rate)] if sound_rate else []
        path = write_film(tmp_path / f"{number}.mp4", 60, *tracks, rate=rate, sound_rate=sound_rate)
        cuts.append((path, 20 / rate - 0.08, 20 / rate + 0.137))
    edit = Edit.from_cuts(cuts * 26)
    heard_s = onsets_s(sound_of(edit, tmp_path, fps=25))
    numbers = np.array([number_of(frame) for frame in read_frames(tmp_path / "out.mp4")])
    seen_s = np.flatnonzero((numbers[1:] >= 20) & (numbers[:-1] < 20)) / 25 + 1 / 25
    assert len(numbers) == round(104 * 0.217 * 25)
    assert heard_s == pytest.approx(np.delete(seen_s, np.s_[3::4]), abs=0.002)


LATE = {"times_s": 100 + np.arange(100) / 25}
KINDS = {
    "aac.mp4": {},
    "pcm.mov": {"sound_codec": "pcm_s24le"},
    "opus.webm": {"sound_codec": "libopus", "codec": "libvpx"},
    "ac3.mts": {"sound_codec": "ac3", "container_format": "mpegts"},
    "mp2.mpg": {"sound_codec": "mp2", "codec": "mpeg2video", "options": {"bf": "2"}},
    "pcm.avi": {"sound_codec": "pcm_s16le", "codec": "mjpeg", "pix_fmt": "yuvj420p"},
    "pcm.mxf": {"sound_codec": "pcm_s16le", "codec": "mpeg2video", "options": {"bf": "2"}},
    "late.mkv": {"sound_codec": "flac", "sound_from_s": 100} | LATE,
    "late.ts": {"sound_from_s": 100} | LATE,
    "sound-first.mkv": {"sound_codec": "flac", "sound_from_s": 99.7} | LATE,
    "picture-first.mkv": {"sound_codec": "flac", "sound_from_s": 100.15} | LATE,
}


@pytest.mark.parametrize("name", KINDS)
def test_sound_is_in_sync_in_every_container_wherever_its_clock_starts(tmp_path, name):
    late_s = KINDS[name].get("sound_from_s", 100) - 100
    source = write_film(tmp_path / name, 100, beeps([0.2 - late_s, 3.2 - late_s], 4), **KINDS[name])
    samples = sound_of(Edit.from_cuts([(source, 3, 3.6), (source, 0, 0.4)]), tmp_path)
    assert onsets_s(samples) == pytest.approx([0.2, 0.8], abs=0.008)


@pytest.mark.parametrize(
    ("name", "codec"), [("a.mp3", "libmp3lame"), ("a.m4a", "aac"), ("a.ogg", "libopus"), ("a.flac", "flac")]
)
def test_a_part_of_a_sound_file_starts_on_its_sample(tmp_path, name, codec):
    with av.open(str(tmp_path / name), "w") as container:
        stream = container.add_stream(codec, rate=RATE, layout="mono")
        frame = av.AudioFrame.from_ndarray(beeps([0.5, 7.3], 9)[None], format="flt", layout="mono")
        frame.sample_rate, frame.pts = RATE, 0
        container.mux(stream.encode(frame) + stream.encode())
    for start_s, expected_s in ((0, 0.5), (7, 0.3)):
        samples = np.concatenate(
            [piece[:, 0] for _, piece in read_sound(tmp_path / name, start_s, start_s + 1)]
        )
        assert len(samples) == RATE
        assert onsets_s(samples) == pytest.approx([expected_s], abs=0.001)


def test_of_several_tracks_the_default_one_plays(tmp_path):
    def second_is_default(_, __, sounds):
        sounds[0].disposition, sounds[1].disposition = 0, av.stream.Disposition.default

    source = write_film(tmp_path / "two.mkv", 25, tone(300, 1), tone(700, 1), tag=second_is_default)
    samples = sound_of(Edit.from_cuts([(source, 0, 1)]), tmp_path)
    assert level_db(samples, 700) > level_db(samples, 300) + 50


@pytest.mark.parametrize("transition", ["cut", "dissolve", "fade"])
def test_no_cut_clicks(tmp_path, transition):
    """A low tone is cut from its crest to its trough, which would jump by twice its height."""
    hum = write_film(tmp_path / "hum.mov", 50, tone(25, 2, 0.5), sound_codec="pcm_s16le")
    edit = Edit.from_cuts([(hum, 0.01, 0.41), (hum, 1.03, 1.43)], transition=transition, transition_s=0.2)
    samples = sound_of(edit, tmp_path, loudness_lufs=None)
    assert np.abs(np.diff(samples)).max() < np.abs(samples).max() / 20


def test_a_dissolve_crosses_the_sound_too(tmp_path):
    low, high = (write_film(tmp_path / f"{hertz}.mp4", 75, tone(hertz, 3)) for hertz in (300, 700))
    edit = in_shots(Edit.from_cuts([(low, 1, 2), (high, 1, 2)], transition="dissolve"), 1)
    samples = sound_of(edit, tmp_path)
    full = level_db(samples[RATE // 4 : RATE // 2], 300)
    middle = samples[RATE - 1500 : RATE + 2500]
    assert [level_db(middle, 300), level_db(middle, 700)] == pytest.approx([full - 6] * 2, abs=1)


@pytest.mark.parametrize(("level", "target"), [(0.04, -16), (0.99, -16), (0.2, -23)])
def test_loudness_meets_its_target(tmp_path, level, target):
    source = write_film(tmp_path / "a.mp4", 50, tone(440, 2, level))
    samples = sound_of(Edit.from_cuts([(source, 0, 2)]), tmp_path, loudness_lufs=target)
    assert loudness_lufs(samples) == pytest.approx(target, abs=0.5)


def test_a_bang_in_quiet_footage_does_not_clip(tmp_path):
    quiet = tone(440, 2, 0.02)
    quiet[RATE : RATE + 48] = tone(1000, 0.001, 0.99)
    source = write_film(tmp_path / "a.mov", 50, quiet, sound_codec="pcm_s16le")
    samples = np.abs(sound_of(Edit.from_cuts([(source, 0, 2)]), tmp_path))
    assert 0.5 < samples.max() < 0.95
    assert samples.argmax() == pytest.approx(RATE, abs=48)


def test_footage_and_music_duck_under_the_voice_and_music_repeats(tmp_path):
    source = write_film(tmp_path / "a.mp4", 200, tone(300, 8))
    voice = replace(Sound.of("narration", write_wav(tmp_path / "voice.wav", tone(1100, 1.5))), at_s=2.0)
    edit = replace(Edit.from_cuts([(source, 0, 8)]), sounds=(voice,))
    edit = edit.with_music(write_wav(tmp_path / "music.wav", tone(700, 4.0, 0.9, 44_100), 44_100))
    samples = sound_of(edit, tmp_path)
    before, during, after = (samples[int(at_s * RATE) :][: RATE // 2] for at_s in (0.5, 2.1, 5))
    for hertz in (300, 700):
        assert level_db(during, hertz) == pytest.approx(level_db(before, hertz) - 12, abs=1)
        assert level_db(after, hertz) == pytest.approx(level_db(before, hertz), abs=1)
        assert level_db(during, 1100) - level_db(during, hertz) == pytest.approx(18, abs=1.5)
    assert level_db(samples[-RATE // 10 :], 700) < level_db(after, 700) - 15
    assert level_db(sound_of(edit, tmp_path, source_sound=False), 300) < -80


def test_music_must_be_sound_stay_as_it_was_and_not_be_overwritten(tmp_path):
    edit = Edit.from_cuts([(write_film(tmp_path / "silent.mp4", 25), 0, 1)])
    assert np.abs(sound_of(edit, tmp_path)).max() == 0
    with pytest.raises(FileError, match="holds no sound"):
        edit.with_music(tmp_path / "silent.mp4")
    with pytest.raises(FileError, match="is not a file"):
        edit.with_music(tmp_path / "typo.mp3")
    edit = edit.with_music(write_film(tmp_path / "song.mp4", 25, tone(300, 1)))
    with pytest.raises(FileError, match="would overwrite"):
        edit.render(tmp_path / "song.mp4")
    write_film(tmp_path / "song.mp4", 25, tone(400, 1))
    with pytest.raises(FootageError, match="music, has changed"):
        sound_of(edit, tmp_path)
    assert edit.with_music(None).sounds == ()


@pytest.mark.parametrize("kbps", [48, 160, 320])
def test_silence_can_be_written_as_mp3(tmp_path, kbps):
    edit = Edit.from_cuts([(write_film(tmp_path / "a.mp4", 100), 0, 4)])
    samples = read_samples(
        edit.render(tmp_path / "x.mp4", sound_codec="mp3", sound_kbps=kbps, progress=False)
    )
    assert len(samples) == pytest.approx(4 * RATE, abs=1152) and not samples.any()
