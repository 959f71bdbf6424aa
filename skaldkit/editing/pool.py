"""The shots that an edit may draw on."""

import io
import re
from functools import cached_property
from typing import Unpack

import numpy as np
from PIL import Image

from skaldkit.editing.rules import SHORTEST_SHOT_S
from skaldkit.errors import LibraryError
from skaldkit.footage.calibration import calibration_of
from skaldkit.footage.library import Library
from skaldkit.footage.record import KINDS
from skaldkit.footage.selection import Confinement, chosen

_ASKS_FOR = {
    "black": re.compile(r"\bblack (screen|frame)s?\b|\bto black\b|\b(blackness|darkness)\b|^black\W*$", re.I),
    "title": re.compile(
        r"\b(titles?|credits|logos?|captions?|lettering|letters|text|slides?|headlines?|words|numbers)\b",
        re.I,
    ),
}


class Pool:
    """Those that are selected, on disk, and long enough to be seen. A *row* is a place in library.shots."""

    def __init__(self, library: Library, **confinement: Unpack[Confinement]) -> None:
        self.library, self.calibration = library, calibration_of(library.encoder_name)
        self.contents = contents = library.stocked()
        self.lengths_s = contents.lengths_s
        selected = chosen(contents, **confinement)
        if not selected.any():
            raise LibraryError(f"No shot of {library.path.name} meets the selection. Widen it.")
        self.present = contents.on_disk(selected)
        self.missing = np.flatnonzero(selected & ~self.present)
        if not self.present.any():
            raise LibraryError(f"{library.path.name} has no footage to use.{self.missing_note}")
        self._seen = self.present & (self.lengths_s >= SHORTEST_SHOT_S)
        self._usable: dict[tuple[str, ...], np.ndarray] = {}
        self._layouts: dict[int, np.ndarray] = {}

    def path(self, row: int) -> str:
        return self.contents.paths[self.contents.sources[self.contents.source_of[row]]]

    @property
    def missing_note(self) -> str:
        """To end a message about too little footage."""
        advice = "Plug in its drive, or add the footage again from where it is now."
        return (
            f" Footage is missing or changed, such as {self.path(self.missing[0])}. {advice}"
            if len(self.missing)
            else ""
        )

    @cached_property
    def centre(self) -> np.ndarray:
        """What all shots have in common."""
        embeddings = self.contents.embeddings
        return embeddings[:: 1 + len(embeddings) // 4096].mean(axis=0)

    def layouts(self, rows: np.ndarray) -> np.ndarray:
        """Where each shot is light and dark, as a unit vector."""
        if new := list(set(rows.tolist()) - self._layouts.keys()):
            for row, jpeg in zip(new, self.library.thumbnails(self.contents.shots.index[new]), strict=True):
                grey = np.asarray(
                    Image.open(io.BytesIO(jpeg)).convert("L").resize((16, 9)), np.float32
                ).ravel()
                self._layouts[row] = (grey - grey.mean()) / (np.linalg.norm(grey - grey.mean()) + 1e-6)
        return np.array([self._layouts[row] for row in rows.tolist()])

    def usable(self, query: str = "") -> np.ndarray:
        """The rows open to a sentence. Black frames and title cards are among them only if it asks."""
        kinds = ("picture", *(kind for kind, asking in _ASKS_FOR.items() if asking.search(query)))
        if kinds not in self._usable:
            wanted = np.isin(self.contents.columns["kind"], [KINDS.index(kind) for kind in kinds])
            self._usable[kinds] = np.flatnonzero(self._seen & wanted)
        return self._usable[kinds]
