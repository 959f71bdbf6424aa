from dataclasses import replace
from fractions import Fraction
from itertools import pairwise
from pathlib import Path

import opentimelineio as otio
import pytest
from hypothesis import given, strategies as st

from skaldkit.export.timecode import DROP_FRAME_RATES, SMPTE_RATES, start_frame
from skaldkit.export.timelines import SUFFIXES
from skaldkit.media.source import Source
from skaldkit.media.video import VideoInfo
from skaldkit.timeline.edit import Edit
from skaldkit.timeline.frames import place, read_rate, standard_rate
from skaldkit.timeline.parts import Clip, Shot, Transition

INFO = VideoInfo(160, 96, Fraction(25), 100.0, None, True, "")
RATES = st.sampled_from(SMPTE_RATES)


@st.composite
def edits(draw):
    clips = []
    for _ in range(draw(st.integers(1, 12))):
        source = Source(Path("a.mp4").absolute(), "", (0, 0), replace(INFO, rate=draw(RATES)))
        start_s, length_s, spare_s = draw(st.floats(2, 50)), draw(st.floats(0.005, 3)), draw(st.floats(0, 1))
        shot = Shot(None, source, start_s - spare_s, start_s + length_s + spare_s, start_s)
        transition = Transition(draw(st.sampled_from(["cut", "dissolve", "fade"])), draw(st.floats(0, 2)))
        at_s = clips[-1].at_s + clips[-1].duration_s if clips else 0
        hold_s = draw(st.sampled_from([0, 0, 0, 0.13]))
        clips.append(Clip(shot, start_s, start_s + length_s, at_s, hold_s=hold_s, transition=transition))
    return Edit(tuple(clips))


@given(edits(), RATES)
def test_clips_tile_the_timeline_within_half_a_frame_of_their_times(edit, rate):
    placed = place(edit.timeline, rate)
    assert placed[0].first == 0
    assert placed[-1].end == pytest.approx(max(1, edit.duration_s * rate), abs=0.501)
    assert all(one.end == two.first and one.closing == two.opening for one, two in pairwise(placed))
    for item in placed:
        assert item.first == pytest.approx(item.clip.at_s * rate, abs=0.501)
        assert item.count >= max(1, item.opening.after + item.closing.before)
        start_s, end_s = item.source_span(rate)
        assert item.clip.shot.start_s <= start_s <= item.clip.start_s < end_s <= item.clip.shot.end_s


@pytest.mark.filterwarnings("ignore::skaldkit.SkaldWarning")
@given(edits(), RATES, st.sampled_from(list(SUFFIXES)))
def test_every_format_reads_back_as_long_as_the_render(edit, rate, suffix):
    text = SUFFIXES[suffix](edit, Path(f"x{suffix}"), rate, (160, 96), sound=True).text()
    adapter = otio.adapters.from_filepath(f"x{suffix}")
    timeline = adapter.read_from_string(text, **({"rate": float(rate)} if suffix == ".edl" else {}))
    track = timeline.video_tracks()[0]
    assert track.duration().value_rescaled_to(float(rate)) == pytest.approx(
        place(edit.timeline, rate)[-1].end
    )
    assert all(item.duration().value >= 0 for item in track)


@given(RATES, st.integers(0, 2_000_000), st.booleans())
def test_a_start_timecode_counts_frames_as_opentimelineio_does(rate, frame, drops):
    drops = drops and rate in DROP_FRAME_RATES
    label = otio.opentime.to_timecode(otio.opentime.RationalTime(frame, float(rate)), float(rate), drops)
    assert start_frame(replace(INFO, rate=rate, timecode=label), rate) == frame


def test_rates_are_read_as_people_mean_them():
    assert [str(read_rate(fps)) for fps in (29.97, "23.976", "23.98", "60000/1001", 25.0, 12.5)] == [
        *("30000/1001", "24000/1001", "24000/1001", "60000/1001", "25", "25/2")
    ]
    assert [str(standard_rate(Fraction(rate))) for rate in ("29.83", "30.02", "15", "1000")] == [
        *("30000/1001", "30", "15", "240")
    ]
