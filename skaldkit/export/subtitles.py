"""The script as timed, readable lines, and those as SRT, WebVTT or the samples of an MP4 track."""

import filecmp
import html
import math
import re
import struct
import unicodedata
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from fractions import Fraction
from pathlib import Path

import numpy as np
from platformdirs import user_state_path
from pysubs2 import SSAEvent, SSAFile

from skaldkit.errors import FileError, check_choice, warn
from skaldkit.export.phrasing import cues_of
from skaldkit.files import VIDEO_SUFFIXES, check_target, fingerprint, replacing
from skaldkit.timeline.edit import Edit
from skaldkit.timeline.frames import frame_of
from skaldkit.timeline.laying import narration_of

FILE_KINDS = ("srt", "vtt")
LINE_LENGTH = 42
NARROW_LINE_LENGTH = 24  # in an upright or square picture
_JOINER = "\u2060"  # invisible
# SRT has no escapes. These are the places where a player would take the text for markup or for a time.
_MARKUP = re.compile(r"<(?=/?[A-Za-z][^<>]*>)|\{(?=\\|[A-Za-z]:)|\\(?=[Nnh])|:(?=\d+[,.]\d+ *-->)")


@dataclass(frozen=True)
class Cue:
    start_ms: int
    end_ms: int
    text: str  # one or two lines


def subtitle_kind(subtitles: bool | str | None) -> str | None:
    """One of FILE_KINDS, "burn", or None for no subtitles."""
    kind = "srt" if subtitles is True else subtitles or None
    check_choice("subtitles", kind, (None, *FILE_KINDS, "burn"))
    return kind


def asked_cues(edit: Edit, subtitles: bool | str | None, size: tuple[int, int], rate: Fraction) -> list[Cue]:
    """The cues for a picture of `size`, if `subtitles` asks for any."""
    if not subtitles:
        return []
    found = cues(edit, rate, LINE_LENGTH if size[0] > size[1] else NARROW_LINE_LENGTH)
    if not found:
        warn("The edit has no spoken text, so it gets no subtitles.")
    return found


@contextmanager
def beside(target: Path, cues: Sequence[Cue], kind: str | None, *, overwrite: bool = False) -> Iterator[None]:
    """Once the block has written `target`, make the subtitle files beside it agree with it.

    Only our own, unedited files are replaced or removed.
    """
    wanted = target.with_suffix(f".{kind}") if cues and kind in FILE_KINDS else None
    with ExitStack() as stack:
        if wanted and kind:
            draft = stack.enter_context(replacing(wanted))
            draft.write_bytes(file_text(cues, kind).encode())
            receipt = _receipt(draft, target)
            with suppress(OSError):
                receipt.parent.mkdir(parents=True, exist_ok=True)
                receipt.touch()
            ours = (
                not wanted.exists() or _receipt(wanted, target).parent.exists() or filecmp.cmp(draft, wanted)
            )
            if not (ours or overwrite):
                raise FileError(
                    f"The subtitles would overwrite {wanted}, which was edited or is not skaldkit's. "
                    "Move that file away, choose another name, or pass overwrite=True (--overwrite)."
                )
        yield
    for old in {target.with_suffix(f".{other}") for other in FILE_KINDS} - {wanted}:
        with suppress(OSError, FileError):
            if _receipt(old, target).exists():
                check_target(old)
                old.unlink()
            elif target.suffix.lower() in VIDEO_SUFFIXES:
                warn(f"{old} was not written for this video, and is left as it is. Players may show it.")


def _receipt(subtitles: Path, target: Path) -> Path:
    """An empty file which says that we wrote this content for this target. Clearing the cache leaves it."""
    return user_state_path("skaldkit") / "subtitles" / fingerprint(subtitles) / target.name


def cues(edit: Edit, rate: Fraction, line_length: int = LINE_LENGTH) -> list[Cue]:
    """Each sentence while it is said, or else over its pictures. A long one comes in parts, timed by their letters."""
    found, speech, lines = [], narration_of(edit.sentences, edit.sounds), []
    starts_s = {clip.sentence: clip.start_s for clip in reversed(edit.timeline)}
    for number, sentence in enumerate(edit.sentences):
        begin_s, end_s = sentence.at_s, sentence.at_s + sentence.duration_s
        pace = [(0.0, begin_s), (1.0, end_s)]
        if sound := speech.get(number):  # the pictures may change a moment before or after the words do
            pace = [(0.0, begin_s := sound.at_s), (1.0, sound.at_s + sound.end_s - sound.start_s)]
            end_s = max(end_s, pace[1][1])
        elif sentence.pace:  # its clip may have been trimmed
            pace = [(share, begin_s + time_s - starts_s.get(number, 0)) for share, time_s in sentence.pace]
        lines += [(sentence.text, pace, begin_s, end_s)] * bool(sentence.text)
    nexts_s = [*(begin_s for _, _, begin_s, _ in lines[1:]), edit.duration_s if speech else math.inf]
    for (text, pace, begin_s, end_s), next_s in zip(lines, nexts_s, strict=False):
        parts, end_s = _parts(text, line_length), min(end_s, next_s)
        letters = np.cumsum([0, *(len(part) + 1 for part in parts)])
        shares = letters[:-1] / max(1, letters[-1])
        times_s = np.interp(shares, *np.transpose(pace)).clip(begin_s, end_s)
        times_ms = [int(1000 * frame_of(time_s, rate) / rate) for time_s in (*times_s, end_s)]
        found += [Cue(*cue) for cue in zip(times_ms, times_ms[1:], parts, strict=False) if cue[0] < cue[1]]
    return found


def file_text(cues: Sequence[Cue], kind: str) -> str:
    """An "srt" or a "vtt" file, in which no player takes the text for markup."""
    file = SSAFile()
    for cue in cues:
        text = html.escape(cue.text, quote=False) if kind == "vtt" else cue.text
        file.append(SSAEvent(cue.start_ms, cue.end_ms, _MARKUP.sub(lambda mark: mark[0] + _JOINER, text)))
    return file.to_string(kind, keep_ssa_tags=True)


def track_samples(cues: Sequence[Cue]) -> Iterator[tuple[int, int, bytes]]:
    """Start, duration and content of each sample of a mov_text track. The muxer fills in gaps."""
    opening = [Cue(0, cues[0].start_ms, "")] if cues[0].start_ms else []
    for cue in (*opening, *cues):
        text = cue.text.encode()
        yield cue.start_ms, cue.end_ms - cue.start_ms, struct.pack(">H", len(text)) + text


def _parts(text: str, line_length: int) -> list[str]:
    wide = sum(unicodedata.east_asian_width(letter) in "WF" for letter in text) > len(text) / 2
    return cues_of(text, line_length // 2 if wide else line_length)
