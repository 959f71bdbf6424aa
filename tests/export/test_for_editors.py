"""What Premiere and Resolve are reported to need, in the shape of Premiere's own export."""

import struct
from pathlib import PurePosixPath, PureWindowsPath
from xml.etree import ElementTree

import av
import numpy as np
import opentimelineio as otio
import pytest
from sounds import tone, write_film, write_wav
from videos import numbered, write_video

from skaldkit.export.xml import address
from skaldkit.timeline.edit import Edit
from skaldkit.timeline.parts import Sound


@pytest.fixture(scope="module")
def edit(tmp_path_factory):
    """Stereo at 44.1 kHz, a larger upright file, mono, and a voice that was recorded at 10 o'clock."""
    folder = tmp_path_factory.mktemp("for editors")

    def stereo(container, _):
        stream = container.add_stream("aac", rate=44_100, layout="stereo")
        frame = av.AudioFrame.from_ndarray(np.zeros((2, 88_200), np.float32), "fltp", "stereo")
        frame.sample_rate, frame.pts = 44_100, 0
        container.mux(stream.encode(frame) + stream.encode())

    paths = [
        write_video(folder / "café 1%.mp4", map(numbered, range(50)), prepare=stereo),
        write_video(
            folder / "phone.mp4",
            [numbered(1, (320, 192))] * 25,
            prepare=lambda _, own: own.set_display_rotation(-90),
        ),
        write_film(folder / "mono.mp4", 25, tone(300, 1)),
    ]
    wav = write_wav(folder / "voice.wav", tone(300, 2)).read_bytes()
    bext = b"bext" + struct.pack("<I338xQ256x", 602, 10 * 3600 * 48_000)
    (folder / "voice.wav").write_bytes(
        b"RIFF" + struct.pack("<I", len(wav) + len(bext) - 8) + b"WAVE" + bext + wav[12:]
    )
    return Edit(
        Edit.from_cuts([(path, 0, 1) for path in paths]).timeline,
        sounds=(Sound.of("narration", folder / "voice.wav"),),
    )


def test_an_otio_has_plain_paths(edit, tmp_path):
    clips = otio.adapters.read_from_file(str(edit.export(tmp_path / "x.otio"))).video_tracks()[0]
    assert [clip.media_reference.target_url for clip in clips] == [
        c.shot.source.path.as_posix() for c in edit.timeline
    ]


def test_the_xml_describes_each_files_sound_and_links_every_channel_to_its_picture(edit, tmp_path):
    root = ElementTree.parse(edit.export(tmp_path / "x.xml"))
    sounds = [
        (own.findtext("channelcount"), own.findtext("*/samplerate"))
        for own in root.findall(".//file/media/audio")
    ]
    assert sounds == [("2", "44100"), ("1", "48000"), ("1", "48000")]
    tracks = root.findall(".//sequence/media/audio/track")
    assert [track.findtext("clipitem/sourcetrack/trackindex") for track in tracks] == ["1", "2", "1", "1"]
    assert [track.get("currentExplodedTrackIndex") for track in tracks] == ["0", "1", None, None]
    items = root.findall(".//clipitem")
    assert [len(item.findall("link")) for item in items] == [3, 0, 2, 3, 3, 2, 0]
    for item, link in [(own, link) for own in items for link in own.findall("link")]:
        kind, track, place = (link.findtext(name) for name in ("mediatype", "trackindex", "clipindex"))
        other = root.find(f".//sequence/media/{kind}/track[{track}]/clipitem[{place}]")
        assert (other.get("id"), other.findtext("name")) == (
            link.findtext("linkclipref"),
            item.findtext("name"),
        )


def test_the_xml_scales_and_turns_what_premiere_would_not(edit, tmp_path):
    items = ElementTree.parse(edit.export(tmp_path / "x.xml")).findall(
        ".//sequence/media/video/track/clipitem"
    )
    assert [[own.text for own in item.findall("filter/effect/parameter/value")] for item in items] == [
        [],
        ["30.00", "90"],
        [],
    ]


@pytest.mark.parametrize("suffix", [".otio", ".xml", ".edl"])
def test_a_broadcast_wav_keeps_its_start_time(edit, tmp_path, suffix):
    path = edit.export(tmp_path / f"x{suffix}")
    timeline = otio.adapters.read_from_file(str(path), **({"rate": 25} if suffix == ".edl" else {}))
    assert timeline.audio_tracks()[-1][0].source_range.start_time.to_seconds() == 36_000


@pytest.mark.parametrize(
    ("path", "expected"),
    [
        (PureWindowsPath(r"D:\my films\a#1.mov"), "file://localhost/D%3a/my%20films/a%231.mov"),
        (PureWindowsPath(r"\\nas\films\a.mov"), "file://nas/films/a.mov"),
        (PurePosixPath("/films/é.mov"), "file://localhost/films/%C3%A9.mov"),
    ],
)
def test_paths_are_written_as_premiere_writes_them(path, expected):
    assert address(path) == expected
