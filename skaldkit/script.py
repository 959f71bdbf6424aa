"""A script as its sentences: what is said, what is looked for, and how long it takes to say."""

import os
import re
import unicodedata
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import pairwise

from skaldkit.errors import ScriptError
from skaldkit.files import read_text

ScriptLike = str | os.PathLike[str] | Iterable["str | Line"]

MAX_SENTENCES = 2_000
MAX_CHARACTERS = 500_000
WORDS_PER_MINUTE = 150
PAUSE_S = 0.4
SHORTEST_S = 1.5
SILENT_S = 3.0  # for a query with nothing to say

_BULLET = re.compile(r"(?:[-*+–—]\s+|[•◦▪‣·●○■]\s*|\(?\d{1,3}[.)]\s+|\(?[a-z]\)\s+)")
_HEADING = re.compile(r"#{1,6}\s|[-=*_]{3,}$")
_CLOSERS = "\"'”’»)"
_STOP = re.compile(rf"(?<![.!?…])[.!?…]+[{_CLOSERS}]*(?:\s+|(?=\[))|[。！？]+\s*")
_BEFORE_A_NAME = re.compile(
    r"(?:Mr|Mrs|Ms|Mx|Dr|Prof|Rev|Gen|Gov|Sen|Rep|Pres|Capt|Col|Lt|Sgt|Maj|Hon|Fr|St|Mt|Ft|vs|cf|e\.g|i\.e)"
)
_BEFORE_A_NUMBER = re.compile(r"no|nos|fig|vol|p|pp|ch|ca|c", re.IGNORECASE)
_ABBREVIATION = re.compile(
    r"(?:[A-Za-z]{1,2}\.)+[A-Za-z]|[A-Z]|Jr|Sr|Inc|Ltd|Co|Corp|Ave|Blvd|Rd|Dept|Univ|etc|approx|al|ft|lbs?|oz"
    r"|Jan|Feb|Mar|Apr|Jun|Jul|Aug|Sept?|Oct|Nov|Dec"
)
_OPENERS = re.compile(  # after an abbreviation, these words start a sentence and others continue it
    r"(?:The|An?|It|Its|He|She|They|We|I|You|This|That|These|Those|There|Then|But|And|In|On|At|By|For|After"
    r"|Before|When|While|Now|His|Her|Their|Our|My|Some|Many|Most|No|Every\w*|Nobody|Later|Today|People)\b(?!\.)"
)
_FILE_NAME = re.compile(r"[^\n]*\S\.(?:txt|md|srt|rtf|docx?)", re.IGNORECASE)


@dataclass(frozen=True)
class Line:
    """One sentence. `text` is spoken; `query` is what to show, and is the text unless the script gives one."""

    text: str
    query: str

    def __str__(self) -> str:
        """As it is typed."""
        query = "" if self.query == self.text else self.query
        return f"[{query}] {self.text}".strip() if query or self.text.startswith("[") else self.text

    def speaking_time_s(self, words_per_minute: float = WORDS_PER_MINUTE) -> float:
        if not self.text:
            return SILENT_S
        return max(SHORTEST_S, 60 * len(self.text.split()) / words_per_minute + PAUSE_S)


def read_script(script: ScriptLike) -> list[Line]:
    """The sentences of a text, of a file given as a Path, or of a list that holds one in each item."""
    if isinstance(script, os.PathLike):
        name, sentences = str(script), _split(read_text(script, max_bytes=4 * MAX_CHARACTERS))
    elif isinstance(script, str):
        if _FILE_NAME.fullmatch(script.strip()) or (len(script) < 1000 and os.path.isfile(script)):  # noqa: PTH113
            raise ScriptError(
                f"{script!r} looks like a file's name, but a string is taken as the script itself. "
                f"Pass Path({script.strip()!r}), with Path from pathlib."
            )
        name, sentences = "The script", _split(script)
    else:
        items = list(script) if isinstance(script, Iterable) else [script]
        if not all(isinstance(item, str | Line) for item in items):
            raise ScriptError("A script is text, a list of sentences, or the Path of a text file.")
        name, sentences = "The script", map(str, items)
    lines: list[Line] = []
    characters = 0
    for sentence in sentences:
        characters += len(sentence)
        _check_length(characters, len(lines) + 1)
        line = _line(_plain(sentence))
        if _has_words(line.query):
            lines.append(line)
    if not lines:
        raise ScriptError(f"{name} is empty. Write at least one sentence about what to show.")
    return lines


def _check_length(characters: int, sentences: int) -> None:
    if characters > MAX_CHARACTERS or sentences > MAX_SENTENCES:
        raise ScriptError(
            f"The script is past the limit of {MAX_SENTENCES:,} sentences or {MAX_CHARACTERS:,} characters. "
            "Assemble it in chapters."
        )


def _plain(text: str) -> str:
    return " ".join(
        re.sub("[\ufeff\u200b\u00ad\x00-\x08\x1a]", "", unicodedata.normalize("NFC", text)).split()
    )


def _line(sentence: str) -> Line:
    if not sentence.startswith("["):
        return Line(sentence, sentence)
    query, closed, text = sentence[1:].partition("]")
    if not closed:
        raise ScriptError(
            f"The query in {sentence[:60]!r} has no closing ]. Write [what to show] What to say."
        )
    return Line(text.strip(), (query if _has_words(query) else text).strip())


def _has_words(text: str) -> bool:
    return any(character.isalnum() for character in text)


def _split(text: str) -> Iterator[str]:
    _check_length(len(text), 0)
    rows = [row for row in map(_plain, text.splitlines()) if not _HEADING.match(row)]
    for paragraph in _paragraphs(rows):
        start = 0
        query_end = _query_end(paragraph, start)
        for stop in _STOP.finditer(paragraph):
            before = paragraph[max(start, stop.start() - 20) : stop.start()]
            if stop.start() >= query_end and _ends_sentence(
                before, stop[0], paragraph[stop.end() : stop.end() + 20]
            ):
                yield paragraph[start : stop.end()]
                start = stop.end()
                query_end = _query_end(paragraph, start)
        if start < len(paragraph):
            yield paragraph[start:]


def _query_end(paragraph: str, start: int) -> int:
    return paragraph.find("]", start) if paragraph.startswith("[", start) else start


def _paragraphs(rows: list[str]) -> Iterator[str]:
    """Rows joined where a sentence runs on from one into the next, without their bullets.

    Where sentences do not end in stops, each row is one.
    """
    text = "\n".join(filter(None, rows))
    stops = len(_STOP.findall(f"{text}\n"))
    prose = stops > 0 and (not text[0].islower() or 4 * stops > text.count("\n"))
    width = min(72, max(map(len, rows), default=0))
    joined: list[str] = []
    in_list = False
    for previous, row in pairwise(["", *rows]):
        wrapped = len(previous) + len(row.partition(" ")[0]) >= 0.8 * width
        bullet = _BULLET.match(row)
        mid_sentence = joined and prose and wrapped and not in_list and previous[-1].isalpha()
        if mid_sentence and re.match(r"[–—]|(?!1\D)\d", row):  # the sentence's own dash or number
            bullet = None
        opens = row[:1].isupper() and (not wrapped or (_OPENERS.match(row) and row.split()[0] != "I"))
        runs_on = prose and (not opens or previous.endswith(","))
        awaits_text = len(joined) == 1 and joined[0].startswith("[") and joined[0].endswith("]")
        if joined and (not row or bullet or row.startswith("[") or not (runs_on or awaits_text)):
            yield " ".join(joined)
            joined = []
        if row:
            in_list = bool(bullet) if not joined else in_list
            joined.append(row[bullet.end() :] if bullet else row)
    if joined:
        yield " ".join(joined)


def _ends_sentence(before: str, stop: str, after: str) -> bool:
    word, stop = before.rpartition(" ")[2].lstrip("\"'“‘(["), stop.strip()
    following = after.lstrip("\"'“‘(")
    if after.startswith("["):
        return True
    if stop != ".":  # an ellipsis or a quoted question runs on in lower case
        return stop in "!?" or not following[:1].islower()
    if _BEFORE_A_NUMBER.fullmatch(word) and following[:1].isdigit():
        return False
    if _BEFORE_A_NAME.fullmatch(word):
        return word in {"St", "Dr"} and bool(_OPENERS.match(following))  # a street, or a drive
    return not _ABBREVIATION.fullmatch(word) or bool(_OPENERS.match(following))
