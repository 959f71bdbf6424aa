"""Files with the oddities of phones, cameras and recorders, made here."""

import json
import sqlite3
import struct
from fractions import Fraction

import av
import numpy as np
import pytest
from sounds import RATE, level_db, read_samples, tone, write_film
from videos import drifting, number_of, numbered, read_frames, write_video

import skaldkit as sk
from skaldkit.editing.clock import clocks
from skaldkit.footage.finding import find_videos
from skaldkit.media.pictures import to_rgb
from skaldkit.media.sound import read_sound
from skaldkit.media.video import Video
from skaldkit.timeline.parts import Sound

PICTURE = numbered(0b1100101)


def first_frame(path):
    """As it is rendered. The detector must be able to read the file too."""
    assert len(sk.detect_shots(path)) >= 1
    return read_frames(sk.Edit.from_cuts([(path, 0, 0.08)]).render(path.with_name("x.mp4"), progress=False))[
        0
    ]


def with_box(path, before, box, parents):
    """Put a box into a MOV whose index comes last."""
    data = bytearray(path.read_bytes())
    index = data.rindex(b"moov")
    for at in (data.index(name, index) - 4 for name in parents):
        struct.pack_into(">I", data, at, struct.unpack_from(">I", data, at)[0] + len(box))
    at = data.index(before, index) - 4
    path.write_bytes(data[:at] + box + data[at:])


def with_matrix(path, a, b, c, d):
    data = bytearray(path.read_bytes())
    struct.pack_into(">5i", data, data.rindex(b"tkhd") + 44, *(value << 16 for value in (a, b, 0, c, d)))
    path.write_bytes(data)
    return path


def test_hlg_keeps_its_highlights_apart_and_its_mid_tones(tmp_path):
    def hlg(_, stream):
        stream.codec_context.color_trc, stream.codec_context.color_primaries = 18, 9

    ramp = np.tile(np.repeat([0.38, 0.75, 0.83, 0.91], 40)[None, :, None] * 255, (96, 1, 3)).astype(np.uint8)
    path = write_video(tmp_path / "a.mp4", [ramp] * 3, pix_fmt="yuv420p10le", prepare=hlg)
    grey, *bright = first_frame(path)[48, 20::40, 1].astype(int)
    assert 100 < grey < 118 and np.diff(bright).min() > 7 and 210 < bright[0] < bright[-1] < 252


@pytest.mark.parametrize(
    "matrix", [(-1, 0, 0, 1), (1, 0, 0, -1), (0, 1, 1, 0), (0, -1, -1, 0), (0, 1, -1, 0)]
)
def test_each_pixel_goes_where_the_matrix_sends_it(tmp_path, matrix):
    (a, b, c, d), (y, x) = matrix, np.indices(PICTURE.shape[:2])
    across, down = a * x + c * y, b * x + d * y
    expected = np.zeros((np.ptp(down) + 1, np.ptp(across) + 1, 3))
    expected[down - down.min(), across - across.min()] = PICTURE
    assert (
        np.abs(
            first_frame(with_matrix(write_video(tmp_path / "a.mov", [PICTURE] * 3), *matrix)) - expected
        ).mean()
        < 5
    )


def test_a_clean_aperture_hides_the_border(tmp_path):
    path = write_video(
        tmp_path / "a.mov", [np.pad(PICTURE, [(8, 8), (16, 16), (0, 0)], constant_values=255)] * 3
    )
    box = struct.pack(">I4s8I", 40, b"clap", 160, 1, 96, 1, 0, 1, 0, 1)
    with_box(path, b"avcC", box, [b"moov", b"trak", b"mdia", b"minf", b"stbl", b"stsd", b"avc1"])
    assert np.abs(first_frame(path) - PICTURE.astype(int)).mean() < 5


@pytest.mark.parametrize("tags", [(9, 1, 1), (10, 3, 8), (0, 0, 0), (3, 1, 14)])
def test_rare_and_reserved_colour_tags_are_no_obstacle(tmp_path, tags):
    def tag(_, stream):
        context = stream.codec_context
        context.color_trc, context.color_primaries, context.colorspace = tags

    frames = [av.VideoFrame.from_ndarray(PICTURE).reformat(format="yuv420p") for _ in range(3)]
    assert number_of(first_frame(write_video(tmp_path / "a.mp4", frames, prepare=tag))) == 0b1100101


def test_a_motion_photo_is_its_video_and_not_its_larger_still(tmp_path):
    def still(container, _):
        stream = container.add_stream("libx264", rate=1, width=640, height=384)
        container.mux(stream.encode(av.VideoFrame.from_ndarray(numbered(999, (640, 384)))) + stream.encode())

    with Video(write_video(tmp_path / "a.mp4", map(numbered, range(20)), prepare=still)) as video:
        assert [number_of(to_rgb(frame, (160, 96))) for frame in video.frames()] == list(range(20))


@pytest.mark.parametrize("suffix", [".mp4", ".mkv"])
@pytest.mark.parametrize("rate", [30, 60])
def test_standstills_do_not_lower_the_rate(tmp_path, rate, suffix):
    times_s = [
        at / rate for at in range(14 * rate) if at < rate or 6 * rate < at < 7 * rate or at > 13 * rate
    ]
    path = write_video(
        tmp_path / f"a{suffix}", map(numbered, range(len(times_s))), rate=rate, times_s=times_s
    )
    assert sk.Edit.from_cuts([(path, 0, 13)]).format()[1] == rate


def test_an_edit_list_that_asks_for_slow_motion_plays_every_frame_in_order(tmp_path):
    path = write_video(tmp_path / "a.mov", map(numbered, range(60)), rate=120)
    data = bytearray(path.read_bytes())
    at = data.rindex(b"elst") + 12
    struct.pack_into(">IiI", data, at, 4 * struct.unpack_from(">I", data, at)[0], 0, 1 << 14)
    path.write_bytes(data)
    edit = sk.Edit.from_cuts([(path, 0, sk.detect_shots(path).end_s.max())])
    assert list(map(number_of, read_frames(edit.render(tmp_path / "x.mp4", progress=False)))) == list(
        range(60)
    )


def write_channels(path, samples):
    """A WAV file that names no loudspeakers."""
    data, channels = (samples * 32767).astype("<i2").tobytes(), samples.shape[1]
    form = struct.pack("<IHHIIHH", 16, 1, channels, RATE, 2 * channels * RATE, 2 * channels, 16)
    path.write_bytes(
        b"RIFF"
        + struct.pack("<I", 36 + len(data))
        + b"WAVEfmt "
        + form
        + b"data"
        + struct.pack("<I", len(data))
        + data
    )
    return path


@pytest.mark.parametrize("channels", [4, 9, 12])
def test_microphones_without_a_layout_are_all_heard(tmp_path, channels):
    samples = np.zeros((RATE, channels))
    samples[:, 0], samples[:, -1] = tone(300, 1), tone(700, 1)
    heard = np.concatenate([piece for _, piece in read_sound(write_channels(tmp_path / "a.wav", samples))])
    assert min(level_db(ear, hertz) for ear in heard.T for hertz in (300, 700)) > -32


def test_a_voice_on_one_channel_is_in_both_ears(tmp_path):
    voice = write_channels(tmp_path / "a.wav", np.stack([np.zeros(RATE), tone(300, 1)], axis=1))
    cuts = sk.Edit.from_cuts([(write_film(tmp_path / "a.mp4", 25), 0, 1)])
    path = sk.Edit(cuts.timeline, sounds=(Sound.of("narration", voice),)).render(
        tmp_path / "x.mp4", progress=False
    )
    assert level_db(read_samples(path), 300) > -18


def exported(container, _):
    container.options["movflags"] = container.container_options["movflags"] = "use_metadata_tags"
    container.metadata["creation_time"] = "2026-04-20T09:00:00Z"
    container.metadata["com.apple.quicktime.creationdate"] = "2026-03-01T21:30:00-0800"


def test_adding_again_puts_right_what_an_earlier_version_read_wrongly(tmp_path):
    (footage := tmp_path / "footage" / "@eaDir").mkdir(parents=True)
    dated = write_video(footage.parent / "dated.mov", drifting("rocket", 20), prepare=exported)
    mirrored = with_matrix(write_video(footage.parent / "mirrored.mov", drifting("rabbit", 20)), -1, 0, 0, 1)
    copy = write_video(footage / "small.mp4", drifting("rocket", 20)[:, ::2, ::2])
    library = sk.Library(tmp_path / "x.library")
    library.add([dated, mirrored, copy], progress=False)
    library.put_features("mine", "1", dict.fromkeys(library.shots.index, b"kept"))
    with sqlite3.connect(library.path / "library.sqlite") as database:
        for key, info in database.execute("SELECT fingerprint, info FROM sources").fetchall():
            old = json.loads(info) | {"recorded": "2026-04-20T09:00:00", "rate": "13"}
            del old["still"]
            database.execute("UPDATE sources SET info = ? WHERE fingerprint = ?", [json.dumps(old), key])
    report = library.add(footage.parent, progress=False)
    assert (report.added, report.unchanged, report.proxies) == ([mirrored], [dated], [copy])
    shots = library.shots
    assert (
        shots.path.tolist() == [str(dated), str(mirrored)]
        and str(shots.recorded.iloc[0]) == "2026-03-01 21:30:00"
    )
    assert (
        library.source(shots.index[0]).info.rate == Fraction(25) and len(library.features("mine", "1")) == 2
    )
    assert not library.add(footage.parent, progress=False).added


@pytest.mark.parametrize(
    "name", ["Proxy/clip.mp4", "Proxies/clip_Proxy.mov", "Proxy/day/clip.mp4", "small/other name.mp4"]
)
def test_only_the_original_of_a_rough_copy_is_used(tmp_path, name):
    (tmp_path / name).parent.mkdir(parents=True)
    write_video(tmp_path / "clip.mp4", drifting("rocket", 30), rate=10)
    write_video(tmp_path / name, drifting("rocket", 30)[:, ::2, ::2], rate=10, options={"crf": "30"})
    write_video((tmp_path / name).with_name("alone.mp4"), drifting("rabbit", 30), rate=10)
    library = sk.Library(tmp_path / "x.library")
    library.add(tmp_path, progress=False)
    edit = sk.assemble(library, "A rocket. A rocket on its pad.", shots_per_sentence=1, progress=False)
    assert {clip.shot.source.path.name for clip in edit.timeline} == {"clip.mp4", "alone.mp4"}
    assert all(clip.shot.source.info.width == 320 for clip in edit.timeline)


def test_a_gopros_chapters_follow_one_another(tmp_path):
    names = ["GX010007.MP4", "GX020007.MP4", "GX010008.MP4"]
    library = sk.Library(tmp_path / "x.library")
    library.add(
        [write_video(tmp_path / name, [numbered(at)] * 9) for at, name in enumerate(names)], progress=False
    )
    [[order]] = clocks(contents := library.contents, np.arange(3), insist=False)
    assert [contents.paths[contents.sources[at]][-12:] for at in order] == names


def test_a_like_name_alone_makes_no_proxy(tmp_path):
    for name, count, step in [("beach/C1.mp4", 20, 1), ("sub/C1.mp4", 40, 2), ("day2/Proxy/C1.mp4", 20, 2)]:
        (tmp_path / name).parent.mkdir(parents=True)
        write_video(tmp_path / name, drifting("rocket", count)[:, ::step, ::step])
    assert len(find_videos(tmp_path).footage) == 3
