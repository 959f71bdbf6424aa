"""Exports are read by OpenTimelineIO and pycmx, played out frame by frame, and set against the render."""

import json
import math
import shutil
from dataclasses import replace
from fractions import Fraction
from pathlib import Path
from urllib.parse import urlparse
from urllib.request import url2pathname
from xml.etree import ElementTree

import numpy as np
import opentimelineio as otio
import pycmx
import pytest
from hypothesis import given, strategies as st
from sounds import held, in_shots, scripted, tone, write_film, write_wav
from videos import number_of, read_frames

from skaldkit.errors import FileError, FootageError, OptionError, SkaldError, SkaldWarning
from skaldkit.timeline.edit import Edit
from skaldkit.timeline.parts import Sound

NTSC = Fraction(30000, 1001)
FORMATS = [".otio", ".edl", ".xml"]
TEXT = 'Zoë said "<b>100%</b> & more" --> done.'


def camera(path, count, rate, timecode, *tracks, first=0):
    def stamp(container, *_):
        container.metadata["timecode"] = timecode

    return write_film(path, count, *tracks, rate=rate, first=first, tag=stamp)


@pytest.fixture(scope="module")
def footage(tmp_path_factory):
    folder = tmp_path_factory.mktemp("footage")
    return {
        "a": camera(folder / "Interview take 1 & 100% café.mov", 150, 25, "10:00:00:00", tone(300, 6)),
        "b": camera(folder / "Interview take 2.mov", 150, 25, "01:02:03:04", first=300),
        "drop": camera(folder / "drop.mov", 150, NTSC, "00:00:58;00"),
        "whole": camera(folder / "whole.mov", 150, NTSC, "01:00:58:00", first=300),
    }


def read(path, rate):
    return otio.adapters.read_from_file(str(path), **({"rate": float(rate)} if path.suffix == ".edl" else {}))


def file_of(clip):
    url = clip.media_reference.target_url
    return Path(url2pathname(urlparse(url).path) if url.startswith("file:") else url)


def played(path, rate, timecodes):
    """What an editor shows at each frame: the number in the source's picture, or None for black."""
    shown, timeline = [], read(path, rate)
    for item in timeline.video_tracks()[0]:
        if isinstance(item, otio.schema.Transition):
            continue
        frames = round(item.duration().value_rescaled_to(float(rate)))
        if not isinstance(getattr(item, "media_reference", None), otio.schema.ExternalReference):
            shown += [None] * frames
            continue
        timecode, own_rate = timecodes[file_of(item)]
        start_s = (
            item.source_range.start_time - otio.opentime.from_timecode(timecode, own_rate)
        ).to_seconds()
        numbers = [number_of(frame) for frame in read_frames(file_of(item))]
        step_s = 0 if item.effects else 1 / rate
        shown += [numbers[math.floor((start_s + at * step_s) * own_rate + 1e-3)] for at in range(frames)]
    return shown


def rendered(edit, folder, **options):
    return [
        number_of(frame) for frame in read_frames(edit.render(folder / "x.mp4", progress=False, **options))
    ]


def timecodes_of(footage):
    labels = {"a": "10:00:00:00", "b": "01:02:03:04", "drop": "00:00:58;00", "whole": "01:00:58:00"}
    return {footage[name]: (label, 25 if len(name) == 1 else float(NTSC)) for name, label in labels.items()}


@pytest.mark.parametrize("suffix", FORMATS)
@pytest.mark.parametrize(("one", "two", "rate"), [("a", "b", 25), ("drop", "whole", NTSC)])
def test_an_export_plays_the_frames_of_the_render(footage, tmp_path, suffix, one, two, rate):
    one, two = footage[one], footage[two]
    cuts = [(one, 1.51, 2.53), (two, 0, 0.33), (one, 1.51, 2.53), (two, 1.8, 2.21), (one, 4, 4.5)]
    edit = held(Edit.from_cuts(cuts), 3, 0.2)
    assert played(edit.export(tmp_path / f"x{suffix}"), rate, timecodes_of(footage)) == rendered(
        edit, tmp_path
    )


@pytest.mark.parametrize("suffix", FORMATS)
def test_mixed_rates_cut_on_the_same_frames_and_show_the_same_moments(footage, tmp_path, suffix):
    fast = camera(tmp_path / "fast.mov", 200, 50, "02:00:00:00", first=600)
    edit = Edit.from_cuts(
        [(footage["a"], 0, 2.01), (fast, 1.02, 1.55), (fast, 3.2, 3.9), (footage["a"], 5, 5.3)]
    )
    shown = played(
        edit.export(tmp_path / f"x{suffix}"), 25, timecodes_of(footage) | {fast: ("02:00:00:00", 50)}
    )
    assert np.abs(np.subtract(shown, rendered(edit, tmp_path))).max() == (0 if suffix == ".otio" else 1)


def test_an_edl_labels_each_source_in_its_own_timecode(footage, tmp_path):
    edit = scripted(
        [(footage["drop"], 59 / NTSC, 119 / NTSC), (footage["whole"], 59 / NTSC, 89 / NTSC)], [TEXT, ""]
    )
    with edit.export(tmp_path / "x.edl").open(encoding="utf-8") as file:
        edits = [event.edits[0] for event in pycmx.parse_cmx3600(file).events]
    assert [(e.source, e.source_in, e.source_out, e.record_in, e.record_out) for e in edits] == [
        ("DROP", "00:00:59;29", "00:01:02;01", "00:00:00;00", "00:00:02;00"),
        ("WHOLE", "01:00:59:29", "01:01:00:29", "00:00:02;00", "00:00:03;00"),
    ]
    rows = (tmp_path / "x.edl").read_text(encoding="utf-8").splitlines()
    assert [row for row in rows if row.startswith("FCM")] == ["FCM: DROP FRAME", "FCM: NON-DROP FRAME"]
    assert f"* LOC: 00:00:00;00 GREEN   {TEXT}" in rows


def test_non_drop_timecode_wraps_at_midnight(tmp_path):
    edit = Edit.from_cuts([(camera(tmp_path / "late.mov", 90, NTSC, "23:59:59:00"), 0, 60 / NTSC)])
    assert " 23:59:59:00 00:00:01:00 " in edit.export(tmp_path / "x.edl").read_text(encoding="utf-8")
    xml = ElementTree.parse(edit.export(tmp_path / "x.xml"))
    assert xml.findtext(".//file/timecode/string") == "23:59:59:00"


def test_files_with_like_names_get_reels_of_their_own(footage, tmp_path):
    with (
        Edit.from_cuts([(footage["a"], 0, 1), (footage["b"], 0, 1)]).export(tmp_path / "x.edl").open() as file
    ):
        edits = [event.edits[0] for event in pycmx.parse_cmx3600(file).events]
    assert [(e.source, e.channels.video) for e in edits] == [
        ("INTERVIE", True),
        ("INTERVIE", False),
        ("INTERVI2", True),
    ]


def test_the_xml_gives_its_size_and_rate_and_each_files_timecode(footage, tmp_path):
    edit = Edit.from_cuts([(footage["drop"], 60 / NTSC, 120 / NTSC), (footage["a"], 1, 1.5)])
    sequence = ElementTree.parse(edit.export(tmp_path / "x.xml", aspect="9:16")).find(".//sequence")
    picture = sequence.find("media/video/format/samplecharacteristics")
    found = [picture.findtext(name) for name in ("width", "height", "rate/timebase", "rate/ntsc")]
    assert found == ["96", "170", "30", "TRUE"]
    names = ("start", "end", "in", "out", "file/timecode/string", "file/timecode/displayformat")
    assert [
        [item.findtext(name) for name in names] for item in sequence.findall("media/video/track/clipitem")
    ] == [
        ["0", "60", "60", "120", "00:00:58;00", "DF"],
        ["60", "75", "30", "45", "10:00:00:00", "NDF"],
    ]


@pytest.mark.parametrize("suffix", FORMATS)
@pytest.mark.parametrize("kind", ["dissolve", "fade"])
def test_transitions_cover_the_frames_that_they_do_in_the_render(footage, tmp_path, suffix, kind):
    cuts = [(footage["a"], 1, 2), (footage["b"], 3, 4), (footage["a"], 4, 5)]
    edit = in_shots(Edit.from_cuts(cuts, transition=kind, transition_s=0.36), 0.5)
    path = edit.export(tmp_path / f"x{suffix}")
    track = read(path, 25).video_tracks()[0]
    covered = set()
    for number, item in enumerate(track):
        if isinstance(item, otio.schema.Transition):
            span = track.range_of_child_at_index(number)
            covered |= set(range(round(span.start_time.value), round(span.end_time_exclusive().value)))
    assert covered == {*range(21, 30), *range(46, 55)}
    shown, seen = played(path, 25, timecodes_of(footage)), rendered(edit, tmp_path)
    assert [(at, n) for at, n in enumerate(shown) if at not in covered] == [
        (at, n) for at, n in enumerate(seen) if at not in covered
    ]
    assert (None in shown or "Dip to Color" in path.read_text(encoding="utf-8")) == (kind == "fade")


@pytest.mark.parametrize("suffix", FORMATS)
def test_a_dissolve_is_shortened_rather_than_reach_into_the_next_shot(footage, tmp_path, suffix):
    edit = Edit.from_cuts([(footage["a"], 1, 2), (footage["b"], 3, 4)], transition="dissolve")
    for margin_s, frames in ((0, []), (0.08, [4])):
        with pytest.warns(SkaldWarning, match="into clips 1 are shorter"):
            track = read(in_shots(edit, margin_s).export(tmp_path / f"x{suffix}"), 25).video_tracks()[0]
        assert [item.duration().value for item in track if isinstance(item, otio.schema.Transition)] == frames


@pytest.mark.parametrize(("rate", "conformed"), [(15, 30), (120, 60)])
@pytest.mark.parametrize("suffix", [".edl", ".xml"])
def test_a_rate_without_timecode_is_conformed(tmp_path, suffix, rate, conformed):
    edit = Edit.from_cuts([(write_film(tmp_path / "a.mp4", 2 * rate, rate=rate), 1, 2)])
    with pytest.warns(SkaldWarning, match=f"at {conformed} fps"):
        (clip,) = read(edit.export(tmp_path / f"x{suffix}"), conformed).find_clips()
    assert (clip.source_range.start_time.value, clip.duration().value) == (conformed, conformed)
    with pytest.raises(OptionError, match=r"23\.976, 24, 25"):
        edit.export(tmp_path / f"x{suffix}", fps=rate)


@pytest.fixture
def whole_edit(footage, tmp_path):
    """An edit with everything that one can hold, whose files are all in the folder `project`."""
    (media := tmp_path / "project" / "media").mkdir(parents=True)
    a, b = (shutil.copy(footage[name], media) for name in "ab")
    edit = in_shots(scripted([(a, 1, 2), (b, 1 + 1 / 3, 3)], [TEXT, "Two."], transition="dissolve"), 0.5)
    first, second = edit.timeline
    spare = replace(
        second.shot, id="b-1", similarity=np.float32(0.3), scores={"style": 1 / 3}, thumbnail=b"\xff"
    )
    speech = Sound.of("narration", write_wav(tmp_path / "cached.wav", tone(500, 1.6)))
    sounds = tuple(
        replace(speech, start_s=start_s, end_s=start_s + 0.8, at_s=at_s, synthesised=True)
        for start_s, at_s in ((0.0, 0.0), (0.8, 1.0))
    )
    timeline = (replace(first, runners_up=(spare,)), replace(second, coherence=np.float64(0.1)))
    edit = replace(edit, timeline=timeline, sounds=sounds, rating=3.5)
    return edit.with_music(write_wav(media / "music.wav", tone(700, 2)))


def test_a_saved_edit_comes_back_whole_even_after_the_cache_is_emptied(whole_edit, tmp_path):
    path = whole_edit.save(tmp_path / "project" / "x.otio")
    (tmp_path / "cached.wav").unlink()
    loaded = Edit.load(path)
    assert loaded == whole_edit
    assert loaded.timeline[0].runners_up[0].thumbnail == b"\xff"
    assert Edit.load(loaded.save(path)) == whole_edit
    assert len(rendered(loaded, tmp_path)) == 67


@pytest.mark.parametrize("suffix", FORMATS)
@pytest.mark.filterwarnings("ignore:An EDL has two sound channels")
def test_narration_is_a_track_and_each_sentence_a_marker(whole_edit, tmp_path, suffix):
    timeline = read(whole_edit.export(tmp_path / "project" / f"x{suffix}"), 25)
    _, narration, *music = timeline.audio_tracks()
    spans = [
        (c.range_in_parent().start_time, c.source_range.start_time, c.duration())
        for c in narration.find_clips()
    ]
    assert [[time.value for time in span] for span in spans] == [[0, 0, 20], [25, 20, 20]]
    assert file_of(narration[0]).parent == tmp_path / "project"
    assert file_of(narration[0]).read_bytes() == (tmp_path / "cached.wav").read_bytes()
    assert [clip.duration().value for track in music for clip in track] == (
        [] if suffix == ".edl" else [50, 17]
    )
    markers = [
        *timeline.tracks.markers,
        *(marker for clip in timeline.find_clips() for marker in clip.markers),
    ]
    assert [(m.marked_range.start_time.value, m.name) for m in markers] == [(0, TEXT), (25, "Two.")]


@pytest.mark.parametrize("move", [shutil.move, shutil.copytree])
def test_an_edit_that_travels_with_its_footage_uses_that_footage(whole_edit, tmp_path, move):
    whole_edit.save(tmp_path / "project" / "x.otio")
    move(tmp_path / "project", tmp_path / "elsewhere")
    loaded = Edit.load(tmp_path / "elsewhere" / "x.otio")
    shots = [loaded.timeline[0].shot, *loaded.timeline[0].runners_up]
    paths = [shot.source.path for shot in shots] + [sound.path for sound in loaded.sounds]
    assert all(path.is_relative_to(tmp_path / "elsewhere") for path in paths)
    assert rendered(loaded, tmp_path)[:3] == [25, 26, 27]


def test_footage_that_moved_alone_is_missed_before_rendering_and_found_by_content(whole_edit, tmp_path):
    path = whole_edit.save(tmp_path / "x.otio")
    (tmp_path / "project" / "media").rename(tmp_path / "drive")
    (tmp_path / "drive" / "Interview take 2.mov").rename(tmp_path / "drive" / "renamed.mov")
    with pytest.raises(FootageError, match=r"take 2\.mov is gone"):
        Edit.load(path).render(tmp_path / "x.mp4")
    assert rendered(Edit.load(path, footage=tmp_path / "drive"), tmp_path)[-1] == 374


def test_changes_made_in_another_program_are_not_passed_over(whole_edit, tmp_path):
    path = whole_edit.save(tmp_path / "x.otio")
    timeline = read(path, 25)
    timeline.name, timeline.tracks[0][0].name = "renamed", "too"
    otio.adapters.write_to_file(timeline, str(path))
    assert Edit.load(path) == whole_edit
    clip = timeline.tracks[0][0]
    clip.source_range = clip.source_range.duration_extended_by(otio.opentime.RationalTime(-1, 25))
    otio.adapters.write_to_file(timeline, str(path))
    with pytest.raises(FileError, match="changed in another program"):
        Edit.load(path)
    assert Edit.load(path, as_saved=True) == whole_edit


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "damaged"),
        ("[" * 100_000, "damaged"),
        ("[]", "holds no edit"),
        (otio.schema.Timeline().to_json_string(), "holds no edit"),
        ('{"metadata": {"skaldkit": {"version": 99}}}', "Upgrade skaldkit"),
        ('{"metadata": {"skaldkit": {"version": 1}}}', "damaged"),
    ],
    ids=range(6),
)
def test_a_file_that_is_no_saved_edit_is_refused(tmp_path, content, message):
    (tmp_path / "x.otio").write_text(content)
    with pytest.raises(FileError, match=message):
        Edit.load(tmp_path / "x.otio")


def places(value):
    for key, child in value.items() if isinstance(value, dict) else enumerate(value):
        yield value, key
        if isinstance(child, dict | list):
            yield from places(child)


@pytest.mark.filterwarnings("ignore::skaldkit.SkaldWarning")
def test_one_wrong_value_anywhere_gives_a_message_or_an_edit_that_works(whole_edit, tmp_path):
    text = whole_edit.save(tmp_path / "x.otio").read_text(encoding="utf-8")
    wrong = st.sampled_from([None, -1, 0, 10**30, math.nan, math.inf, "", "\0", [], {}, True])

    @given(st.integers(0, 1000), wrong)
    def check(number, value):
        document = json.loads(text)
        saved = json.loads(document["metadata"]["skaldkit"]["edit"])
        parent, key = (found := list(places(saved)))[number % len(found)]
        parent[key] = value
        document["metadata"]["skaldkit"]["edit"] = json.dumps(saved)
        (tmp_path / "y.otio").write_text(json.dumps(document))
        try:
            frames = rendered(Edit.load(tmp_path / "y.otio"), tmp_path, size=(32, 32))
        except SkaldError as error:
            assert str(tmp_path) in str(error) or "is gone" in str(error)
        else:
            assert len(frames) == 67

    check()


def test_version_2_opens_whole(whole_edit, tmp_path):
    added = [
        "still",
        "speech",
        "planned_s",
        "pinned",
        "quoted",
        "clip",
        "clip_s",
        "title",
        "name",
        "pause_s",
        "where",
        "pace",
        "script",
        "options",
        "origin",
    ]
    document = json.loads(whole_edit.save(tmp_path / "x.otio").read_text(encoding="utf-8"))
    ours = document["metadata"]["skaldkit"]
    saved = json.loads(ours["edit"], object_hook=lambda own: {key: own[key] for key in own.keys() - added})
    del saved["edit"]["style"]
    ours |= {"version": 2, "edit": json.dumps(saved)}
    (tmp_path / "x.otio").write_text(json.dumps(document))
    assert Edit.load(tmp_path / "x.otio") == whole_edit
