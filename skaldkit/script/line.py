"""One sentence of a script, with the directions that go with it."""

from dataclasses import KW_ONLY, dataclass, field, fields
from typing import Any

import regex

from skaldkit.errors import ScriptError

WORDS_PER_MINUTE = 150
PAUSE_S = 0.4
SHORTEST_S = 1.5
SILENT_S = 3.0  # for a query with nothing to say
# In writing that has no spaces, how much of a word's time a character takes.
_WORDS_A_CHARACTER = {
    r"\p{Han}": 0.55,
    r"\p{Hiragana}\p{Katakana}": 0.33,
    r"\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}": 0.2,
}
UNSPACED = "".join(_WORDS_A_CHARACTER)


@dataclass(frozen=True)
class Line:
    """`text` is spoken; `query` is what to show, and is the text unless the script gives one."""

    text: str = ""
    query: str = ""
    _: KW_ONLY
    quoted: bool = False  # someone in the footage says the text
    clip: str = ""  # the file to show
    clip_s: tuple[float, float] | None = None  # and which part
    title: str = ""
    name: str = ""
    pause_s: float = 0.0
    where: str = field(default="", compare=False, repr=False)  # its direction was typed, for a message

    @property
    def narrated(self) -> bool:
        return bool(self.text) and not self.quoted

    @property
    def is_card(self) -> bool:
        return bool(self.title) and not (self.query or self.clip or self.pause_s)

    @property
    def directed(self) -> bool:
        """Whether the script itself says which pictures play, so that none are searched for."""
        return bool(self.quoted or self.clip or self.pause_s or self.is_card)

    @property
    def own_sound(self) -> bool:
        """Whether the footage speaks in the narrator's place."""
        return self.quoted or bool(self.clip and not self.text)

    def speaking_time_s(self, words_per_minute: float = WORDS_PER_MINUTE) -> float:
        """Or the time to read a card, or to look at a picture."""
        if not self.text:
            return self.pause_s or max(SILENT_S, 1 + 60 * count_words(self.title) / WORDS_PER_MINUTE)
        return max(SHORTEST_S, 60 * count_words(self.text) / words_per_minute + PAUSE_S)

    def as_fields(self) -> dict[str, Any]:
        return {each.name: getattr(self, each.name) for each in fields(Line) if each.compare}

    def error(self, problem: str) -> ScriptError:
        return ScriptError(f"{self.where or 'The script'}: {problem}")

    def __str__(self) -> str:
        """As it is typed."""
        times = " {:.10g}-{:.10g}".format(*self.clip_s) if self.clip_s else ""
        directions = {"title": self.title, "name": self.name, "clip": self.clip + times}
        directions |= {"quote": self.text * self.quoted, "pause": f"{self.pause_s:g}" * bool(self.pause_s)}
        parts = [f"[{kind}: {content}]" for kind, content in directions.items() if content]
        query = "" if self.query == self.text else self.query
        if not self.quoted:
            parts += [f"[{query}]"] * bool(query or self.text.startswith("[")) + [self.text]
        return " ".join(parts).strip()


def count_words(text: str) -> float:
    unspaced = sum(
        share * len(regex.findall(f"[{kind}]", text)) for kind, share in _WORDS_A_CHARACTER.items()
    )
    return unspaced + len(regex.sub(f"[{UNSPACED}、。，！？「」]", " ", text).split())


def has_words(text: str) -> bool:
    return any(character.isalnum() for character in text)
