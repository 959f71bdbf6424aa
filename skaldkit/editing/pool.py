"""The shots that an edit may draw on."""

import re
from collections.abc import Sequence
from functools import cached_property
from typing import Unpack

import numpy as np

from skaldkit.editing.rules import CARD, FLAWED, LETTERED, SHORTEST_SHOT_S
from skaldkit.errors import LibraryError
from skaldkit.footage import flaws, titles
from skaldkit.footage.calibration import calibration_of
from skaldkit.footage.library import Library
from skaldkit.footage.matching import Query, queries_of
from skaldkit.footage.record import KINDS
from skaldkit.footage.selection import Confinement, chosen
from skaldkit.media.photo import LONGEST_S
from skaldkit.script import Line
from skaldkit.timeline.parts import Shot

_ASKS_FOR = {  # in so many words: "numbers rose" and "she won the title" do not
    "black": re.compile(
        r"\bblack screens?\b|\b(fad|cut)\w* to black\b|^\W*(an? )?(black( frames?)?|blackness|darkness)\W*$",
        re.I,
    ),
    "title": re.compile(
        r"\b(title|text|end) (card|screen|slide|sequence)s?\b|\b(opening|closing|end) titles?\b"
        r"|\b(opening|closing|end|final|the) credits\b|\bcredits (roll|scroll)|\bon-?screen text\b"
        r"|\b(slideshow|lettering|bullet points)\b|\b(titles?|logos?) (appears?|(is|are) (shown|displayed))\b"
        r"|^\W*(\w+ ){0,3}logos?\W*$"
        r"|\b(text|words|letters|titles?|captions?)\b.{0,30}\bon\b.{0,20}\b(screen|background)\b"
        r"|^\W*((an?|the|some) )?(titles?|credits|text|slides?|captions?|headlines?)\W*$",
        re.I,
    ),
}


class Pool:
    """Those that are selected, on disk, and long enough to be seen. A *row* is a place in library.shots."""

    def __init__(self, library: Library, **confinement: Unpack[Confinement]) -> None:
        self.library, self.calibration = library, calibration_of(library.encoder_name)
        self.contents = contents = library.stocked()
        self.lengths_s = np.where(contents.stills, LONGEST_S, contents.lengths_s)
        selected = chosen(contents, **confinement)
        if not selected.any():
            raise LibraryError(f"No shot of {library.path.name} meets the selection. Widen it.")
        self.present = contents.on_disk(selected)
        self.missing = np.flatnonzero(selected & ~self.present)
        if not self.present.any():
            raise LibraryError(f"{library.path.name} has no footage to use.{self.missing_note}")
        self._seen = self.present & (self.lengths_s >= SHORTEST_SHOT_S)
        self.directed = False  # whether directions have taken any
        self.transcripts = library.transcripts()
        self._usable: dict[tuple[str, ...], np.ndarray] = {}
        self._flaws: dict[int, np.ndarray] = {}
        self._flawed: dict[int, float] = {}

    def set_aside(self, rows: Sequence[int]) -> None:
        """Offer these to no sentence."""
        self._seen[list(rows)] = False
        self.directed |= bool(rows)
        self._usable.clear()

    def shot(self, row: int) -> Shot:
        return Shot.in_library(self.library, self.contents.shots.index[row], self.transcripts)

    def path(self, row: int) -> str:
        return self.contents.paths[self.contents.sources[self.contents.source_of[row]]]

    @property
    def missing_note(self) -> str:
        """To end a message about too little footage."""
        advice = "Plug in its drive, or add the footage again from where it is now."
        return (
            f" Footage is missing or changed, such as {self.path(int(self.missing[0]))}. {advice}"
            if len(self.missing)
            else ""
        )

    @cached_property
    def centre(self) -> np.ndarray:
        """What all shots have in common."""
        embeddings = self.contents.embeddings
        return embeddings[:: 1 + len(embeddings) // 4096].mean(axis=0)

    def flaws(self, rows: Sequence[int]) -> list[np.ndarray]:
        """For each shot, from 0 to 1 at every flaws.STEP_S. A library from before they were measured has none."""
        if new := list(set(rows) - self._flaws.keys()):
            ids = self.contents.shots.index[new]
            kept = self.library.features(*flaws.FEATURE, ids)
            for row, id_ in zip(new, ids, strict=True):
                self._flaws[row] = np.frombuffer(kept.get(id_) or bytes(2), "<f2").astype(float)
        return [self._flaws[row] for row in rows]

    def flawed(self, rows: np.ndarray) -> np.ndarray:
        """How flawed even the better half of each shot is."""
        new = list(set(rows.tolist()) - self._flawed.keys())
        for row, own in zip(new, self.flaws(new), strict=True):
            self._flawed[row] = float(np.sort(own)[: len(own) // 2 + 1].mean())
        return np.array([self._flawed[row] for row in rows.tolist()])

    def junk(self, query: str, rows: np.ndarray) -> np.ndarray:
        """The fit that each shot loses for its flaws, and for text that was not asked for."""
        card, text = titles.chances(self.contents.embeddings[rows], self.calibration.title_probe).T
        return FLAWED * self.flawed(rows) + (
            0 if _ASKS_FOR["title"].search(query) else CARD * card + LETTERED * text
        )

    def next_parts(self, row: int) -> list[int]:
        """The few rows with which this one's take plays on."""
        takes, sources = self.contents.columns["take"][row : row + 5], self.contents.source_of[row : row + 5]
        return (row + np.flatnonzero((takes == takes[0]) & (sources == sources[0]))[1:]).tolist()

    def queries(self, lines: Sequence[Line]) -> list[Query]:
        return queries_of([line.query for line in lines], self.library.sights())

    def usable(self, query: str = "") -> np.ndarray:
        """The rows open to a sentence. Black frames and title cards are among them only if it asks."""
        kinds = ("picture", *(kind for kind, asking in _ASKS_FOR.items() if asking.search(query)))
        if kinds not in self._usable:
            wanted = np.isin(self.contents.columns["kind"], [KINDS.index(kind) for kind in kinds])
            self._usable[kinds] = np.flatnonzero(self._seen & wanted)
        return self._usable[kinds]
