"""A library on disk: one SQLite file, and one transaction a video."""

import json
import os
import sqlite3
from collections.abc import Iterable, Iterator, Mapping
from contextlib import closing, contextmanager, suppress
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from skaldkit.data import DEFAULT_ENCODER
from skaldkit.errors import LibraryError
from skaldkit.media.source import Stamp, info_to_json, stamp_of

if TYPE_CHECKING:
    from skaldkit.footage.record import Record

FORMAT = 1
FILE_NAME = "library.sqlite"
ID_DIGITS = 14  # of the source's fingerprint, at the start of a shot id
_APPLICATION_ID = int.from_bytes(b"SKLD")
_TABLES = [
    "CREATE TABLE library (encoder TEXT NOT NULL, revision INTEGER NOT NULL)",
    "CREATE TABLE sources (fingerprint TEXT PRIMARY KEY, info TEXT NOT NULL, shots BLOB, embeddings BLOB)",
    "CREATE TABLE frames (shot TEXT PRIMARY KEY, times BLOB, embeddings BLOB, thumbnail BLOB)",
    "CREATE TABLE locations (relative BLOB, absolute BLOB, fingerprint TEXT NOT NULL, size INTEGER,"
    " modified_ns INTEGER, PRIMARY KEY (relative, absolute))",
    "CREATE INDEX by_absolute ON locations (absolute)",
    "CREATE TABLE features (key TEXT, name TEXT, version TEXT, value BLOB, PRIMARY KEY (key, name))",
]


class Location(NamedTuple):
    """Where a source was seen. `paths` holds two if the library has moved since: with it, and without it."""

    row: int
    paths: tuple[str, ...]
    fingerprint: str
    stamp: Stamp

    def find(self) -> str | None:
        """The path at which a file of the right size is now."""
        return next((path for path in self.paths if (stamp_of(path) or (None,))[0] == self.stamp[0]), None)


def shot_id(fingerprint: str, number: int) -> str:
    """It depends on the footage alone, so it is the same in every library and after every move."""
    return f"{fingerprint[:ID_DIGITS]}-{number:04d}"


class Store:
    def __init__(self, folder: Path, encoder: str | None, *, create: bool) -> None:
        self.folder = folder
        if not (folder / FILE_NAME).is_file():
            self._make_folder(create)
        with self.reading() as database:
            blank = not database.execute("SELECT 1 FROM sqlite_master").fetchone()
        if blank:
            self._make_tables(encoder or DEFAULT_ENCODER)
        with self.reading() as database:
            if database.execute("PRAGMA application_id").fetchone()[0] != _APPLICATION_ID:
                raise LibraryError(f"{folder} holds another program's database. Name a new folder.")
            if (version := database.execute("PRAGMA user_version").fetchone()[0]) > FORMAT:
                raise LibraryError(
                    f"{folder} is in library format {version}, from a newer skaldkit; this one reads format "
                    f"{FORMAT}. Upgrade skaldkit."
                )
            self.encoder: str = database.execute("SELECT encoder FROM library").fetchone()[0]
        if self.encoder != (encoder or DEFAULT_ENCODER):
            raise LibraryError(
                f"{folder} was made with the encoder {self.encoder!r}, not {encoder or DEFAULT_ENCODER!r}, and "
                "their embeddings do not mix. Name its encoder to open it, or make a new library."
            )

    @contextmanager
    def reading(self) -> Iterator[sqlite3.Connection]:
        """One consistent view, whatever others write meanwhile."""
        with self._transaction("BEGIN", "read") as database:
            yield database

    def revision(self, database: sqlite3.Connection) -> int:
        """Changes whenever the shots or their locations do."""
        return database.execute("SELECT revision FROM library").fetchone()[0]

    def locations(self, database: sqlite3.Connection, where: str = "1", *values: object) -> list[Location]:
        found = []
        query = f"SELECT rowid, * FROM locations WHERE {where}"
        for row, relative, absolute, fingerprint, size, modified_ns in database.execute(query, values):
            beside = [os.path.normpath(f"{self.folder}/{os.fsdecode(relative)}")] if relative else []
            paths = tuple(dict.fromkeys([*beside, os.fsdecode(absolute)]))
            found.append(Location(row, paths, fingerprint, (size, modified_ns)))
        return found

    def has(self, fingerprint: str) -> bool:
        with self.reading() as database:
            return bool(
                database.execute("SELECT 1 FROM sources WHERE fingerprint = ?", [fingerprint]).fetchone()
            )

    def put(self, path: Path, fingerprint: str, stamp: Stamp, record: "Record | None" = None) -> None:
        """Note where a source is, in place of whatever was there, and keep its record if it is new."""
        relative = b""
        with suppress(ValueError):  # on Windows, another drive
            relative = os.fsencode(Path(os.path.relpath(path, self.folder)).as_posix())
        with self._changing() as database:
            if record is not None:
                _insert(database, fingerprint, record)
            for old in self.locations(
                database, "relative = ? OR absolute = ?", relative or None, os.fsencode(path)
            ):
                if (
                    old.paths[0] == str(path) or stamp_of(old.paths[0]) is None
                ):  # else it moved with the library
                    database.execute("DELETE FROM locations WHERE rowid = ?", [old.row])
            place = [relative, os.fsencode(path), fingerprint, *stamp]
            database.execute("INSERT OR REPLACE INTO locations VALUES (?, ?, ?, ?, ?)", place)

    def remove(self, locations: Iterable[Location]) -> None:
        """Forget these places, and every source that they leave with none."""
        locations = list(locations)
        with self._changing() as database:
            database.executemany(
                "DELETE FROM locations WHERE rowid = ?", [[place.row] for place in locations]
            )
            kept = {fingerprint for (fingerprint,) in database.execute("SELECT fingerprint FROM locations")}
            for fingerprint in {place.fingerprint for place in locations} - kept:
                database.execute("DELETE FROM sources WHERE fingerprint = ?", [fingerprint])
                prefix = fingerprint[:ID_DIGITS]
                database.execute("DELETE FROM frames WHERE shot BETWEEN ? AND ?", [prefix, f"{prefix}~"])
                database.execute("DELETE FROM features WHERE key BETWEEN ? AND ?", [prefix, f"{prefix}~"])

    def frames(self, column: str, shot_ids: Iterable[str]) -> list[bytes]:
        """The "times", "embeddings" or "thumbnail" of each shot."""
        query = f"SELECT {column} FROM frames WHERE shot = ?"
        with self.reading() as database:
            rows = [(shot, database.execute(query, [shot]).fetchone()) for shot in shot_ids]
        for shot, row in rows:
            if row is None:
                raise LibraryError(
                    f"{self.folder} has no shot {shot!r}. Shot ids are the index of library.shots."
                )
        return [row[0] for _, row in rows]

    def features(self, name: str, version: str, keys: Iterable[str] | None) -> dict[str, bytes]:
        query = "SELECT key, value FROM features WHERE name = ? AND version = ?"
        with self.reading() as database:
            if keys is None:
                return dict(database.execute(query, [name, version]))
            return dict(
                row for key in keys for row in database.execute(f"{query} AND key = ?", [name, version, key])
            )

    def put_features(self, name: str, version: str, values: Mapping[str, bytes]) -> None:
        with self._transaction("BEGIN IMMEDIATE", "write") as database:
            rows = [(key, name, version, value) for key, value in values.items()]
            database.executemany("INSERT OR REPLACE INTO features VALUES (?, ?, ?, ?)", rows)

    @contextmanager
    def _changing(self) -> Iterator[sqlite3.Connection]:
        with self._transaction("BEGIN IMMEDIATE", "write") as database:
            yield database
            database.execute("UPDATE library SET revision = revision + 1")

    @contextmanager
    def _transaction(self, begin: str, verb: str) -> Iterator[sqlite3.Connection]:
        # SQLite's default journal, unlike its write-ahead log, is safe on network storage.
        try:
            with closing(
                sqlite3.connect(self.folder / FILE_NAME, timeout=300, isolation_level=None)
            ) as database:
                database.execute(begin)
                yield database
                database.execute("COMMIT")
        except sqlite3.Error as error:
            advice = (
                "What was finished is kept; check the disk's space and permissions, then run again."
                if verb == "write"
                else "Check that it is a library and that its drive is there, or name a new folder."
            )
            raise LibraryError(f"Cannot {verb} the library {self.folder}: {error}. {advice}") from error

    def _make_folder(self, create: bool) -> None:
        folder = self.folder
        try:
            taken = folder.exists() and (
                not folder.is_dir()
                or any(not name.startswith((FILE_NAME, ".DS_")) for name in os.listdir(folder))  # noqa: PTH208
            )
            if taken:
                raise LibraryError(
                    f"{folder} exists and is not a library. Name a library, or a new folder for one."
                )
            if not create:
                raise LibraryError(f"There is no library at {folder}. Make it by indexing some footage.")
            folder.mkdir(parents=True, exist_ok=True)
        except OSError as error:
            raise LibraryError(f"Cannot make the library {folder}: {error.strerror}.") from error

    def _make_tables(self, encoder: str) -> None:
        with self._transaction("BEGIN IMMEDIATE", "write") as database:
            if database.execute("SELECT 1 FROM sqlite_master").fetchone():
                return  # another process was first
            for statement in [
                *_TABLES,
                f"PRAGMA application_id = {_APPLICATION_ID}",
                f"PRAGMA user_version = {FORMAT}",
            ]:
                database.execute(statement)
            database.execute("INSERT INTO library VALUES (?, 0)", [encoder])


def _insert(database: sqlite3.Connection, fingerprint: str, record: "Record") -> None:
    means = record.frame_embeddings.mean(axis=1, dtype=np.float32).astype("<f2")
    source = [fingerprint, json.dumps(info_to_json(record.info)), record.shots.tobytes(), means.tobytes()]
    if database.execute("INSERT OR IGNORE INTO sources VALUES (?, ?, ?, ?)", source).rowcount:
        shots = zip(
            record.frame_times_s.astype("<f8"),
            record.frame_embeddings.astype("<f2"),
            record.thumbnails,
            strict=True,
        )
        rows = [
            (shot_id(fingerprint, number), times_s.tobytes(), embeddings.tobytes(), thumbnail)
            for number, (times_s, embeddings, thumbnail) in enumerate(shots)
        ]
        database.executemany("INSERT INTO frames VALUES (?, ?, ?, ?)", rows)
