"""Which known people a script names, and in which grammatical roles."""

import os
import sys
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from functools import cache
from itertools import takewhile
from typing import Any

from skaldkit.cmve.formulas import Roles
from skaldkit.cmve.words import stop_words, words_of
from skaldkit.errors import ModelError, needs_extra, warn

PARSER = "en_core_web_sm"
_STAND_IN = "Mary Johnson"
_TITLE_WORDS = """
mr mrs ms miss mx dr doctor prof professor sir dame lord lady rev reverend father president vice senator sen
governor gov mayor minister prime chancellor secretary judge justice general gen captain capt colonel col
sergeant sgt officer coach chef king queen prince princess pope uncle aunt jr sr
admiral commander lieutenant major astronaut pilot engineer director chairman chairwoman chief ambassador
councillor congressman congresswoman representative bishop rabbi imam nurse author actor actress singer
reporter striker goalkeeper champion manager
"""
_TITLES = frozenset(_TITLE_WORDS.split())
_ROLE_OF = {
    **dict.fromkeys(["nsubj", "nsubjpass", "ROOT"], 0),
    **dict.fromkeys(["dobj", "dative", "attr", "oprd"], 1),
    "pobj": 2,
}
_TAKES_ITS_HEADS_ROLE = {"compound", "conj", "appos", "poss", "nmod", "amod", "nummod", "flat"}

Words = tuple[str, ...]


class Names:
    """The people whom a catalogue or a gallery knows. "Doe", "Ms Doe" and "Jane Doe" are one of them."""

    def __init__(self, spellings: Iterable[str]) -> None:
        self._spelling = {_name_words(name): name for name in sorted(spellings) if _name_words(name)}
        self._with_word: dict[str, set[Words]] = defaultdict(set)
        for words in self._spelling:
            for word in words:
                self._with_word[word].add(words)

    def one(self, spelling: str) -> str:
        """The fullest name of the person, unless the spelling fits several people."""
        fitting = self._fitting(_name_words(spelling))
        return self._spelling[fitting[0]] if len(fitting) == 1 else spelling

    def roles(self, sentences: Sequence[str]) -> list[Roles]:
        """Each sentence's subjects, objects and prepositional objects, then those of the one before."""
        own: list[list[set[str]]] = []
        named: list[Words] = []
        for sentence in sentences:
            own.append([set(), set(), set()])
            if all(word in stop_words() for word in self._with_word.keys() & words_of(sentence)):
                continue  # so the parser loads only when there is somebody to look for
            mentions = list(self._mentions(_parser()(sentence)))
            roles = _roles(sentence, [mention for mention, _ in mentions])
            for (mention, fitting), role in zip(mentions, roles, strict=True):
                # A surname that several share means the one who was named last.
                meant = fitting if len(fitting) == 1 else [name for name in named if name in fitting][-1:]
                if not meant:
                    people = " or ".join(self._spelling[name] for name in fitting)
                    warn(f"{mention.text!r} could be {people}, so neither is sought. Write the name in full.")
                for name in meant:
                    named.append(name)
                    own[-1][role].add(self._spelling[name])
        nobody: list[set[str]] = [set(), set(), set()]
        return [now + before for now, before in zip(own, [nobody, *own], strict=False)]

    def _fitting(self, words: Words) -> list[Words]:
        """The full names that hold all of `words`."""
        holders = set.intersection(*(self._with_word.get(word, set()) for word in words)) if words else set()
        if len(words) > 1 and words in holders and len(holders) > 2:
            return [words]
        return sorted(name for name in holders if not any(set(name) < set(other) for other in holders))

    def _mentions(self, doc: Any) -> Iterator[tuple[Any, list[Words]]]:
        """Each run of words that belong to a name, with the people whom it can mean."""
        start = 0
        while start < len(doc):
            end = start + 1
            if not words_of(doc[start].text):
                start = end
                continue
            for longer in range(start + 2, len(doc) + 1):
                words = tuple(words_of(doc[start:longer].text))
                if not self._fitting(words) or doc[longer - 1].text in ",;&/":
                    break
                end = longer if words_of(doc[longer - 1].text) else end
            mention = doc[start:end]
            words = tuple(words_of(mention.text))
            if (fitting := self._fitting(words)) and _names_one_of(mention, words, fitting):
                yield mention, fitting
                start = end
            else:
                start += 1


def _names_one_of(mention: Any, words: Words, fitting: list[Words]) -> bool:
    """Whether words of a name mean its bearer: not a doe, Doe Street, or John Doe where Jane is known."""
    if len(words) > 1 and words in fitting:
        return True
    doc, first, last = mention.doc, mention[0], mention[-1]
    if not last.text[0].isupper() or set(words) <= stop_words() | _TITLES or len("".join(words)) < 2:
        return False
    if words in fitting:  # a person known by one name
        return True
    if first.pos_ != "PROPN" and first.dep_ in {"amod", "compound"} and first.head.dep_ != "ROOT":
        return False  # Green fields lie ahead
    around = [token for token in doc[last.i + 1 : last.i + 2] if token.pos_ == "PROPN"]
    around += takewhile(
        lambda token: token.ent_type_ and token.text[0].isupper(), reversed(list(doc[: first.i]))
    )
    said = {word for token in around if token.text[0].isupper() for word in words_of(token.text)}
    said = {word for word in said | set(words) if len(word) > 1} - _TITLES - stop_words()
    return any(said <= set(name) or {name[0], name[-1]} <= said for name in fitting)


def _name_words(name: str) -> Words:
    words = words_of(name)
    while len(words) > 1 and words[0] in _TITLES:
        del words[0]
    return tuple(words)


def _roles(sentence: str, mentions: list[Any]) -> list[int]:
    """The parser stumbles over rare names, so it reads the sentence with a common one in their places."""
    text, starts, done = "", [], 0
    for mention in mentions:
        text += sentence[done : mention.start_char]
        starts.append(len(text))
        text, done = text + _STAND_IN, mention.end_char
    doc = _parser()(text + sentence[done:])
    return [_role(doc.char_span(at, at + len(_STAND_IN), alignment_mode="expand").root) for at in starts]


def _role(token: Any) -> int:
    """A name in a compound, a conjunction or an apposition has the role of the whole phrase."""
    while token.dep_ in _TAKES_ITS_HEADS_ROLE:
        token = token.head
    return _ROLE_OF.get(token.dep_, _ROLE_OF["pobj"])


@cache
def _parser() -> Any:
    with needs_extra("cmve", "Finding people in a script"):
        import spacy
    name = os.environ.get("SKALDKIT_PARSER") or PARSER
    try:
        return spacy.load(name, exclude=["lemmatizer"])
    except OSError as error:
        raise ModelError(
            f"Finding people in a script needs spaCy's parser, and {name} is not there. "
            f'Run "{sys.executable}" -m spacy download {PARSER}, or name a folder in SKALDKIT_PARSER.'
        ) from error
