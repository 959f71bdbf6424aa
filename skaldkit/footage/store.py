"""A library on disk: one SQLite file, and one transaction a video."""

import json
import os
import sqlite3
from collections.abc import Iterable, Iterator, Mapping
from contextlib import closing, contextmanager, suppress
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from skaldkit.cache import forget_videos
from skaldkit.errors import LibraryError
from skaldkit.files import LIBRARY_ID, note_input
from skaldkit.footage import flaws
from skaldkit.footage.calibration import DEFAULT_ENCODER
from skaldkit.footage.record import SHOT, Record
from skaldkit.footage.takes import FRAMES_PER_SHOT
from skaldkit.media.source import Stamp, info_to_json, stamp_of
from skaldkit.media.video import VideoInfo

FORMAT = 3  # all have the same tables. 2 had no photos; 1 numbered its shots, and did not name their detector
FILE_NAME = "library.sqlite"
ID_DIGITS = 14  # of the source's fingerprint, at the start of a shot id
_APPLICATION_ID = int.from_bytes(LIBRARY_ID)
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


def shot_ids(fingerprint: str, about: Mapping[str, Any], shots: np.ndarray) -> list[str]:
    """An id is the footage and the milliseconds that the shot spans, so it can never name another shot."""
    if about.get("numbered", True):
        return [f"{fingerprint[:ID_DIGITS]}-{number:04d}" for number in range(len(shots))]
    starts, ends = ((1000 * shots[end]).round().astype(int).tolist() for end in ("start_s", "end_s"))
    return [
        f"{fingerprint[:ID_DIGITS]}-{start:06d}-{end:06d}" for start, end in zip(starts, ends, strict=True)
    ]


class Store:
    def __init__(self, folder: Path, encoder: str | None, *, create: bool) -> None:
        self.folder, self._wanted = folder, encoder
        if not (folder / FILE_NAME).is_file():
            self._make_folder(create)
        with self.reading() as database:
            blank = not database.execute("SELECT 1 FROM sqlite_master").fetchone()
        if blank:
            self._make_tables()
        with self.reading() as database:
            if database.execute("PRAGMA application_id").fetchone()[0] != _APPLICATION_ID:
                raise LibraryError(f"{folder} holds another program's database. Name a new folder.")
            if (version := database.execute("PRAGMA user_version").fetchone()[0]) > FORMAT:
                raise LibraryError(
                    f"{folder} is in library format {version}, from a newer skaldkit; this one reads format "
                    f"{FORMAT}. Upgrade skaldkit."
                )
            self.encoder(database)

    def encoder(self, database: sqlite3.Connection) -> str:
        """A library takes its encoder with its first footage, so one that fails to load binds nothing."""
        if not database.execute("SELECT 1 FROM sources LIMIT 1").fetchone():
            return self._wanted or DEFAULT_ENCODER
        [own] = database.execute("SELECT encoder FROM library").fetchone()
        if self._wanted not in (None, own):
            raise LibraryError(
                f"{self.folder} was made with the encoder {own!r}, not {self._wanted!r}, and their "
                "embeddings do not mix. Open it without naming an encoder, or make a new library."
            )
        return own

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
            note_input(paths[0])
            found.append(Location(row, paths, fingerprint, (size, modified_ns)))
        return found

    def has(self, database: sqlite3.Connection, fingerprint: str, detector: str | None) -> bool:
        """Whether it holds this footage, with the shots that `detector` finds if one is named."""
        about = _about(database, fingerprint)
        return bool(about) and not about.get("stale") and detector in (None, about.get("detector"))

    def outdated(self) -> list[Location]:
        """Of footage that was read before format 3, which mends how some files are read."""
        with self.reading() as database:
            return self.locations(
                database,
                """fingerprint IN (SELECT fingerprint FROM sources WHERE NOT instr(info, '"still"'))""",
            )

    def renew(self, fingerprint: str, info: VideoInfo, *, stale: bool) -> None:
        """Keep a newer description. Footage that is `stale` stays in use until it is indexed again."""
        with self._changing() as database:
            if about := _about(database, fingerprint):
                about |= info_to_json(info) | {"duration_s": about["duration_s"], "stale": stale}
                database.execute(
                    "UPDATE sources SET info = ? WHERE fingerprint = ?", [json.dumps(about), fingerprint]
                )
        if stale:
            forget_videos()

    def put(self, path: Path, fingerprint: str, stamp: Stamp, record: Record | None = None) -> None:
        """Note where a source is, in place of whatever was there, and keep its record if it is new."""
        relative = b""
        with suppress(ValueError):  # on Windows, another drive
            relative = os.fsencode(Path(os.path.relpath(path, self.folder)).as_posix())
        with self._changing() as database:
            if record is not None:
                if self.encoder(database) != record.encoder:
                    raise LibraryError(
                        f"{self.folder} was just filled with another encoder. Add the footage again."
                    )
                _insert(database, fingerprint, record)
            elif not self.has(database, fingerprint, None):
                raise LibraryError(f"Footage was removed from {self.folder} just now. Try again.")
            for old in self.locations(
                database, "relative = ? OR absolute = ?", relative or None, os.fsencode(path)
            ):
                moved_with_library = old.paths[0] != str(path) and stamp_of(old.paths[0]) is not None
                if not moved_with_library:
                    database.execute("DELETE FROM locations WHERE rowid = ?", [old.row])
            place = [relative, os.fsencode(path), fingerprint, *stamp]
            database.execute("INSERT OR REPLACE INTO locations VALUES (?, ?, ?, ?, ?)", place)

    def remove(self, locations: Iterable[Location] = ()) -> None:
        """Forget these places, and all of every source that has no place left, such as overwritten footage."""
        rows = [[place.row] for place in locations]
        placeless = "SELECT fingerprint FROM sources EXCEPT SELECT fingerprint FROM locations"
        with self.reading() as database:
            if not rows and not database.execute(placeless).fetchone():
                return
        with self._changing() as database:
            database.executemany("DELETE FROM locations WHERE rowid = ?", rows)
            for [fingerprint] in database.execute(placeless).fetchall():
                database.execute("DELETE FROM sources WHERE fingerprint = ?", [fingerprint])
                _delete_keys(database, fingerprint[:ID_DIGITS])
        forget_videos()

    def frame_times_s(self, shot_ids: Iterable[str]) -> np.ndarray:
        return np.frombuffer(b"".join(self.frames("times", shot_ids)), "<f8").reshape(-1, FRAMES_PER_SHOT)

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
        return dict(self.each_feature(name, version, keys))

    def each_feature(
        self, name: str, version: str, keys: Iterable[str] | None = None
    ) -> Iterator[tuple[str, bytes]]:
        query = "SELECT key, value FROM features WHERE name = ? AND version = ?"
        with self.reading() as database:
            if keys is None:
                yield from database.execute(query, [name, version])
            for key in () if keys is None else keys:
                yield from database.execute(f"{query} AND key = ?", [name, version, key])

    def put_features(self, name: str, version: str, values: Mapping[str, bytes]) -> None:
        with self._transaction("BEGIN IMMEDIATE", "write") as database:
            rows = [(key, name, version, value) for key, value in values.items()]
            database.executemany("INSERT OR REPLACE INTO features VALUES (?, ?, ?, ?)", rows)

    @contextmanager
    def _changing(self) -> Iterator[sqlite3.Connection]:
        with self._transaction("BEGIN IMMEDIATE", "write") as database:
            yield database
            database.execute("UPDATE library SET revision = revision + 1")
            database.execute(f"PRAGMA user_version = {FORMAT}")

    @contextmanager
    def _transaction(self, begin: str, verb: str) -> Iterator[sqlite3.Connection]:
        # SQLite's default journal, unlike its write-ahead log, is safe on network storage.
        try:
            with closing(
                sqlite3.connect(self.folder / FILE_NAME, timeout=300, isolation_level=None)
            ) as database:
                database.execute("PRAGMA secure_delete = ON")  # or deleted pictures would stay in the file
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

    def _make_tables(self) -> None:
        with self._transaction("BEGIN IMMEDIATE", "write") as database:
            if database.execute("SELECT 1 FROM sqlite_master").fetchone():
                return  # another process was first
            for statement in [
                *_TABLES,
                f"PRAGMA application_id = {_APPLICATION_ID}",
                f"PRAGMA user_version = {FORMAT}",
            ]:
                database.execute(statement)
            database.execute("INSERT INTO library VALUES (?, 0)", [DEFAULT_ENCODER])


def _about(database: sqlite3.Connection, fingerprint: str) -> dict[str, Any]:
    row = database.execute("SELECT info FROM sources WHERE fingerprint = ?", [fingerprint]).fetchone()
    return json.loads(row[0]) if row else {}


def _insert(database: sqlite3.Connection, fingerprint: str, record: Record) -> None:
    """Keep a record. If the footage is there with the very same shots, they keep their ids and features."""
    about = info_to_json(record.info) | {"detector": record.detector, "numbered": False}
    old = database.execute("SELECT info, shots FROM sources WHERE fingerprint = ?", [fingerprint]).fetchone()
    bounds = ["start_s", "end_s"]
    if old and np.frombuffer(old[1], SHOT)[bounds].tolist() == record.shots[bounds].tolist():
        about["numbered"] = json.loads(old[0]).get("numbered", True)
        if json.loads(old[0]).get("stale"):  # what was computed from its frames, whose size is in the version
            where = "key BETWEEN ?1 || '-' AND ?1 || '-~' AND version LIKE '% (%, %) %'"
            database.execute(f"DELETE FROM features WHERE {where}", [fingerprint[:ID_DIGITS]])
    else:
        _delete_keys(database, f"{fingerprint[:ID_DIGITS]}-")
    means = record.frame_embeddings.mean(axis=1, dtype=np.float32).astype("<f2")
    source = [fingerprint, json.dumps(about), record.shots.tobytes(), means.tobytes()]
    database.execute("INSERT OR REPLACE INTO sources VALUES (?, ?, ?, ?)", source)
    ids = shot_ids(fingerprint, about, record.shots)
    flawed = [
        (id_, *flaws.FEATURE, own.astype("<f2").tobytes())
        for id_, own in zip(ids, record.flaws, strict=False)
    ]
    database.executemany("INSERT OR REPLACE INTO features VALUES (?, ?, ?, ?)", flawed)
    frames = zip(
        ids,
        map(np.ndarray.tobytes, record.frame_times_s.astype("<f8")),
        map(np.ndarray.tobytes, record.frame_embeddings.astype("<f2")),
        record.thumbnails,
        strict=True,
    )
    database.executemany("INSERT OR REPLACE INTO frames VALUES (?, ?, ?, ?)", frames)
    database.execute("UPDATE library SET encoder = ?", [record.encoder])


def _delete_keys(database: sqlite3.Connection, prefix: str) -> None:
    database.execute("DELETE FROM frames WHERE shot BETWEEN ? AND ?", [prefix, f"{prefix}~"])
    database.execute("DELETE FROM features WHERE key BETWEEN ? AND ?", [prefix, f"{prefix}~"])
