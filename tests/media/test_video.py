from fractions import Fraction

import av
import numpy as np
import pytest
from videos import number_of, numbered, write_video

from skaldkit.errors import FootageError
from skaldkit.media.pictures import Converter, deinterlaced, to_rgb
from skaldkit.media.source import Source
from skaldkit.media.video import Video

B_FRAMES = {"preset": "veryfast", "bf": "3", "g": "24"}
KINDS = {
    "h264.mp4": {"options": B_FRAMES},
    "open-gop.mp4": {"options": B_FRAMES | {"x264-params": "open-gop=1:scenecut=0"}},
    "h264.avi": {"options": B_FRAMES},
    "h264.mts": {"options": B_FRAMES, "container_format": "mpegts"},
    "h264.mkv": {"options": B_FRAMES},
    "hevc-10bit.mov": {
        "codec": "libx265",
        "pix_fmt": "yuv420p10le",
        "options": {"x265-params": "log-level=0"},
    },
    "av1.mp4": {"codec": "libsvtav1", "options": {"preset": "12", "g": "30"}},
    "vp8.webm": {"codec": "libvpx", "options": {"g": "30"}},
    "vp9.webm": {"codec": "libvpx-vp9", "options": {"g": "30", "deadline": "realtime"}},
    "prores.mov": {"codec": "prores", "pix_fmt": "yuv422p10le"},
    "mpeg4.avi": {"codec": "mpeg4", "options": {"bf": "2"}},
    "mpeg2.mpg": {"codec": "mpeg2video", "options": {"bf": "2"}},
    "mpeg2.mxf": {"codec": "mpeg2video", "options": {"bf": "2"}},
    "full-range.avi": {"codec": "mjpeg", "pix_fmt": "yuvj420p"},
    "late-start.mkv": {"times_s": 100 + np.arange(100) / 25},
    'it\'s a "café": 100%d.MP4': {"container_format": "mp4"},
}


def rgb(frame):
    return to_rgb(frame, frame.size)


@pytest.mark.parametrize("name", KINDS)
def test_every_kind_of_file_gives_the_frame_at_its_time_in_its_colours(tmp_path, name):
    path = write_video(tmp_path / name, map(numbered, range(100)), **KINDS[name])
    with Video(path) as video:
        frames = [(frame.time_s, rgb(frame)) for frame in video.frames()]
        assert [number_of(picture) for _, picture in frames] == list(range(100))
        assert [time_s for time_s, _ in frames] == pytest.approx(np.arange(100) / 25, abs=1e-3)
        assert frames[50][1][70, 40].tolist() == pytest.approx((200, 40, 40), abs=8)
        for number in (99, 0, 47, 48, 23, 71, 1, 98):
            assert number_of(rgb(video.frame_at(number / 25))) == number
            assert number_of(rgb(video.frame_at((number + 0.9) / 25))) == number
        assert [number_of(rgb(frame)) for frame in video.frames(2.0, 2.2)] == [50, 51, 52, 53, 54]
        assert video.info.rate == 25
    assert Source.of(path).info.duration_s == pytest.approx(4, abs=1e-3)


def test_variable_rate_keeps_its_timestamps(tmp_path):
    times_s = np.cumsum([0] + [0.02] * 50 + [0.2] * 20)
    with Video(write_video(tmp_path / "phone.mp4", map(numbered, range(71)), times_s=times_s)) as video:
        assert [frame.time_s for frame in video.frames()] == pytest.approx(times_s, abs=1e-3)
        assert number_of(rgb(video.frame_at(3.1))) == 60


@pytest.mark.parametrize("degrees", [90, 180, 270])
def test_rotated_video_comes_out_upright(tmp_path, degrees):
    stored = [np.rot90(numbered(77), -degrees // 90)] * 3
    path = write_video(
        tmp_path / "phone.mp4", stored, prepare=lambda _, stream: stream.set_display_rotation(degrees)
    )
    with Video(path) as video:
        assert (video.info.width, video.info.height) == (160, 96)
        assert np.abs(rgb(video.frame_at(0)) - numbered(77).astype(int)).mean() < 4


def test_anamorphic_video_keeps_its_shape_when_padded(tmp_path):
    def wide(_, stream):
        stream.codec_context.sample_aspect_ratio = Fraction(2)

    with Video(write_video(tmp_path / "dv.mp4", [numbered(1023, (96, 96))] * 3, prepare=wide)) as video:
        picture = Converter((200, 200))(video.frame_at(0)).to_ndarray()
    assert np.flatnonzero(picture.max(axis=(1, 2)) > 0)[[0, -1]].tolist() == [50, 149]


@pytest.mark.parametrize(("transfer", "grey"), [(16, 0.38), (18, 0.38)], ids=["PQ", "HLG"])
def test_hdr_is_tone_mapped(tmp_path, transfer, grey):
    """BT.2408 puts a grey card at 38% of the signal, and diffuse white at 58% in PQ and 75% in HLG."""

    def hdr(_, stream):
        context = stream.codec_context
        context.color_trc, context.color_primaries, context.colorspace = transfer, 9, 9

    picture = np.full((96, 160, 3), round(255 * grey), np.uint8)
    picture[:, 80:] = round(255 * (0.58 if transfer == 16 else 0.75))
    with Video(write_video(tmp_path / "hdr.mp4", [picture] * 3, pix_fmt="yuv420p10le", prepare=hdr)) as video:
        shown = rgb(video.frame_at(0))
    assert 90 < shown[48, 40].mean() < 140
    assert shown[48, 120].mean() > 215


def test_interlaced_video_loses_its_combing(tmp_path):
    frames = np.zeros((10, 96, 160, 3), np.uint8)
    for at, frame in enumerate(frames):
        frame[0::2, 12 * at : 12 * at + 24] = frame[1::2, 12 * at + 6 : 12 * at + 30] = 230
    path = write_video(tmp_path / "tape.mp4", frames, options={"x264-params": "tff=1"})
    with Video(path) as video:
        combed = [np.abs(np.diff(rgb(frame).astype(int), axis=0)).mean() for frame in video.frames()]
        clean = [
            (f.time_s, np.abs(np.diff(rgb(f).astype(int), axis=0)).mean())
            for f in deinterlaced(video.frames())
        ]
    assert [time_s for time_s, _ in clean] == pytest.approx(np.arange(10) / 25)
    assert clean[5][1] < combed[5] / 10


def test_a_cut_off_file_has_the_frames_that_exist(tmp_path):
    path = write_video(tmp_path / "whole.mkv", map(numbered, range(200)), options={"g": "10"})
    path.write_bytes(path.read_bytes()[: path.stat().st_size // 2])
    with Video(path) as video:
        numbers = [number_of(rgb(frame)) for frame in video.frames()]
    assert 50 < len(numbers) < 150
    assert numbers == list(range(len(numbers)))
    assert Source.of(path).info.duration_s == pytest.approx(len(numbers) / 25)


def test_recordings_joined_end_to_end_are_refused_since_a_time_would_name_two_frames(tmp_path):
    path = write_video(tmp_path / "one.ts", map(numbered, range(75)))
    path.write_bytes(2 * path.read_bytes())
    with Video(path) as video, pytest.raises(FootageError, match="jumps backwards"):
        list(video.frames())


def test_a_playlist_dressed_as_a_video_opens_nothing(tmp_path):
    write_video(tmp_path / "private.mp4", [numbered(1)] * 3)
    (tmp_path / "holiday.mp4").write_text("ffconcat version 1.0\nfile private.mp4\n")
    with av.open(str(tmp_path / "holiday.mp4")) as unguarded:
        assert next(unguarded.decode(video=0)).width == 160
    with pytest.raises(FootageError, match="not a video"):
        Video(tmp_path / "holiday.mp4")


def test_frames_past_the_limit_are_refused(tmp_path):
    path = write_video(tmp_path / "wide.mkv", [np.zeros((16, 20000, 3), np.uint8)], codec="ffv1")
    with pytest.raises(FootageError, match="20000x16"):
        Video(path)


def test_a_source_knows_when_it_has_changed_or_gone(tmp_path):
    path = write_video(tmp_path / "a.mp4", [numbered(1)] * 3)
    source = Source.of(path)
    path.write_bytes(path.read_bytes())
    source.check()
    path.write_bytes(path.read_bytes()[:-1] + b"?")
    with pytest.raises(FootageError, match="has changed"):
        source.check()
    path.unlink()
    with pytest.raises(FootageError, match="is gone"):
        source.check()


def test_a_tag_that_is_not_utf8_does_no_harm(tmp_path):
    path = write_video(tmp_path / "old.mp4", map(numbered, range(3)))
    path.write_bytes(path.read_bytes().replace(b"VideoHandler", b"Vid\xe9o\xffandler"))
    with Video(path) as video:
        assert len(list(video.frames())) == 3
