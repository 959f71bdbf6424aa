import os
from fractions import Fraction

import av
import numpy as np
import pytest
from sounds import held, in_shots, write_film
from videos import number_of, numbered, read_frames, write_video

from skaldkit.errors import FileError, FootageError, OptionError
from skaldkit.render import mp4
from skaldkit.timeline.edit import Edit

NTSC = Fraction(30000, 1001)
B_FRAMES = {"preset": "veryfast", "bf": "3", "g": "24"}


@pytest.fixture(scope="module")
def film(tmp_path_factory):
    return write_film(tmp_path_factory.mktemp("film") / "film.mp4", 200, options=B_FRAMES)


@pytest.fixture(scope="module")
def greys(tmp_path_factory):
    """Three shots of 2 s: dark, white and light. Only the first and last are ever cut in."""
    frames = [np.full((96, 160, 3), level, np.uint8) for level in [40] * 50 + [255] * 50 + [200] * 50]
    return write_video(tmp_path_factory.mktemp("greys") / "greys.mp4", frames)


def frames_of(edit, folder, **options):
    return read_frames(edit.render(folder / "out.mp4", progress=False, **options))


def numbers_of(edit, folder, **options):
    return [number_of(frame) for frame in frames_of(edit, folder, **options)]


def test_each_cut_plays_exactly_its_frames(film, tmp_path):
    edit = Edit.from_cuts([(film, 4.92, 5.2), (film, 0, 0.2), (film, 1.88, 2.0), (film, 7.92, 8)])
    assert numbers_of(edit, tmp_path) == [*range(123, 130), *range(5), 47, 48, 49, 198, 199]


def test_mixed_rates_show_the_frame_of_each_moment(film, tmp_path):
    fast = write_film(tmp_path / "fast.mp4", 120, rate=60, first=300)
    slow = write_film(tmp_path / "slow.mp4", 30, rate=15, first=600)
    times_s = np.cumsum([0] + [0.02] * 10 + [0.2] * 5)
    uneven = write_film(tmp_path / "phone.mp4", 16, times_s=times_s, first=900)
    edit = Edit.from_cuts([(film, 0, 1), (fast, 1, 1.2), (slow, 1, 1.2), (uneven, 0.12, 0.48)])
    assert numbers_of(edit, tmp_path)[25:] == [
        *(360, 362, 364, 367, 369),
        *(615, 615, 616, 616, 617),
        *(906, 908, 910, 910, 910, 910, 910, 911, 911),
    ]


def test_the_file_plays_in_a_browser_even_from_an_odd_size(tmp_path):
    odd = write_video(tmp_path / "odd.mkv", [numbered(5, (161, 97))] * 9, pix_fmt="yuv444p", rate=NTSC)
    path = Edit.from_cuts([(odd, 0, 0.3)]).render(tmp_path / 'it\'s a "café": 100%d.MP4', progress=False)
    content = path.read_bytes()
    assert content.index(b"moov") < content.index(b"mdat")
    with av.open(f"file:{path}") as container:
        video, audio = (stream.codec_context for stream in container.streams)
        assert (video.name, video.pix_fmt, video.width, video.height) == ("h264", "yuv420p", 160, 96)
        assert (video.colorspace, video.color_primaries, video.color_trc, video.color_range) == (1, 1, 1, 1)
        assert (audio.name, audio.sample_rate, audio.layout.name) == ("aac", 48_000, "stereo")
        assert container.streams.video[0].average_rate == NTSC
        assert container.duration / av.time_base == pytest.approx(9 / NTSC, abs=1e-3)


def tagged(matrix, **tags):
    """Frames that really are in `matrix`, in a stream that says so."""

    def tag(_, stream):
        for name, value in tags.items():
            setattr(stream.codec_context, name, value)

    def frame(number):
        rgb = av.VideoFrame.from_ndarray(numbered(number), format="rgb24")
        return rgb.reformat(format="yuv420p", dst_colorspace=matrix, dst_color_range=tags["color_range"])

    return {"prepare": tag, "frame": frame}


KINDS = {
    "h264.avi": {"options": B_FRAMES},
    "h264.mts": {"options": B_FRAMES, "container_format": "mpegts"},
    "hevc.mov": {"codec": "libx265", "pix_fmt": "yuv420p10le", "options": {"x265-params": "log-level=0"}},
    "av1.mp4": {"codec": "libsvtav1", "options": {"preset": "12", "g": "30"}},
    "vp9.webm": {"codec": "libvpx-vp9", "options": {"g": "30", "deadline": "realtime"}},
    "prores.mov": {"codec": "prores", "pix_fmt": "yuv422p10le"},
    "mpeg2.mpg": {"codec": "mpeg2video", "options": {"bf": "2"}},
    "mpeg2.mxf": {"codec": "mpeg2video", "options": {"bf": "2"}},
    "late.mkv": {"times_s": 100 + np.arange(60) / 25},
    "interlaced.mp4": {"options": {"x264-params": "tff=1"}},
    "bt709.mp4": tagged("ITU709", colorspace=1, color_range=1),
    "full-range.mp4": tagged("ITU709", colorspace=1, color_range=2),
    "rotated.mp4": {
        "prepare": lambda _, stream: stream.set_display_rotation(90),
        "frame": lambda number: np.rot90(numbered(number), -1),
    },
    "anamorphic.mp4": {
        "prepare": lambda _, stream: setattr(stream.codec_context, "sample_aspect_ratio", Fraction(2)),
        "frame": lambda number: numbered(number, (80, 96)),
    },
}


@pytest.mark.parametrize("name", KINDS)
def test_every_kind_of_footage_comes_out_upright_on_time_in_its_shape_and_colours(tmp_path, name):
    options = dict(KINDS[name])
    source = write_video(tmp_path / name, map(options.pop("frame", numbered), range(60)), **options)
    path = Edit.from_cuts([(source, 1.88, 2.08), (source, 0, 0.08)]).render(
        tmp_path / "o.mp4", progress=False
    )
    frames = read_frames(path)
    assert [number_of(frame) for frame in frames] == [47, 48, 49, 50, 51, 0, 1]
    assert frames[2].shape == (96, 160, 3)
    assert frames[2][70, 40].tolist() == pytest.approx((200, 40, 40), abs=8)
    assert frames[2][70, 120].tolist() == pytest.approx((40, 40, 200), abs=8)
    with av.open(str(path)) as container:
        first = next(container.decode(video=0))
    assert (first.rotation, first.interlaced_frame) == (0, False)


def test_hdr_in_4k_is_tone_mapped_and_tagged_as_standard(tmp_path):
    def hlg(_, stream):
        context = stream.codec_context
        context.color_trc, context.color_primaries, context.colorspace = 18, 9, 9

    picture = np.full((2160, 3840, 3), round(255 * 0.38), np.uint8)  # a grey card, and diffuse white
    picture[:, 1920:] = round(255 * 0.75)
    source = write_video(tmp_path / "hdr.mp4", [picture] * 2, pix_fmt="yuv420p10le", prepare=hlg)
    shown = frames_of(Edit.from_cuts([(source, 0, 0.08)]), tmp_path, size=(160, 90))[0]
    assert 90 < shown[45, 40].mean() < 140
    assert shown[45, 120].mean() > 215
    with av.open(str(tmp_path / "out.mp4")) as container:
        assert next(container.decode(video=0)).color_trc == 1


@pytest.mark.parametrize(("aspect", "size"), [("16:9", (170, 96)), ("9:16", (96, 170)), ("1:1", (96, 96))])
@pytest.mark.parametrize("fit", ["pad", "crop"])
def test_a_square_stays_square_and_central_in_every_aspect(tmp_path, aspect, size, fit):
    picture = np.full((96, 160, 3), 100, np.uint8)
    picture[33:63, 65:95] = 240
    edit = Edit.from_cuts([(write_video(tmp_path / "square.mp4", [picture] * 2), 0, 0.08)])
    shown = frames_of(edit, tmp_path, aspect=aspect, fit=fit)[0].mean(axis=2)
    rows, columns = np.nonzero(shown > 170)
    assert shown.shape[::-1] == size
    assert np.ptp(rows) == pytest.approx(np.ptp(columns), abs=2)
    assert (columns.mean(), rows.mean()) == pytest.approx(np.divide(size, 2), abs=2)
    assert (shown[0, 0] < 10) == (fit == "pad")


def test_size_and_rate_are_those_of_most_of_the_footage(film, tmp_path):
    other = write_video(tmp_path / "other.mp4", [numbered(1, (320, 180))] * 30, rate=30)
    edit = Edit.from_cuts([(film, 0, 0.2), (film, 1, 1.2), (other, 0, 0.6)])
    assert np.shape(frames_of(edit, tmp_path)) == (30, 180, 320, 3)


def test_a_dissolve_mixes_evenly_and_takes_nothing_from_the_neighbouring_shot(greys, tmp_path):
    edit = Edit.from_cuts([(greys, 1, 2), (greys, 4, 5)], transition="dissolve", transition_s=0.32)
    levels = [frame.mean() for frame in frames_of(edit, tmp_path)]
    assert levels == pytest.approx([40] * 21 + list(range(50, 200, 20)) + [200] * 21, abs=4)


def test_a_dissolve_keeps_moving_where_its_shots_have_frames_to_spare(film, tmp_path):
    edit = in_shots(Edit.from_cuts([(film, 1, 2), (film, 4, 5)], transition="dissolve", transition_s=0.32), 1)
    assert numbers_of(edit, tmp_path) == [*range(25, 50), *range(100, 125)]
    frames = read_frames(tmp_path / "out.mp4")
    for at, share in ((22, 1.5 / 8), (27, 6.5 / 8)):
        expected = (1 - share) * numbered(25 + at) + share * numbered(75 + at)
        assert np.abs(frames[at] - expected)[24, 8::16].max() < 12


def test_a_fade_passes_through_black_at_the_cut(greys, tmp_path):
    edit = Edit.from_cuts([(greys, 1, 2), (greys, 4, 5)], transition="fade", transition_s=0.32)
    levels = [frame.mean() for frame in frames_of(edit, tmp_path)]
    assert levels == pytest.approx([40] * 22 + [30, 20, 10, 0, 50, 100, 150] + [200] * 21, abs=4)


@pytest.mark.parametrize("kind", ["dissolve", "fade"])
def test_transitions_longer_than_their_clips_add_no_time(film, tmp_path, kind):
    cuts = [(film, 0, 0.2), (film, 1, 1.04), (film, 2, 2.01), (film, 3, 3.08), (film, 4, 4.6)]
    assert len(frames_of(Edit.from_cuts(cuts, transition=kind, transition_s=3), tmp_path)) == 23


def test_a_hold_keeps_the_last_frame(film, tmp_path):
    edit = held(Edit.from_cuts([(film, 1, 1.12), (film, 2, 2.08)]), 0, 0.12)
    assert numbers_of(edit, tmp_path) == [25, 26, 27, 27, 27, 27, 50, 51]


def test_an_interrupted_render_leaves_the_old_video(film, tmp_path, monkeypatch):
    def interrupted(*arguments):
        yield next(real(*arguments))
        raise KeyboardInterrupt

    real = mp4.pictures
    monkeypatch.setattr(mp4, "pictures", interrupted)
    (tmp_path / "out.mp4").write_text("yesterday's")
    with pytest.raises(KeyboardInterrupt):
        frames_of(Edit.from_cuts([(film, 0, 1)]), tmp_path)
    assert {path.name: path.read_text() for path in tmp_path.iterdir()} == {"out.mp4": "yesterday's"}


@pytest.mark.parametrize("link", [None, os.symlink, os.link])
def test_a_source_is_never_overwritten(tmp_path, link):
    source = target = write_film(tmp_path / "a.mp4", 5)
    before = source.read_bytes()
    if link:
        link(source, target := tmp_path / "b.mp4")
    with pytest.raises(FileError, match="a source of this edit"):
        Edit.from_cuts([(source, 0, 0.1)]).render(target)
    assert source.read_bytes() == before


def test_every_changed_or_missing_source_is_named_before_anything_is_written(tmp_path):
    paths = [write_film(tmp_path / name, 5) for name in ("kept.mp4", "gone.mp4", "changed.mp4")]
    edit = Edit.from_cuts([(path, 0, 0.1) for path in paths])
    paths[1].unlink()
    write_film(paths[2], 5, first=9)
    with pytest.raises(FootageError, match=r"(?s)gone.mp4 is gone.*changed.mp4 has changed"):
        edit.render(tmp_path / "new" / "out.mp4")
    assert not (tmp_path / "new").exists()


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"path": "out.gif"}, "must end in .mp4"),
        ({"size": (0, 720)}, "width is 0"),
        ({"size": (1280, 100_000)}, "height is 100000"),
        ({"size": "720p"}, r"must be \(width, height\)"),
        ({"size": (1280, 720), "aspect": "1:1"}, "is not 1:1"),
        ({"fps": 0}, "between 1 and 240"),
        ({"fps": float("nan")}, "must be a rate"),
        ({"preset": "quick"}, "'veryfast'"),
        ({"fit": "stretch"}, "'pad', 'crop'"),
        ({"subtitles": "ass"}, "'srt', 'vtt', 'burn'"),
    ],
)
def test_a_bad_option_is_named(film, tmp_path, options, message):
    options = dict(options)
    with pytest.raises(OptionError, match=message):
        Edit.from_cuts([(film, 0, 1)]).render(tmp_path / options.pop("path", "out.mp4"), **options)
