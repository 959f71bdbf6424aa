"""Breaking text into lines between its phrases, and not within them."""

from itertools import pairwise, starmap

import regex

from skaldkit.script.line import UNSPACED

# English words that open a phrase: a line may well begin with one, and should not end with one.
_LINKS = regex.compile(
    r"and|but|or|nor|so|as|if|when|while|where|because|although|until|that|which|who|whose|than|about|above|across"
    r"|after|against|along|among|around|at|before|behind|below|between|by|during|for|from|in|into|near|of|on|onto|over"
    r"|through|to|toward|towards|under|upon|with|within|without"
)
_LEANING = regex.compile(
    r"an?|the|my|your|his|its|our|their|every|each|no|very|i|we|he|she|they|(mr|mrs|ms|dr|st)\.|\d+"
    r"|l[ae]s?|el|los|un[ae]?|de[lrs]?|du|die|das|eine?|et|und|y"
)
_WORD = regex.compile(rf"[「『（]?[{UNSPACED}][\p{{M}}\p{{Po}}\p{{Pe}}ー]* ?|[^ {UNSPACED}]+ ?")
_ANOTHER_LINE, _ANOTHER_CUE, _RAGGED = 2.0, 2.0, 3.0  # in the units of `_harm`


def lines_of(text: str, length: int) -> list[str]:
    return _broken(text, length, 1)


def cues_of(text: str, length: int) -> list[str]:
    """Parts of one line or two."""
    return _broken(text, length, 2)


def _broken(text: str, length: int, rows: int) -> list[str]:
    """The cheapest way, by dynamic programming. A break between two cues does twice the harm."""
    words = [
        piece
        for word in _WORD.findall(" ".join(text.split()))
        for piece in regex.findall(rf"(?:(?! )\X){{1,{length}}} ?", word)
    ]
    harms = [0.0, *starmap(_harm, pairwise(words)), 0.0]
    # best[end][row]: the cost and the last break of words[:end], where so many rows of a cue are full.
    best = [{0: (0.0, 0, 0)}, *({} for _ in words)]
    for first in range(len(words)):
        for end in range(first + 1, len(words) + 1):
            if (used := len("".join(words[first:end]).rstrip())) > length and end > first + 1:
                break
            for row, (so_far, _, _) in best[first].items():
                cost = so_far + _ANOTHER_LINE + _RAGGED * (1 - used / length) ** 2 + harms[end]
                ways = {0: cost + (rows - 1) * (_ANOTHER_CUE + harms[end])} | (
                    {1: cost} if row + 1 < rows else {}
                )
                for after, total in ways.items():
                    best[end][after] = min(best[end].get(after, (total, first, row)), (total, first, row))
    backwards, end, row = [], len(words), 0
    while end:
        _, first, before = best[end][row]
        backwards.append("".join(words[first:end]).rstrip() + ("\n" if row else "\0"))
        end, row = first, before
    return "".join(reversed(backwards)).split("\0")[:-1]


def _harm(before: str, after: str) -> float:
    """Of a break between two words."""
    before, after = before.strip(), after.strip()
    if _LEANING.fullmatch(before.lower()) or not any(map(str.isalnum, after)):
        return 16
    if regex.search(r"[\p{Terminal_Punctuation}…—–]\p{P}*$", before):
        return 0
    if _LINKS.fullmatch(before.lower()):
        return 12
    if _LINKS.fullmatch(after.lower()):
        return 2.5 if after == "of" else 1
    return 6 if before.istitle() and after.istitle() else 2 if _LEANING.fullmatch(after.lower()) else 3.5
