from dataclasses import replace

import av
import numpy as np
import pytest
from hypothesis import given, strategies as st
from PIL import Image, ImageFont
from skimage.data import astronaut
from sounds import RATE, level_db, read_samples, scripted, tone, write_film
from videos import drifting, read_frames, stills, write_video

from skaldkit.errors import OptionError, SkaldWarning
from skaldkit.media.source import Source
from skaldkit.render.framing import WHOLE, Framing, path_of, without_bars
from skaldkit.timeline.edit import Edit

FACE = np.asarray(Image.fromarray(astronaut()[20:260, 140:310]).resize((64, 90)))


def with_face(scene, share):
    frame, left = stills()[scene][:180, :320].copy(), round(320 * share) - 32
    frame[45:135, left : left + 64] = FACE
    return frame


def render(edit, folder, **options):
    return np.array(read_frames(edit.render(folder / "x.mp4", progress=False, **options)), float)


def test_following_stands_still_tracks_smoothly_and_jumps_only_at_a_cut(tmp_path):
    shares = [0.14] * 20 + np.linspace(0.86, 0.3, 40).tolist()
    frames = [with_face("stream" if at < 20 else "towers", share) for at, share in enumerate(shares)]
    path = write_video(tmp_path / "a.mp4", frames, rate=10)
    framing = Framing(Source.of(path), 9 / 16, fills=True)
    framing.survey(0, 6, follow=True)
    left, _, right, _ = np.array([framing.box(at / 10, at / 10) for at in range(60)]).T
    assert (left + 0.04 < shares).all() and (shares < right - 0.04).all()
    assert np.ptp(left[:20]) == 0 and left[20] - left[19] > 0.5
    assert np.abs(np.diff(left[20:], 2)).max() < 0.01
    shown = render(Edit.from_cuts([(path, 0, 1)]), tmp_path, aspect="9:16", fit="follow")[5]
    expected = Image.fromarray(frames[5]).resize((180, 320), box=(320 * left[5], 0, 320 * right[5], 180))
    assert np.abs(shown - expected).mean() < 6


def test_what_moves_is_followed_where_there_is_no_figure(tmp_path):
    frames = np.repeat(stills()["towers"][None, :180, :320], 30, axis=0)
    for at, frame in enumerate(frames):
        frame[70:110, 30 + 7 * at : 70 + 7 * at] = (220, 30, 30)
    framing = Framing(Source.of(write_video(tmp_path / "a.mp4", frames, rate=10)), 9 / 16, fills=True)
    framing.survey(0, 3, follow=True)
    assert all((box := framing.box(at / 10, at / 10))[0] < (50 + 7 * at) / 320 < box[2] for at in range(30))


@given(st.floats(0.05, 0.95), st.integers(1, 30), st.integers(0, 9))
def test_a_subject_that_only_fidgets_gets_a_still_frame(middle, count, seed):
    patches = (np.arange(16) + 0.5) / 16
    places = middle + np.random.default_rng(seed).uniform(-0.02, 0.02, (count, 1))
    _, path = path_of(np.exp(-(((patches - places) / 0.06) ** 2)), patches, np.arange(count) / 3, 0.32)
    assert np.ptp(path) == 0 and 0.68 * path[0] <= middle <= 0.68 * path[0] + 0.32


@pytest.mark.parametrize("fit", ["crop", "follow", "blur"])
def test_black_bars_go_before_anything_fills_the_frame(tmp_path, fit):
    frames = np.pad(drifting("stream", 5)[:, 24:-24] // 2 + 60, [(0, 0), (24, 24), (0, 0), (0, 0)])
    shown = render(
        Edit.from_cuts([(write_video(tmp_path / "a.mp4", frames), 0, 0.2)]), tmp_path, aspect="9:16", fit=fit
    )[2]
    assert shown.mean(axis=(1, 2)).min() > 50
    detail = np.abs(np.diff(shown, axis=1)).mean(axis=(1, 2))
    assert (detail[:100].mean() < detail[140:180].mean() / 4) == (fit == "blur")


def test_the_dark_is_no_bar():
    night = np.zeros((180, 320, 3), np.uint8)
    night[40:140, 110:210] = 200
    assert without_bars(night) == without_bars(stills()["towers"]) == WHOLE


def lettered(folder, level, size=(320, 180), rate=25, text="Said.", **texts):
    path = write_video(folder / "a.mp4", [np.full((*size[::-1], 3), level, np.uint8)] * 3, rate=rate)
    edit = scripted([(path, 0, 2 / rate)], [text])
    return replace(edit, sentences=(replace(edit.sentences[0], **texts),))


@pytest.mark.parametrize("aspect", ["16:9", "9:16", "1:1"])
@pytest.mark.parametrize(
    "title", ["100% <b>Night</b> {x}", "The long night " * 19, "W" * 60], ids=["markup", "long", "one word"]
)
def test_titles_and_names_are_legible_on_white_and_inside_the_margins(tmp_path, aspect, title):
    edit = lettered(tmp_path, 255, title=title, name="Jane Doe, harbour master of the northern islands")
    light = render(edit, tmp_path, aspect=aspect, fit="crop")[0, ..., 1]
    (height, width), (rows, columns) = light.shape, np.nonzero(light < 200)
    assert 0.09 * width < columns.min() < columns.max() < 0.91 * width
    assert 0.1 * height < rows.min() < 0.45 * height and 0.66 * height < rows.max() < 0.9 * height
    assert np.median(light[rows, columns]) < 90


def test_thumbnail_footage_does_not_make_text_small_or_late(tmp_path):
    edit = lettered(tmp_path, 90, size=(298, 224), rate=3, text="We laughed so much 🚀👩🏽‍🚀")
    with pytest.warns(SkaldWarning, match="left out"):
        frames = render(edit, tmp_path, aspect="9:16", fit="crop", subtitles="burn")
    with av.open(tmp_path / "x.mp4") as video:
        assert (frames.shape[1:3], video.streams.video[0].average_rate) == ((1280, 720), 24)
    assert np.ptp(np.nonzero(frames[0, ..., 1] > 200)[0]) > 720 / 17


def test_joined_writing_is_refused_where_it_would_come_out_backwards(tmp_path, monkeypatch):
    monkeypatch.setattr(ImageFont.core, "HAVE_RAQM", False)
    with pytest.raises(OptionError, match="Raqm"):
        render(lettered(tmp_path, 90, title="صباح الخير"), tmp_path)


def test_each_clips_sound_is_levelled(tmp_path):
    cuts = [(write_film(tmp_path / f"{level}.mp4", 50, tone(500, 2, level)), 0, 2) for level in (0.6, 0.04)]
    samples = read_samples(Edit.from_cuts(cuts).render(tmp_path / "x.mp4", progress=False))
    assert level_db(samples[: 2 * RATE], 500) == pytest.approx(level_db(samples[2 * RATE :], 500), abs=1)
