"""Where a reader would end each sentence, however the text was wrapped or listed."""

import re
from collections.abc import Iterator
from itertools import pairwise

_BULLET = re.compile(r"(?:[-*+–—]\s+|[•◦▪‣·●○■]\s*|\(?\d{1,3}[.)]\s+|\(?[a-z]\)\s+)")
_HEADING = re.compile(r"#{1,6}\s|[-=*_]{3,}$")
_CLOSERS = "\"'”’»)"
_STOP = re.compile(rf"(?<![.!?…])[.!?…]+[{_CLOSERS}]*(?:\s+|(?=\[))|[。！？｡।॥؟۔։።။។]+[」』）”’»]*\s*")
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


def sentences(paragraph: str) -> Iterator[str]:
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


def paragraphs(rows: list[str]) -> Iterator[str]:
    """Rows joined where a sentence runs on from one into the next, without headings and bullets.

    Where sentences do not end in stops, each row is one.
    """
    rows = [row for row in rows if not _HEADING.match(row)]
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
