"""Small sounds that say when they are, videos that carry them, and edits with a script."""

import wave
from dataclasses import replace
from fractions import Fraction

import av
import numpy as np
from videos import numbered, write_video

from skaldkit.timeline.edit import Edit
from skaldkit.timeline.parts import Sentence

RATE = 48_000


def tone(hertz, seconds, level=0.2, rate=RATE):
    return (level * np.sin(2 * np.pi * hertz * np.arange(round(seconds * rate)) / rate)).astype(np.float32)


def beeps(times_s, seconds, rate=RATE):
    """Silence, with 1 kHz for 40 ms from each of `times_s`."""
    samples, beep = np.zeros(round(seconds * rate), np.float32), tone(1000, 0.04, 0.5, rate)
    for time_s in times_s:
        samples[round(time_s * rate) :][: len(beep)] = beep
    return samples


def onsets_s(samples):
    loud = np.flatnonzero(np.abs(samples) > 0.4 * np.abs(samples).max())
    return loud[np.diff(loud, prepend=-RATE) > RATE // 20] / RATE


def level_db(samples, hertz):
    """How strong one frequency is, against full scale."""
    window = np.hanning(len(samples))
    wave_ = np.exp(2j * np.pi * hertz * np.arange(len(samples)) / RATE)
    return 20 * np.log10(2 * abs((samples * window) @ wave_) / window.sum() + 1e-12)


def write_wav(path, samples, rate=RATE):
    with wave.open(str(path), "wb") as file:
        file.setparams((1, 2, rate, 0, "NONE", ""))
        file.writeframes((samples * 32767).astype(np.int16).tobytes())
    return path


def write_film(
    path, frames, *tracks, sound_codec="aac", sound_rate=RATE, sound_from_s=0, tag=None, **options
):
    """Frames, or so many numbered ones, with sound `tracks`. `tag(container, picture, sounds)` may label them."""
    first = options.pop("first", 0)

    def prepare(container, picture):
        streams = [container.add_stream(sound_codec, rate=sound_rate, layout="mono") for _ in tracks]
        if tag:
            tag(container, picture, streams)
        for stream, samples in zip(streams, tracks, strict=True):
            frame = av.AudioFrame.from_ndarray(samples[None], format="flt", layout="mono")
            frame.sample_rate, frame.time_base = sound_rate, Fraction(1, sound_rate)
            frame.pts = round(sound_from_s * sound_rate)
            container.mux(stream.encode(frame) + stream.encode())

    frames = map(numbered, range(first, first + frames)) if isinstance(frames, int) else frames
    return write_video(path, frames, prepare=prepare, **options)


def read_samples(path):
    """The left channel of a render, read in order by PyAV alone."""
    with av.open(f"file:{path}") as container:
        return np.concatenate([frame.to_ndarray()[0] for frame in container.decode(audio=0)])


def scripted(cuts, texts, **options):
    """An edit with a sentence for each cut."""
    edit = Edit.from_cuts(cuts, **options)
    edit = replace(edit, sentences=tuple(Sentence(text, text or "a query", 0, 0) for text in texts))
    return edit.with_clips(replace(clip, sentence=number) for number, clip in enumerate(edit.timeline))


def in_shots(edit, margin_s):
    """The same clips, as parts of shots that run `margin_s` further at both ends."""
    clips = [
        replace(clip, shot=replace(clip.shot, start_s=clip.start_s - margin_s, end_s=clip.end_s + margin_s))
        for clip in edit.timeline
    ]
    return edit.with_clips(clips)


def held(edit, number, hold_s):
    """The same edit, with one clip's last frame held."""
    clips = [replace(clip, at_s=clip.at_s + hold_s * (at > number)) for at, clip in enumerate(edit.timeline)]
    clips[number] = replace(clips[number], hold_s=hold_s)
    return replace(edit, timeline=tuple(clips))
