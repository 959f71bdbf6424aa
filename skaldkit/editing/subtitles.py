"""The script as timed, readable lines, and those as SRT, WebVTT or the samples of an MP4 track."""

import html
import math
import re
import struct
import textwrap
import unicodedata
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from fractions import Fraction
from pathlib import Path

from skaldkit.editing.edit import Edit
from skaldkit.editing.layout import frame_of
from skaldkit.errors import FileError, SkaldWarning, check_choice
from skaldkit.files import cache_folder, fingerprint, replacing

KINDS = ("srt", "vtt", "burn")
LINE_LENGTH = 42
NARROW_LINE_LENGTH = 28  # in an upright or square picture
_JOINER = "\u2060"  # invisible
# SRT has no escapes. These are the places where a player would take the text for markup or for a time.
_MARKUP = re.compile(r"<(?=/?[A-Za-z][^<>]*>)|\{(?=\\|[A-Za-z]:)|\\(?=[Nnh])|:(?=\d+[,.]\d+ *-->)")


@dataclass(frozen=True)
class Cue:
    start_ms: int
    end_ms: int
    text: str  # one or two lines


def subtitle_kind(subtitles: bool | str | None) -> str | None:
    """One of KINDS, or None for no subtitles."""
    kind = "srt" if subtitles is True else subtitles or None
    check_choice("subtitles", kind, (None, *KINDS))
    return kind


def asked_cues(edit: Edit, subtitles: bool | str | None, size: tuple[int, int], rate: Fraction) -> list[Cue]:
    """The cues for a picture of `size`, if `subtitles` asks for any."""
    if not subtitles:
        return []
    found = cues(edit, rate, LINE_LENGTH if size[0] > size[1] else NARROW_LINE_LENGTH)
    if not found:
        warnings.warn("The edit has no spoken text, so it gets no subtitles.", SkaldWarning, stacklevel=4)
    return found


@contextmanager
def sidecar(cues: Sequence[Cue], path: Path) -> Iterator[None]:
    """Write an .srt or .vtt once the block completes. It replaces only our own, unedited subtitles."""
    ours = cache_folder("subtitles")  # an empty file for the fingerprint of each
    with replacing(path) as draft:
        draft.write_bytes((srt if path.suffix == ".srt" else vtt)(cues).encode())
        (ours / fingerprint(draft)).touch()
        if path.exists() and not (ours / fingerprint(path)).exists():
            raise FileError(
                f"The subtitles would overwrite {path}, which was edited or is not skaldkit's. "
                "Move that file away, or choose another name."
            )
        yield


def cues(edit: Edit, rate: Fraction, line_length: int = LINE_LENGTH) -> list[Cue]:
    """Each sentence over its own pictures. A long one comes in parts, each for its share of the letters."""
    found = []
    for sentence in edit.sentences:
        parts = _parts(sentence.text, line_length)
        begin_s, end_s = sentence.at_s, sentence.at_s + sentence.duration_s
        spoken = [s for s in edit.sounds if s.synthesised and begin_s <= s.at_s + 1e-6 < end_s]
        said_s = spoken[0].at_s + spoken[0].end_s - spoken[0].start_s if spoken else end_s
        letters, done, times_s = sum(map(len, parts)), 0, [begin_s]
        for part in parts[:-1]:
            done += len(part)
            times_s.append(begin_s + (min(said_s, end_s) - begin_s) * done / letters)
        times_ms = [int(1000 * frame_of(time_s, rate) / rate) for time_s in (*times_s, end_s)]
        found += [Cue(*cue) for cue in zip(times_ms, times_ms[1:], parts, strict=False) if cue[0] < cue[1]]
    return found


def srt(cues: Sequence[Cue]) -> str:
    return "".join(
        f"{number}\n{_times(cue, ',')}\n{_MARKUP.sub(lambda mark: mark[0] + _JOINER, cue.text)}\n\n"
        for number, cue in enumerate(cues, 1)
    )


def vtt(cues: Sequence[Cue]) -> str:
    blocks = (f"{_times(cue, '.')}\n{html.escape(cue.text, quote=False)}\n\n" for cue in cues)
    return "WEBVTT\n\n" + "".join(blocks)


def track_samples(cues: Sequence[Cue]) -> Iterator[tuple[int, int, bytes]]:
    """Start, duration and content of each sample of a mov_text track. The muxer fills in gaps."""
    opening = [Cue(0, cues[0].start_ms, "")] if cues[0].start_ms else []
    for cue in (*opening, *cues):
        text = cue.text.encode()
        yield cue.start_ms, cue.end_ms - cue.start_ms, struct.pack(">H", len(text)) + text


def _parts(text: str, line_length: int) -> list[str]:
    """Pairs of lines, as few as fit and all of about one length, so that no word is left alone."""
    text = " ".join(text.split())
    if not text:
        return []
    if sum(unicodedata.east_asian_width(letter) in "WF" for letter in text) > len(text) / 2:
        line_length //= 2
    lines = textwrap.wrap(text, line_length, break_on_hyphens=False)
    wanted = 1 if len(lines) == 1 else 2 * math.ceil(len(lines) / 2)
    longest_word = max(map(len, text.split()))
    for width in range(max(len(text) // wanted, longest_word), line_length):
        if len(evener := textwrap.wrap(text, width, break_on_hyphens=False)) <= wanted:
            lines = evener
            break
    return ["\n".join(lines[at : at + 2]) for at in range(0, len(lines), 2)]


def _times(cue: Cue, point: str) -> str:
    return " --> ".join(
        f"{ms // 3_600_000:02}:{ms // 60_000 % 60:02}:{ms // 1000 % 60:02}{point}{ms % 1000:03}"
        for ms in (cue.start_ms, cue.end_ms)
    )
