"""When each sentence of a reference's script is said."""

import os
import re
from pathlib import Path

import numpy as np
from pysubs2 import SSAFile

from skaldkit.errors import FileError
from skaldkit.files import PathLike, read_text
from skaldkit.script import MAX_CHARACTERS, Line, ScriptLike, read_script

SUBTITLES = {".srt", ".vtt"}


def timed_sentences(script: ScriptLike, start_s: float, end_s: float) -> tuple[list[Line], np.ndarray]:
    """Sentences and when they start: as subtitles say, or else by their share of the words in this span."""
    if isinstance(script, os.PathLike) and Path(script).suffix.lower() in SUBTITLES:
        text, word_starts_s = _subtitles(script)
        lines = read_script(text)
        if word_starts_s[0] >= end_s:
            raise FileError(f"The subtitles {script} begin after the video ends. Name the video's own.")
    else:
        lines = read_script(script)
        word_starts_s = np.linspace(start_s, end_s, sum(map(_words, lines)), endpoint=False)
    first_words = np.cumsum([0, *map(_words, lines[:-1])])
    return lines, word_starts_s[np.minimum(first_words, len(word_starts_s) - 1)]


def sentence_at(times_s: np.ndarray, starts_s: np.ndarray) -> np.ndarray:
    """The sentence that was begun last at each time; before any, the first."""
    return np.maximum(np.searchsorted(starts_s, times_s, side="right") - 1, 0)


def _words(line: Line) -> int:
    return _count(line.text or line.query)


def _count(text: str) -> int:
    return sum(any(map(str.isalnum, word)) for word in text.split())


def _subtitles(path: PathLike) -> tuple[str, np.ndarray]:
    """What is said, and when each word starts, supposing that a cue's words take equally long."""
    stored = read_text(path, max_bytes=20 * MAX_CHARACTERS)
    texts, starts_s = [], []
    for cue in sorted(SSAFile.from_string(stored, Path(path).suffix.lower()[1:])):
        text = " ".join(re.sub(r"\[[^\]]*\]|^\s*-|\u2060", "", cue.plaintext, flags=re.M).split())  # [music]
        if words := _count(text):
            texts.append(text)
            starts_s += np.linspace(cue.start / 1000, cue.end / 1000, words, endpoint=False).tolist()
    if not texts:
        raise FileError(f"{path} holds no subtitles with times. Name an SRT file, or a script as .txt.")
    punctuated = any(text.endswith(tuple(".!?")) for text in texts)
    return (" " if punctuated else "\n").join(texts), np.maximum.accumulate(starts_s)
