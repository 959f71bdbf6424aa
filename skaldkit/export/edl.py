"""A CMX 3600 EDL. OpenTimelineIO's adapter writes the events of one track; this adds what it leaves out.

That is sound, markers as typed, reels that tell files apart, and drop-frame only where the footage has it.
"""

import re
from dataclasses import dataclass
from fractions import Fraction
from itertools import chain, count

import opentimelineio as otio
from opentimelineio.opentime import RationalTime, from_timecode, to_timecode

from skaldkit.errors import warn
from skaldkit.export.timecode import drops_frames
from skaldkit.export.tracks import Tracks

MAX_EVENTS = 999
_CHANNELS = {"Pictures": "V", "Source sound": "A", "Narration": "A2"}
_RESERVED = ["", "AX", "BL", "BLACK", "BARS"]
_EVENT = re.compile(r"(\d+)  (\S+) +V +(C|D \d+) +(\S+) (\S+) (\S+) (\S+)")


@dataclass
class _Event:
    channel: str
    lines: list[
        tuple[str, str, list[int]]
    ]  # reel, kind, and source and record in and out; two for a dissolve
    comments: list[str]

    @property
    def at(self) -> int:
        return self.lines[0][2][2]


def edl_text(timeline: otio.schema.Timeline, tracks: Tracks) -> str:
    rate, record_drops = tracks.rate, tracks.drop_frame
    reels = _name_reels(timeline)
    sources = {item.clip.shot.source for item in tracks.placed}
    dropping = {
        reels[source.path.absolute().as_uri()] for source in sources if drops_frames(source.info, rate)
    }
    events = [event for track in timeline.tracks if track.name in _CHANNELS for event in _events(track, rate)]
    pictures = [event for event in events if event.channel == "V"]
    for marker in timeline.tracks.markers:
        at = round(marker.marked_range.start_time.value)
        event = next(event for event in reversed(pictures) if event.at <= at)
        event.comments.append(f"* LOC: {_label(at, rate, record_drops)} {marker.color:7} {marker.name}")
    if any(track.name not in _CHANNELS for track in timeline.tracks):
        warn("An EDL has two sound channels, so the music is left out. Export .xml or .otio to keep it.")
    if len(events) > MAX_EVENTS:
        warn(
            f"This EDL has {len(events)} events, and some editors stop at {MAX_EVENTS}. Export .xml or .otio."
        )

    rows, drops = [f"TITLE: {timeline.name}", _mode(record_drops), ""], record_drops
    for number, event in enumerate(sorted(events, key=lambda event: event.at), 1):
        reel, _, (start, *_) = event.lines[-1]
        if drops != (reel in dropping):
            drops = not drops
            rows.append(_mode(drops))
        for name, kind, frames in event.lines:
            modes = [name in dropping] * 2 + [record_drops] * 2
            labels = " ".join(_label(frame, rate, mode) for frame, mode in zip(frames, modes, strict=True))
            rows.append(f"{number:03}  {name:8} {event.channel:5} {kind:8} {labels}")
        freeze = f"M2   {reel:8}       000.0                {_label(start, rate, drops)}"
        rows += [freeze if comment.startswith("M2") else comment for comment in event.comments]
    return "\n".join(rows) + "\n"


def _name_reels(timeline: otio.schema.Timeline) -> dict[str, str]:
    """Give each file a reel of its own, of up to 8 letters and digits."""
    reels: dict[str, str] = {}
    for clip in timeline.find_clips():
        if not isinstance(clip.media_reference, otio.schema.ExternalReference):
            continue
        url = clip.media_reference.target_url
        if url not in reels:
            stem = re.sub("[^A-Z0-9]", "", clip.name.rpartition(".")[0].upper())
            names = chain([stem[:8]], (f"{stem[: 8 - len(str(number))]}{number}" for number in count(2)))
            reels[url] = next(name for name in names if name not in (*_RESERVED, *reels.values()))
        clip.metadata["cmx_3600"] = {"reel": reels[url]}
    return reels


def _events(track: otio.schema.Track, rate: Fraction) -> list[_Event]:
    alone = otio.schema.Timeline(tracks=[track.deepcopy()])
    alone.tracks[0].kind = otio.schema.TrackKind.Video
    events: dict[str, _Event] = {}
    for row in otio.adapters.write_to_string(alone, "cmx_3600", rate=round(rate)).splitlines():
        if line := _EVENT.fullmatch(row):
            number, reel, kind, *labels = line.groups()
            event = events.setdefault(number, _Event(_CHANNELS[track.name], [], []))
            event.lines.append(
                (reel, kind, [round(from_timecode(label, round(rate)).value) for label in labels])
            )
        elif row:
            if row.startswith("* TO CLIP: "):  # OpenTimelineIO reads a dissolve's file only from this comment
                event.comments.append(row.replace("TO CLIP", "OTIO REFERENCE TO", 1))
            event.comments.append(row)
    return list(events.values())


def _label(frame: int, rate: Fraction, drops: bool) -> str:
    return to_timecode(RationalTime(frame, float(rate)), float(rate), drops)


def _mode(drops: bool) -> str:
    return "FCM: DROP FRAME" if drops else "FCM: NON-DROP FRAME"
