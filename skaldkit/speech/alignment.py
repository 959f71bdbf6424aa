"""Finding each sentence of a script in a recording of it."""

import re
from collections.abc import Sequence
from difflib import SequenceMatcher
from itertools import accumulate, pairwise
from pathlib import Path

from skaldkit.errors import ScriptError, warn
from skaldkit.speech.piper import LEAD_S
from skaldkit.speech.whisper import Heard, Word, as_heard, listen

LIKENESS = 0.7  # of letters, between a sentence and what was heard in its place
SHORT_WORDS = 3  # up to here one misheard name is most of a sentence, so a mismatch is only a warning
EXTRA_WORDS = 5
_LEEWAY_S = 0.2  # Whisper's word times are about this good


def find_sentences(texts: Sequence[str], recording: Path, length_s: float) -> list[float]:
    """The times that divide a whole recording among the texts. They lie in the pauses."""
    heard = listen(recording, length_s)
    starts = sentence_starts(texts, heard.words)
    for number, (first, end) in enumerate(pairwise([*starts, len(heard.words)])):
        said = " ".join(word.text for word in heard.words[first:end])
        if said and _same(texts[number], said):
            continue
        found = f"says {said[:300]!r}" if said else "has nothing"
        problem = f"does not match the script at the sentence {texts[number]!r}: there it {found}"
        if said and max(len(_tokens(texts[number])), end - first) <= SHORT_WORDS:
            warn(f"{recording} {problem}. So few words may be misheard.")
        else:
            raise ScriptError(
                f"{recording} {problem}. Make the script say what was recorded, or record it again."
            )
    cuts_s = [0.0]
    for start in starts[1:]:
        cuts_s.append(_cut_before(start, heard, after_s=cuts_s[-1]))
    return [*cuts_s, length_s]


def sentence_starts(texts: Sequence[str], words: Sequence[Word]) -> list[int]:
    """For each text, the number of the heard word at which it begins."""
    written = [_tokens(text) for text in texts]
    heard = [(token, number) for number, word in enumerate(words) for token in _tokens(word.text)]
    word_of = [number for _, number in heard] + [len(words)]
    script = [token for tokens in written for token in tokens]
    blocks = SequenceMatcher(
        None, script, [token for token, _ in heard], autojunk=False
    ).get_matching_blocks()
    starts, ends = [0], list(accumulate(map(len, written)))
    for at in ends[:-1]:
        # Between the last token that matched before the boundary and the first that matches after it.
        low = max([(0, 0)] + [(a + min(n, at - a), b + min(n, at - a)) for a, b, n in blocks if a < at])
        high = next((max(a, at), b + max(0, at - a)) for a, b, n in blocks if a + n > at or not n)
        guess = word_of[low[1] + round((high[1] - low[1]) * (at - low[0]) / max(1, high[0] - low[0]))]
        # A sentence of which no word matched still needs a word of its own.
        unmatched = sum(at < end <= high[0] for end in ends)
        choices = range(max(word_of[low[1]], starts[-1] + 1), word_of[high[1]] - unmatched + 1)
        stops = [choice for choice in choices if re.search(r"[.!?…。]\W*$", words[choice - 1].text)]
        starts.append(max(starts[-1], min(stops or choices or [guess], key=lambda at: abs(at - guess))))
    return starts


def _same(text: str, said: str) -> bool:
    written, spoken = as_heard(text).split(), as_heard(said).split()
    likeness = SequenceMatcher(None, "".join(written), "".join(spoken), autojunk=False).ratio()
    return likeness >= LIKENESS and len(spoken) - len(written) < max(EXTRA_WORDS, len(written) / 4)


def _cut_before(start: int, heard: Heard, after_s: float) -> float:
    """Late in the pause before a word. Whisper's times are rough, so a long pause counts from further off."""
    last, first = heard.words[start - 1], heard.words[start]
    from_s = min(last.start_s, first.start_s - _LEEWAY_S)
    to_s = max((first.start_s + first.end_s) / 2, first.start_s + _LEEWAY_S)
    near = [
        (max(0, a - first.start_s, first.start_s - b) - min(b - a, 0.4), a, b)
        for a, b in heard.pauses
        if after_s < a < to_s and b > from_s
    ]
    if not near:
        return max(first.start_s, after_s + _LEEWAY_S)
    _, start_s, end_s = min(near)
    return end_s - min(LEAD_S, (end_s - start_s) / 2)


def _tokens(text: str) -> list[str]:
    return re.findall(r"[\u3040-\u9fff]|[^\W\u3040-\u9fff]+", text.casefold())
