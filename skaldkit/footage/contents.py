"""A library's shots in memory, as they stood at one revision."""

import io
import json
import sqlite3
from collections import defaultdict
from collections.abc import Iterable, Iterator
from functools import cached_property
from itertools import accumulate, pairwise
from pathlib import Path

import numpy as np
import pandas as pd
from PIL import Image

from skaldkit.errors import LibraryError
from skaldkit.footage.record import KINDS, SHOT
from skaldkit.footage.rows import Rows
from skaldkit.footage.store import Location, Store, shot_ids
from skaldkit.media.source import Source, info_from_json
from skaldkit.media.video import VideoInfo
from skaldkit.workers import on_every_core


def places_by_source(locations: list[Location]) -> dict[str, list[Location]]:
    places = defaultdict(list)
    for place in sorted(locations):
        places[place.fingerprint].append(place)
    return dict(places)


def locate(places: list[Location]) -> tuple[str, Location] | None:
    """The first of a source's copies that is on disk now."""
    return next(((path, place) for place in places if (path := place.find())), None)


class Contents:
    """Sources are in the order of their paths, and shots in the order of their sources and times."""

    def __init__(self, store: Store, database: sqlite3.Connection) -> None:
        self.revision = store.revision(database)
        self.places = places_by_source(store.locations(database))
        self.paths = {
            source: (locate(places) or places[-1].paths)[0] for source, places in self.places.items()
        }
        self.sources = sorted(self.paths, key=lambda source: (self.paths[source], source))
        query = "SELECT info, shots FROM sources WHERE fingerprint = ?"
        rows = [database.execute(query, [source]).fetchone() for source in self.sources]
        self._infos = {source: json.loads(info) for source, (info, _) in zip(self.sources, rows, strict=True)}
        counts = [len(shots) // SHOT.itemsize for _, shots in rows]
        self._spans = [slice(*own) for own in pairwise([0, *accumulate(counts)])]  # of each source's shots
        self.columns = np.frombuffer(b"".join(shots for _, shots in rows), SHOT)
        self.source_of = np.repeat(np.arange(len(rows)), counts)  # a shot's place in `sources`
        self.seen_by: dict[str, Rows] = {}  # the shots as other models see them, once those are read
        self._store = store
        self._layouts: dict[int, np.ndarray] = {}

    @cached_property
    def shots(self) -> pd.DataFrame:
        return self.table(np.arange(len(self.columns)))

    def table(self, rows: np.ndarray) -> pd.DataFrame:
        """Some rows of `shots`, without making the rest."""
        numbers, places = np.unique(self.source_of[rows], return_inverse=True)
        sources = [self.sources[number] for number in numbers.tolist()]

        def per_shot(values: list[str], dtype: str = "object") -> pd.Series:
            return pd.Series(np.array(values, dtype)[places], dtype=dtype)

        # The ids of all shots of those sources, since a take is named after its first part.
        own = np.flatnonzero(np.isin(self.source_of, numbers, kind="table"))
        columns, at, ids = self.columns[own], np.searchsorted(own, rows), self._ids(numbers.tolist())
        new_source = np.diff(self.source_of[own], prepend=-1) != 0
        new_take = new_source | (np.diff(columns["take"], prepend=-1) != 0)
        starts = np.maximum.accumulate(np.where(new_take, np.arange(len(own)), 0))

        table = pd.DataFrame(columns[at])
        table["take"] = pd.Series(ids[starts[at]], dtype=object)
        table["kind"] = pd.Categorical.from_codes(columns["kind"][at].astype(np.int8), list(KINDS))
        table["recorded"] = per_shot([self._infos[source]["recorded"] for source in sources], "datetime64[s]")
        table["source"] = per_shot(sources)
        table.insert(0, "path", per_shot([self.paths[source] for source in sources]))
        return table.set_axis(pd.Index(ids[at], dtype=object, name="shot_id"))

    @cached_property
    def ids(self) -> np.ndarray:
        """The index of `shots`, without making the rest."""
        return self._ids(range(len(self.sources)))

    def _ids(self, numbers: Iterable[int]) -> np.ndarray:
        spans = ((self.sources[at], self.columns[self._spans[at]]) for at in numbers)
        return np.array(
            [id_ for source, own in spans for id_ in shot_ids(source, self._infos[source], own)], object
        )

    def feature(self, name: str, version: str) -> tuple[np.ndarray, np.ndarray]:
        """A float16 Feature as `[shots, dim]`, and which shots have it."""
        rows, kept = {id_: row for row, id_ in enumerate(self.ids.tolist())}, np.zeros(len(self.ids), bool)
        stored = bytearray()
        for id_, value in self._store.each_feature(name, version):
            stored = stored or bytearray(len(kept) * len(value))
            if (row := rows.get(id_)) is not None:  # or else it was added just now
                stored[row * len(value) : (row + 1) * len(value)], kept[row] = value, True
        return np.frombuffer(stored, np.float16).reshape(len(kept), -1), kept

    @cached_property
    def embeddings(self) -> Rows:
        if not self.sources:
            return Rows(np.zeros((0, 512), np.float16))
        [first] = self._stored([0])
        halves = np.empty((len(self.columns), first.shape[1]), np.float16)

        def read(numbers: range) -> None:
            for number, means in zip(numbers, self._stored(numbers), strict=True):
                halves[self._spans[number]] = means

        on_every_core(read, len(self.sources), 256)
        return Rows(halves)

    def _stored(self, numbers: Iterable[int]) -> Iterator[np.ndarray]:
        query = "SELECT embeddings FROM sources WHERE fingerprint = ? AND length(shots) = ?"
        with self._store.reading() as database:
            for number in numbers:
                count = len(self.columns[self._spans[number]])
                stored = database.execute(query, [self.sources[number], count * SHOT.itemsize]).fetchone()
                if stored is None:
                    raise LibraryError(
                        f"Footage was removed from {self._store.folder}, or changed, just now. Try again."
                    )
                yield np.frombuffer(stored[0], "<f2").reshape(count, -1)

    @cached_property
    def all_embeddings(self) -> np.ndarray:
        """In float32, which takes twice the memory again."""
        return self.embeddings[:]

    @cached_property
    def lengths_s(self) -> np.ndarray:
        return self.columns["end_s"] - self.columns["start_s"]

    @cached_property
    def stills(self) -> np.ndarray:
        """Which shots are photos."""
        return np.array([self._infos[source].get("still", False) for source in self.sources], bool)[
            self.source_of
        ]

    @cached_property
    def widths(self) -> np.ndarray:
        """Of each source's picture."""
        return np.array([self._infos[source]["width"] for source in self.sources])

    @cached_property
    def durations_s(self) -> np.ndarray:
        """Of each source, but none of a photo."""
        infos = (self._infos[source] for source in self.sources)
        return np.array([np.nan if info.get("still") else info["duration_s"] for info in infos])

    def layouts(self, rows: np.ndarray) -> np.ndarray:
        """Where each shot is light and dark, as a unit vector."""
        if new := list(set(rows.tolist()) - self._layouts.keys()):
            for row, jpeg in zip(new, self._store.frames("thumbnail", self.shots.index[new]), strict=True):
                grey = np.asarray(
                    Image.open(io.BytesIO(jpeg)).convert("L").resize((16, 9)), np.float32
                ).ravel()
                self._layouts[row] = (grey - grey.mean()) / (np.linalg.norm(grey - grey.mean()) + 1e-6)
        return np.array([self._layouts[row] for row in rows.tolist()])

    def on_disk(self, selected: np.ndarray) -> np.ndarray:
        """A mask over the shots, less those whose footage is missing now."""
        present = np.zeros(len(self.sources), bool)
        for source in np.unique(self.source_of[selected]):
            present[source] = locate(self.places[self.sources[source]]) is not None
        return selected & present[self.source_of]

    def sources_of(self, selected: np.ndarray) -> list[str]:
        return [self.sources[at] for at in np.unique(self.source_of[selected])]

    def info(self, source: str) -> VideoInfo:
        return info_from_json(self._infos[source])

    def source(self, source: str) -> Source:
        """The copy that is on disk now, or else where one was last seen."""
        path, place = locate(self.places[source]) or (self.paths[source], self.places[source][-1])
        return Source(Path(path), source, place.stamp, self.info(source))
