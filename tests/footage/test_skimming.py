"""Skimming by key frames finds what decoding every frame finds."""

from itertools import islice

import av
import numpy as np
import pytest
from PIL import Image
from videos import stills, write_video

import skaldkit as sk
from skaldkit.footage import skimming
from skaldkit.footage.glimpses import picture_of
from skaldkit.footage.takes import read_parts
from skaldkit.media.video import Video

RATE = 12
CAMERA = {"g": str(RATE), "sc_threshold": "0", "bf": "0", "b": "600k", "crf": "-1", "preset": "superfast"}
KINDS = {
    "plain.mp4": {"options": CAMERA},
    "b-frames.mkv": {"options": CAMERA | {"bf": "3"}},
    "open.mts": {"options": CAMERA | {"bf": "3", "x264-params": "open-gop=1:b-adapt=0"}},
    "hevc.mov": {
        "codec": "libx265",
        "options": {"preset": "ultrafast", "x265-params": f"keyint={RATE}:bitrate=600:log-level=0"},
    },
}


def take(name, length_s, left=0, speed=0.5, shake=lambda at: 0):
    """A real picture, in a slow pan and with grain."""
    scene, rng = Image.fromarray(stills()[name]).resize((704, 396)), np.random.default_rng(left)
    corners = [(left + speed * at + 20 + shake(at), 100) for at in range(round(length_s * RATE))]
    views = [np.asarray(scene.resize((256, 144), box=(x, y, x + 384, y + 216))) for x, y in corners]
    return [view.clip(max=250) + rng.integers(0, 5, (144, 256, 1), np.uint8) for view in views]


@pytest.fixture
def both(monkeypatch):
    """The parts of a video as it is read whole and as it is skimmed, and the share of its frames that took."""

    def read(path):
        with Video(path) as video:
            whole = list(read_parts(video, "default", 224))
        decoded, frame = [], Video._frame
        monkeypatch.setattr(skimming, "FEWEST_PIXELS", 0)
        monkeypatch.setattr(Video, "_frame", lambda *given: decoded.append(1) or frame(*given))
        with Video(path) as video:
            return whole, list(read_parts(video, "default", 224)), len(decoded) / whole[-1].end_s / RATE

    return read


def takes(parts):
    starts, ends = (
        {part.take: part.start_s for part in parts[::-1]},
        {part.take: part.end_s for part in parts},
    )
    return [(round(starts[own] * RATE), round(ends[own] * RATE)) for own in ends]


@pytest.mark.parametrize("kind", KINDS)
def test_a_steady_take_is_skimmed_and_its_pictures_are_whole(tmp_path, both, kind):
    whole, skimmed, share = both(
        path := write_video(tmp_path / kind, take("bicycle", 30), rate=RATE, **KINDS[kind])
    )
    assert takes(skimmed) == takes(whole) == [(0, 30 * RATE)] and share < 0.5
    assert [part.end_s for part in skimmed[:-1]] == [part.start_s for part in skimmed[1:]]
    assert np.mean([part.motion for part in skimmed]) == pytest.approx(
        np.mean([part.motion for part in whole]), rel=0.3
    )
    with Video(path) as video:
        for part in skimmed:
            assert np.array_equal(part.pictures[2], picture_of(video.frame_at(part.times_s[2]), video, 224))


def dissolve(first, second):
    return [
        (one * (1 - at / 9) + other * (at / 9)).astype(np.uint8)
        for at, one, other in zip(range(1, 9), first, second, strict=False)
    ]


@pytest.mark.parametrize(
    "at", [12 * RATE, 12 * RATE + 1, 12 * RATE + 7], ids=["on a key frame", "after", "between"]
)
@pytest.mark.parametrize("join", ["cut", "jump", "dissolve", "insert", "dip"])
def test_a_transition_in_a_long_take_is_found_to_the_frame(tmp_path, both, join, at):
    first, other = take("bicycle", 17), take("towers", 5)
    after = {
        "cut": other,
        "jump": take("bicycle", 5, left=220),
        "dissolve": dissolve(first[at:], other) + other[8:],
        "dip": [
            (own * (max(0, abs(step - 4) - 1) / 4)).astype(np.uint8)
            for step, own in enumerate(first[at : at + 9])
        ]
        + first[at + 9 :],
        "insert": other[:5] + first[at + 5 :],
    }[join]
    whole, skimmed, share = both(
        write_video(tmp_path / "x.mp4", first[:at] + after, rate=RATE, options=CAMERA)
    )
    assert len(takes(whole)) > 1 and takes(skimmed) == takes(whole) and share < 0.8


def test_a_file_that_was_trimmed_between_key_frames_keeps_its_start(tmp_path, both):
    frames = take("towers", 1.2) + take("bicycle", 17)
    path = write_video(tmp_path / "x.mp4", frames, rate=RATE, options=CAMERA | {"g": str(2 * RATE)})
    with av.open(str(path)) as given, av.open(str(tmp_path / "trimmed.mp4"), "w") as trimmed:
        stream = trimmed.add_stream_from_template(given.streams.video[0])
        for packet in islice(given.demux(), len(frames)):
            packet.pts = packet.dts = packet.pts - round(0.25 / packet.time_base)
            packet.stream = stream
            trimmed.mux(packet)
    whole, skimmed, _ = both(tmp_path / "trimmed.mp4")
    assert takes(skimmed) == takes(whole) == [(0, 11), (11, len(frames) - 3)]


def test_shaking_is_a_flaw_where_it_begins_and_as_it_goes_on(tmp_path, both, monkeypatch):
    monkeypatch.setattr("skaldkit.footage.flaws.of_picture", lambda _: 0)
    frames = take("bicycle", 30, shake=lambda at: (at > 10 * RATE) * 12 * np.sin(2.3 * at))
    for parts in both(write_video(tmp_path / "x.mp4", frames, rate=RATE, options=CAMERA))[:2]:
        flaws = np.concatenate([part.flaws for part in parts])
        assert flaws[:30].max() < 0.3 and flaws[50:].mean() > 0.6


def test_a_library_skims_full_hd_unasked(tmp_path):
    scene = np.asarray(Image.fromarray(stills()["rocket"]).resize((1920, 1080)))
    frame = av.VideoFrame.from_ndarray(scene, format="rgb24").reformat(format="yuv420p")
    path = write_video(
        tmp_path / "hd.mp4",
        [frame] * 16 * RATE,
        rate=RATE,
        options={"g": str(RATE), "b": "600k", "crf": "-1"},
    )
    library = sk.Library(tmp_path / "x.library")
    library.add(path, progress=False)
    assert library.shots["end_s"].iloc[-1] == pytest.approx(16) and library.shots["take"].nunique() == 1
    assert (library.frame_times_s(library.shots.index)[1] % 1 == 0).all(), "key frames"


def test_wild_motion_is_skimmed_only_in_a_file_that_is_one_recording(tmp_path, monkeypatch):
    frames = take("bicycle", 40, left=100, speed=0, shake=lambda at: 110 * np.sin(at / 5) * np.sin(at / 2.3))
    path = write_video(tmp_path / "x.mov", frames, rate=RATE, options=CAMERA)

    def passed_over():
        with Video(path) as video:
            return sum(glimpse.guess is not None for glimpse in skimming.Skimmer(video, None, lambda _: None))

    assert passed_over() < 8
    monkeypatch.setattr(Video, "one_recording", True)
    assert passed_over() > 20


@pytest.mark.parametrize(
    ("handler", "expected"),
    [
        ("GoPro MET  ", True),
        ("Timed Metadata Media Handler", True),
        ("Core Media Metadata", False),  # an iPhone can pause
        ("TimeCodeHandler", False),
    ],
)
def test_a_camera_that_cannot_pause_is_known_by_its_track_of_readings(tmp_path, handler, expected):
    def with_timecode(container, stream):
        stream.metadata.update(timecode="01:00:00:00", handler_name=handler)

    path = write_video(tmp_path / "x.mov", take("bicycle", 1), prepare=with_timecode)
    with av.open(str(path)) as container, Video(path) as video:
        assert container.streams.data[0].metadata["handler_name"] == handler
        assert video.one_recording == expected
