"""A CMX 3600 EDL: a numbered event for each piece, with its reel and its source and record timecodes."""

import re
from collections.abc import Iterator
from itertools import chain, count

from skaldkit.errors import warn
from skaldkit.export.layout import BLACK, File, Layout, Piece
from skaldkit.export.timecode import drops_frames, label

MAX_EVENTS = 999
_CHANNELS = {"Pictures": "V", "Source sound": "A", "Narration": "A2"}
_RESERVED = ["", "AX", "BL", "BLACK", "BARS"]
_MODES = {True: "FCM: DROP FRAME", False: "FCM: NON-DROP FRAME"}


class Edl(Layout):
    def cut_in(self, piece: Piece) -> list[Piece]:
        return [part.slid(0) for part in super().cut_in(piece)]  # a dissolve starts at its cut

    def text(self) -> str:
        events = [(_CHANNELS[name], piece) for name in _CHANNELS for piece in self.tracks[name]]
        if self.tracks["Music"]:
            warn("An EDL has two sound channels, so the music is left out. Export .xml or .otio to keep it.")
        if (total := len(events)) > MAX_EVENTS:
            warn(f"This EDL has {total} events, and some editors stop at {MAX_EVENTS}. Export .xml or .otio.")
        reels, drops = _reels([piece.file for _, piece in events]), self.drop_frame
        notes: dict[tuple[str, Piece], list[str]] = {event: [] for event in events}
        for text, at, _, colour in self.markers():
            under = next(piece for piece in reversed(self.pictures) if piece.first <= at)
            notes["V", under].append(f"* LOC: {label(at, self.rate, drops)} {colour:7} {text}")

        rows, ending_at = [f"TITLE: {self.name}", _MODES[drops], ""], {p.end: p for p in self.pictures}
        for number, (channel, piece) in enumerate(sorted(events, key=lambda event: event[1].first), 1):
            if drops != drops_frames(piece.file.info, self.rate):
                drops = not drops
                rows.append(_MODES[drops])
            lines = {"C": piece}
            if frames := piece.opening.after:  # the outgoing piece for no time at all, then the incoming one
                old = ending_at[piece.first]
                last = Piece(old.file, old.end, old.end, old.start + old.count)
                lines = {"C": last, f"D {frames:03}": piece}
            for kind, part in lines.items():
                reel, times = reels[part.file], self._timecodes(part)
                rows.append(f"{number:03}  {reel:8} {channel:5} {kind:8} {' '.join(times)}")
                rows += [f"M2   {reel:8}       000.0                {times[0]}"] if part.frozen else []
            rows += [*_comments(*lines.values()), *notes[channel, piece]]
        return "\n".join(rows) + "\n"

    def _timecodes(self, piece: Piece) -> list[str]:
        """Source in and out, in the file's own mode, then record in and out."""
        info, rate = piece.file.info, self.rate
        start, frames = piece.file.start_frame(rate) + round(piece.start), 1 if piece.frozen else piece.count
        source = [label(at, rate, drops_frames(info, rate)) for at in (start, start + frames)]
        return source + [label(at, rate, self.drop_frame) for at in (piece.first, piece.end)]


def _reels(files: list[File]) -> dict[File, str]:
    """Give each file a reel of its own, of up to 8 letters and digits."""
    reels = {BLACK: "BL"}
    for file in (file for file in files if file not in reels):
        stem = re.sub("[^A-Z0-9]", "", file.name.rpartition(".")[0].upper())
        names = chain([stem[:8]], (f"{stem[: 8 - len(str(number))]}{number}" for number in count(2)))
        reels[file] = next(name for name in names if name not in (*_RESERVED, *reels.values()))
    return reels


def _comments(*pieces: Piece) -> Iterator[str]:
    for side, piece in zip(("FROM", "TO"), pieces, strict=False):
        if piece.file is not BLACK:
            name, url = f"* {side} CLIP NAME:  {piece.file.name}", piece.file.path.as_uri()
            yield from [f"{name} FF", "* * FREEZE FRAME"] if piece.frozen else [name]
            if side == "TO":  # OpenTimelineIO reads a dissolve's file only from this comment
                yield f"* OTIO REFERENCE TO: {url}"
            yield f"* {side} CLIP: {url}"
