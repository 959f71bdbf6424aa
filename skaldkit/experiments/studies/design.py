"""Who is shown what in a rating study, and in which order. No video is needed to know that."""

import hashlib
import unicodedata
from collections.abc import Container, Iterable, Mapping, Sequence
from dataclasses import dataclass
from itertools import groupby
from typing import Literal, Self

from skaldkit.errors import OptionError, check_whole

COHERENCE = "How well do the shots follow one another?"
COHERENCE_SCALE = ("Disjointed", "", "", "", "Seamless")
QUALITY = "How good is this edit?"
QUALITY_SCALE = ("Very poor", "Poor", "Fair", "Good", "Excellent")
GOLDEN_PER_RATER = 3


@dataclass(frozen=True)
class Item:
    """A video of a study. Items of the same `pair` are shown together."""

    video: str
    pair: str = ""
    topic: str = ""
    editor: str = ""
    golden: Literal["", "good", "bad"] = ""


Trial = tuple[Item, ...]  # what is on screen at once, from left to right


@dataclass(frozen=True)
class Design:
    """A rater sees `per_rater` trials, or all. Up to three of those are golden, and check their attention."""

    items: tuple[Item, ...]
    questions: tuple[str, ...]
    scale: tuple[str, ...]  # the words for 1 to 5
    per_rater: int | None = None

    def __post_init__(self) -> None:
        names = [item.video for item in self.items]
        for kind, texts in {"video": names, "question": self.questions}.items():
            if not texts or len(set(texts)) < len(texts) or any(not t or t != tidy(t) for t in texts):
                raise OptionError(f"A study needs at least one {kind}, and a different text for each.")
        if all(item.golden for item in self.items):
            raise OptionError("A study needs at least one video that is not golden.")
        if len(self.scale) != 5:
            raise OptionError(f"scale has {len(self.scale)} labels, but must have one for each of 1 to 5.")
        if self.per_rater is not None:
            golden = sum(item.golden == "good" for item in self.items)
            check_whole("per_rater", self.per_rater, min(golden, GOLDEN_PER_RATER) + 1, 1_000_000)

    @classmethod
    def rating(
        cls,
        videos: Iterable[object],
        golden: Iterable[object] = (),
        *,
        questions: str | Sequence[str] = COHERENCE,
        scale: Sequence[str] = COHERENCE_SCALE,
        per_rater: int | None = None,
    ) -> Self:
        """One video at a time. The `golden` ones are plainly good."""
        items = [Item(tidy(name)) for name in videos] + [Item(tidy(name), golden="good") for name in golden]
        return cls(tuple(items), _texts(questions), tuple(scale), per_rater)

    @classmethod
    def side_by_side(
        cls,
        topics: Mapping[str, Iterable[str]],
        golden: int = 0,
        *,
        questions: str | Sequence[str] = QUALITY,
        scale: Sequence[str] = QUALITY_SCALE,
        per_rater: int | None = None,
    ) -> Self:
        """Two editors' videos of each topic, named "topic/editor", and so many `golden` pairs."""
        items = []
        for name, editors in topics.items():
            topic, names = tidy(name), [tidy(editor) for editor in editors]
            if len(names) != 2 or not topic or not all(names):
                raise OptionError(f"The topic {name!r} must have a name, and videos by two named editors.")
            items += [Item(f"{topic}/{editor}", topic, topic, editor) for editor in names]
        for pair in (f"golden {number}" for number in range(1, golden + 1)):
            items += [Item(f"{pair}/good", pair, golden="good"), Item(f"{pair}/bad", pair, golden="bad")]
        return cls(tuple(items), _texts(questions), tuple(scale), per_rater)

    def trials(self, rater: str) -> list[Trial]:
        """What `rater` is shown. Choice, order and sides are drawn from the name, so they never change."""
        rater = rater_name(rater)

        def draw(purpose: str, item: Item) -> bytes:
            return hashlib.sha256(f"{purpose}\0{rater}\0{item.video}".encode()).digest()

        trials = [tuple(items) for _, items in groupby(self.items, lambda item: item.pair or item.video)]
        trials.sort(key=lambda trial: draw("choice", trial[0]))
        golden = [trial for trial in trials if trial[0].golden][:GOLDEN_PER_RATER]
        others = [trial for trial in trials if not trial[0].golden]
        chosen = golden + others[: self.per_rater and self.per_rater - len(golden)]
        chosen.sort(key=lambda trial: draw("order", trial[0]))
        return [tuple(sorted(trial, key=lambda item: draw("side", item))) for trial in chosen]

    def answered(self, trial: Trial, given: Container[tuple[str, str]]) -> bool:
        """Whether `given` has every (video, question) of a trial."""
        return all((item.video, question) in given for item in trial for question in self.questions)

    def row(self, rater: str, trial: Trial, item: Item, question: str, rating: int) -> dict[str, object]:
        """An answer as a row of a ratings table. Golden videos are checked on the first question alone."""
        golden = "unchecked" if item.golden and question != self.questions[0] else item.golden
        side = ("left", "right")[trial.index(item)] if item.pair else ""
        answer = {"rater": rater_name(rater), "video": item.video, "question": question, "rating": rating}
        return answer | {
            "golden": golden,
            "pair": item.pair,
            "topic": item.topic,
            "editor": item.editor,
            "side": side,
        }


def tidy(text: object) -> str:
    """Text as it comes back from a file: composed, and with single spaces."""
    return " ".join(unicodedata.normalize("NFC", str(text)).split())


def rater_name(name: str) -> str:
    """The same however it was capitalised or spaced, so that a rater who comes back is recognised."""
    name = tidy(unicodedata.normalize("NFKC", str(name))).lower().rstrip(". ")
    if not 0 < len(name) <= 100:
        raise OptionError("A rater needs a name or a code, of at most 100 characters, to save answers under.")
    return name


def _texts(questions: str | Sequence[str]) -> tuple[str, ...]:
    return tuple(map(tidy, [questions] if isinstance(questions, str) else questions))
