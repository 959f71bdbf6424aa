"""From what a user typed to its Lines."""

import os
import re
import unicodedata
from collections.abc import Iterable, Iterator
from contextlib import suppress
from itertools import islice
from pathlib import Path

from skaldkit.errors import ScriptError
from skaldkit.files import read_text
from skaldkit.script.directions import BRACKET, joined, read_direction
from skaldkit.script.line import Line, has_words
from skaldkit.script.markup import plain_text, without_comments, without_markdown
from skaldkit.script.sentences import paragraphs, sentences

ScriptLike = str | os.PathLike[str] | Iterable[str | Line]
Part = tuple[Line, bool]  # of a sentence, and whether it goes with what follows

MAX_SENTENCES = 2_000
MAX_CHARACTERS = 500_000

_FILE_NAME = re.compile(r"[^\n]*\S\.(?:txt|md|srt|vtt|rtf|docx?|otio)", re.IGNORECASE)
_NO_TEXT = (".doc", ".docx", ".odt", ".pages", ".pdf", ".fdx", ".html", ".otio")
_STAND_IN = re.compile(r"\[\ue000(\d+)\]")  # for a direction, while the text around it is split


def read_script(script: ScriptLike) -> list[Line]:
    """The sentences of a text, of a file given as a Path, or of a list that holds one in each item."""
    name = str(script) if isinstance(script, os.PathLike) else "the script"
    parts = _of_text(as_typed(script), name) if isinstance(script, str | os.PathLike) else _of_items(script)
    lines: list[Line] = []
    waits, characters = False, 0
    for part, goes_on in parts:
        whole = joined(lines[-1], part) if waits else None
        lines[len(lines) - bool(whole) :] = [whole or part]
        waits, characters = (
            goes_on and not lines[-1].text,
            characters + len(part.text) + len(part.query) * (part.query != part.text),
        )
        _check_length(characters, len(lines))
    for line in lines:
        if not (line.query or line.directed):
            raise line.error(
                f"[name: {line.name}] has nobody to name. Put it before a sentence, a quote or a clip."
            )
    if not lines:
        raise ScriptError(
            f"{name.replace('the script', 'The script')} is empty. Write at least one sentence about what to show."
        )
    return lines


def as_typed(script: ScriptLike) -> str:
    """A script as text, with its own line breaks if it has any."""
    if isinstance(script, os.PathLike):
        if (suffix := Path(script).suffix.lower()) in _NO_TEXT:
            raise ScriptError(f"{script} is a {suffix} file, and no script. Save the script as plain text.")
        return plain_text(read_text(script, max_bytes=4 * MAX_CHARACTERS), str(script))
    if not isinstance(script, str):
        return "\n\n".join(map(str, read_script(script)))
    if _FILE_NAME.fullmatch(script.strip()) or (len(script) < 1000 and os.path.isfile(script)):  # noqa: PTH113
        raise ScriptError(
            f"{script!r} looks like a file's name, but a string is taken as the script itself. "
            f"Pass Path({script.strip()!r}), with Path from pathlib."
        )
    _check_length(len(script), 0)
    return plain_text(script, "The script")


def without_line(script: str, number: int) -> str:
    """A script less one of its sentences, and otherwise as it was typed if that can be done."""
    lines = read_script(script)
    words = r"\s+".join(map(re.escape, str(lines.pop(number)).split()))
    for found in islice(re.finditer(rf"^{words} *\n|{words} *", script, re.MULTILINE), 20):
        with suppress(ScriptError):
            if read_script(rest := script[: found.start()] + script[found.end() :]) == lines:
                return rest
    return as_typed(lines)


def _check_length(characters: int, count: int) -> None:
    if characters > MAX_CHARACTERS or count > MAX_SENTENCES:
        raise ScriptError(
            f"The script is past the limit of {MAX_SENTENCES:,} sentences or {MAX_CHARACTERS:,} characters. "
            "Assemble it in chapters."
        )


def _of_items(script: Iterable[str | Line]) -> Iterator[Part]:
    for number, item in enumerate(script if isinstance(script, Iterable) else [script], 1):
        if not isinstance(item, str | Line):
            raise ScriptError("A script is text, a list of sentences, or the Path of a text file.")
        yield from [(item, False)] if isinstance(item, Line) else _of_text(item, "the script", item=number)


def _of_text(text: str, name: str, item: int = 0) -> Iterator[Part]:
    """An `item` of a list is not split into sentences."""
    _check_length(len(text), 0)
    text, directions = _set_aside(without_comments("\n".join(map(_plain, text.splitlines()))), name, item)
    text, unmarked = without_markdown(text)
    parts: list[Part] = []
    for paragraph in [text] if item else paragraphs(list(map(str.strip, text.split("\n")))):
        pieces = _STAND_IN.split(unmarked(paragraph))
        for prose, number in zip(map(str.strip, pieces[::2]), [*pieces[1::2], None], strict=True):
            lines = map(_line, [prose] if item else sentences(prose))
            parts += [(line, number is not None) for line in lines if has_words(line.query)]
            if number is not None:
                line, opens, closes = directions[int(number)]
                if line.name and closes and not opens and parts and (whole := joined(parts[-1][0], line)):
                    parts[-1] = (whole, False)  # a name at the end of a line is for what stands before it
                else:
                    parts.append((line, bool(line.name) or not closes))
        yield from parts
        parts.clear()


def _set_aside(text: str, name: str, item: int) -> tuple[str, list[tuple[Line, bool, bool]]]:
    """The text with a stand-in for each direction; and each of those, and whether it opens and closes its line."""
    directions: list[tuple[Line, bool, bool]] = []
    row, counted = item or 1, 0

    def stand_in(found: re.Match[str]) -> str:
        nonlocal row, counted
        row, counted = row + (not item) * text.count("\n", counted, found.start()), found.start()
        line = read_direction(_plain(found["inside"]), bool(found["closed"]), f"Line {row} of {name}")
        if line is None:
            return found[0]
        opens = text[found.start() - 1 : found.start()] in ("", "\n")
        directions.append(
            (line, opens, bool(re.match(r"[ .*_]*(\n|$)", text[found.end() : found.end() + 20])))
        )
        return f"[\ue000{len(directions) - 1}]{' ' * text.startswith('(', found.end())}"

    return BRACKET.sub(stand_in, text), directions


def _plain(text: str) -> str:
    unseen = "[\ufeff\u200b\u00ad\ue000\ue001\x00-\x08\x1a]"
    return " ".join(re.sub(unseen, "", unicodedata.normalize("NFC", text)).split())


def _line(sentence: str) -> Line:
    sentence = sentence.strip()
    if not sentence.startswith("["):
        return Line(sentence, sentence)
    query, closed, text = sentence[1:].partition("]")
    if not closed:
        raise ScriptError(
            f"The query in {sentence[:60]!r} has no closing ]. Write [what to show] What to say."
        )
    return Line(text.strip(), (query if has_words(query) else text).strip())
