"""Whatever a camera wrote is indexed and previewed as the same picture."""

from fractions import Fraction

import av
import numpy as np
import pytest
from PIL import Image
from videos import stills, write_video

import skaldkit as sk
from skaldkit.media.pictures import to_rgb
from skaldkit.media.video import Video

SIZE = (352, 198)


def tagged(**fields):
    def prepare(_, stream):
        for name, value in fields.items():
            setattr(stream.codec_context, name, value)

    return prepare


def as_hdr(rgb, curve):
    """An SDR picture as BT.2408 places it in HDR: BT.2020 primaries, with white at 203 cd/m2."""
    to_bt2020 = np.array([[0.6274, 0.3293, 0.0433], [0.0691, 0.9195, 0.0114], [0.0164, 0.0880, 0.8956]])
    nits = 203 * (rgb / 255) ** 2.4 @ to_bt2020.T
    if curve == "pq":
        power = (nits / 10_000) ** 0.1593017578125
        signal = ((0.8359375 + 18.8515625 * power) / (1 + 18.6875 * power)) ** 78.84375
    else:
        scene = (nits / 1000) ** (1 / 1.2)
        logarithmic = 0.17883277 * np.log(np.maximum(12 * scene - 0.28466892, 1e-6)) + 0.55991073
        signal = np.where(scene <= 1 / 12, np.sqrt(3 * scene), logarithmic)
    frame = av.VideoFrame.from_ndarray((255 * signal).round().astype(np.uint8), format="rgb24")
    return frame.reformat(format="yuv420p10le", dst_colorspace="bt2020", dst_color_range="MPEG")


def resized(rgb, size):
    return np.asarray(Image.fromarray(rgb).resize(size))


def in_range(rgb, size, colour_range):
    frame = av.VideoFrame.from_ndarray(resized(rgb, size), format="rgb24")
    return frame.reformat(format="yuv420p", dst_colorspace="itu709", dst_color_range=colour_range)


def hdr_options(transfer):
    return {"pix_fmt": "yuv420p10le", "prepare": tagged(color_trc=transfer, color_primaries=9, colorspace=9)}


KINDS = {  # how to store the picture, and how to write the file
    "4k.mp4": (lambda rgb: in_range(rgb, (3840, 2160), "MPEG"), {"prepare": tagged(colorspace=1)}),
    "full range.mkv": (
        lambda rgb: in_range(rgb, SIZE, "JPEG"),
        {"prepare": tagged(colorspace=1, color_range=2)},
    ),
    "pq.mov": (lambda rgb: as_hdr(rgb, "pq"), hdr_options(16)),
    "hlg.mov": (lambda rgb: as_hdr(rgb, "hlg"), hdr_options(18)),
    "anamorphic.mp4": (
        lambda rgb: resized(rgb, (176, 198)),
        {"prepare": tagged(sample_aspect_ratio=Fraction(2))},
    ),
    "rotated.mp4": (
        lambda rgb: np.rot90(rgb, -1),
        {"prepare": lambda _, stream: stream.set_display_rotation(90)},
    ),
    "interlaced.MTS": (
        lambda rgb: resized(rgb, (704, 396)),
        {"options": {"x264-params": "tff=1"}, "container_format": "mpegts"},
    ),
    "odd size.webm": (
        lambda rgb: resized(rgb, (353, 199)),
        {"codec": "libvpx-vp9", "options": {"crf": "15"}},
    ),
    "av1.mp4": (lambda rgb: rgb, {"codec": "libsvtav1", "options": {"preset": "12", "crf": "10"}}),
    "prores.mov": (lambda rgb: rgb, {"codec": "prores", "pix_fmt": "yuv422p10le"}),
    "mpeg2.mxf": (
        lambda rgb: resized(rgb, (704, 396)),
        {"codec": "mpeg2video", "options": {"qmin": "1", "qmax": "2"}},
    ),
}


@pytest.mark.parametrize("name", KINDS)
def test_each_kind_is_indexed_and_previewed_upright_in_its_shape_and_colours(tmp_path, name):
    picture, (store, options) = stills()["rabbit"], KINDS[name]
    library = sk.Library(tmp_path / "library")
    assert (
        library.add(write_video(tmp_path / name, [store(picture)] * 10, **options), progress=False).skipped
        == {}
    )
    (shot,) = library.shots.itertuples()
    assert (shot.start_s, shot.end_s) == pytest.approx((0, 0.4), abs=1e-3)
    assert library.embeddings[0] @ library.encoder.embed_images([picture])[0] > 0.95
    with Video(library.proxy(shot.Index)) as proxy:
        assert proxy.info.width / proxy.info.height == pytest.approx(16 / 9, abs=0.02)
        shown = resized(to_rgb(proxy.frame_at(0.2), SIZE), (44, 25))
    assert np.abs(shown - resized(picture, (44, 25)).astype(int)).mean() < (12 if ".mov" in name else 4)
