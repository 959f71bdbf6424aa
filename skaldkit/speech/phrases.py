"""Finding a phrase among words that were heard, by near wording."""

from collections.abc import Iterator, Sequence
from difflib import SequenceMatcher
from functools import lru_cache
from itertools import product
from typing import NamedTuple

import numpy as np
import regex
from num2words import num2words
from rapidfuzz import fuzz, process

from skaldkit.script.aloud import in_english
from skaldkit.script.line import UNSPACED
from skaldkit.speech.whisper import Word

LEAD_S, TAIL_S = 0.14, 0.1  # room for a word's first and last sound
ANCHORED = 0.08  # the likeness that it is worth to begin, or to end, on the very word that was typed
MISHEARD = 50  # the share of letters, in percent, from which two words may be one that was heard wrongly
_DECISIVE = regex.compile(  # what close letters must not hide: can't, unable, sixty, billion, she
    r"^(?:un|dis|i[lmnr]|de|no|never$|s?he$)|no?t$|teen$|(?:en|ir|or|if|ix|gh|ne)ty|[mb]illion|thousand|hundred"
    r"|zero|one|two|three|four|five|six|seven|eight|nine|ten|eleven|twelve"
)
_SPACE_WITHIN = regex.compile(f"(?<=[{UNSPACED}、。，]) (?=[{UNSPACED}、。，])")


class Match(NamedTuple):
    likeness: float  # of letters, from 0 to 1
    first: int
    end: int


def matches(phrase: str, words: Sequence[Word]) -> Iterator[Match]:
    """The runs of `words` that are most like `phrase`, best first. None overlaps another."""
    typed, spelt = (
        [own for word in split(phrase) if (own := spelling(word))],
        [spelling(word.text) for word in words],
    )
    wanted = "".join(typed)
    text, edges = "".join(spelt), np.cumsum([0, *map(len, spelt)])
    ends = np.searchsorted(edges, edges[:-1] + len(wanted)).clip(max=len(words))
    runs = [text[start:end] for start, end in zip(edges.tolist(), edges[ends].tolist(), strict=False)]
    taken = np.zeros(len(words), bool)

    def anchors(match: Match) -> int:
        return ([spelt[match.first]] == typed[:1]) + ([spelt[match.end - 1]] == typed[-1:])

    for start in np.argsort(-process.cdist([wanted], runs)[0], kind="stable").tolist():
        if spelt[start] and not taken[start : ends[start]].any():
            near = product(range(max(0, start - 2), start + 3), range(ends[start] - 2, ends[start] + 3))
            best = max(
                (
                    Match(fuzz.ratio(wanted, text[edges[first] : edges[end]]) / 100, first, end)
                    for first, end in near
                    if first < end <= len(words) and not taken[first:end].any()
                ),
                key=lambda match: (match.likeness + ANCHORED * anchors(match), match.first - match.end),
            )
            taken[best.first : best.end] = True
            yield best


def bite(words: Sequence[Word], match: Match) -> tuple[float, float]:
    """When to cut in and out so that all of some words are heard."""
    return max(0.0, words[match.first].start_s - LEAD_S), words[match.end - 1].end_s + TAIL_S


def says(phrase: str, heard: str) -> bool:
    """Whether the two differ only as a mishearing does, with no word added, left out or changed for another."""
    typed, said = ([own for word in split(text) if (own := spelling(word))] for text in (phrase, heard))
    changes = SequenceMatcher(None, typed, said, autojunk=False).get_opcodes()
    pairs = [("".join(typed[a:b]), "".join(said[c:d])) for _, a, b, c, d in changes]
    return all(
        fuzz.ratio(one, other) >= MISHEARD and _DECISIVE.findall(one) == _DECISIVE.findall(other)
        for one, other in pairs
    )


def split(text: str) -> list[str]:
    """Words, or single characters where writing has no spaces."""
    return regex.findall(rf"[{UNSPACED}][\p{{M}}\p{{P}}]*|[^\s{UNSPACED}]+", text)


def text_of(words: Sequence[Word]) -> str:
    return _SPACE_WITHIN.sub("", " ".join(word.text for word in words))


@lru_cache(maxsize=100_000)
def spelling(word: str) -> str:
    """Letters alone, so that case, stops, hyphens and digits make no difference."""
    said = regex.sub(
        r"[0-9]{1,15}", lambda digits: num2words(int(digits[0])), in_english(word).replace(",", "")
    )
    return regex.sub(r"[^\p{L}\p{M}\p{N}]", "", said.replace("%", "percent").casefold())
