"""Bringing a library up to date with some files, here or on any executor. Only the caller writes."""

import os
import threading
from collections import deque
from concurrent.futures import CancelledError, Executor, Future, ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Any

from tqdm.auto import tqdm

from skaldkit.display import count
from skaldkit.errors import FootageError
from skaldkit.files import fingerprint
from skaldkit.footage.embedding import index_file
from skaldkit.footage.store import Store
from skaldkit.media.source import Stamp, stamp_of
from skaldkit.media.video import Video
from skaldkit.workers import WorkerDied, Workers

REMOTE_FILES_AT_ONCE = 512


@dataclass
class Report:
    """What `Library.add` did with each file."""

    added: list[Path] = field(default_factory=list)
    recognised: list[Path] = field(default_factory=list)  # moved, renamed or copied, so not embedded again
    unchanged: list[Path] = field(default_factory=list)
    skipped: dict[Path, str] = field(default_factory=dict)
    missing: list[Path] = field(default_factory=list)  # in the library, but not on disk now
    passed_over: list[Path] = field(default_factory=list)  # photos in a folder, which were not asked for
    proxies: list[Path] = field(default_factory=list)  # small copies of other footage, which are left out

    def __repr__(self) -> str:
        counts = {name: len(files) for name, files in vars(self).items() if files or name == "added"}
        photos = counts.pop("passed_over", 0)
        lines = [", ".join(f"{number:,} {name}" for name, number in counts.items()) + "."]
        lines += [
            f"{count(photos, 'photo')} passed over. Pass photos=True (--photos) to add photos too."
        ] * bool(photos)
        lines += [f"A small copy of other footage, and left out: {path}" for path in self.proxies[:10]]
        lines += [f"Skipped: {reason}" for reason in self.skipped.values()]
        lines += [f"Missing, and left out of new edits: {path}" for path in self.missing[:10]]
        return "\n".join(lines)


def update(
    store: Store, paths: list[Path], *, detector: str | None, executor: Executor | None, progress: bool
) -> Report:
    """Index those of `paths` whose content the library has not seen, or not with this `detector`."""
    _look_again(store, paths)
    with store.reading() as database:
        places = [
            place for place in store.locations(database) if store.has(database, place.fingerprint, detector)
        ]
    known = {(path, place.stamp) for place in places for path in place.paths}
    report, stamps = Report(), {}
    for path in paths:
        stamp = stamp_of(path)
        if (str(path), stamp) in known:
            report.unchanged.append(path)
        elif stamp is None or not path.is_file():
            report.skipped[path] = f"{path} is a broken link, or not a regular file."
        else:
            stamps[path] = stamp
    if stamps:
        total = sum(size for size, _ in stamps.values())
        with tqdm(
            total=total, desc="Indexing", unit="B", unit_scale=True, disable=not progress, smoothing=0
        ) as bar:
            _Run(store, stamps, detector, executor, report).complete(bar)
    store.remove()
    report.added.sort()
    report.recognised.sort()
    return report


def _look_again(store: Store, paths: list[Path]) -> None:
    """Put right what an earlier version noted of these files. If it saw other pictures, they are indexed anew."""
    asked = set(map(str, paths))
    for place in store.outdated():
        if (path := place.find()) and path in asked and stamp_of(path) == place.stamp:
            with suppress(FootageError), Video(path) as video:
                store.renew(place.fingerprint, video.info, stale=not video.plain)


class _Run:
    """Each file is fingerprinted, then indexed unless its content is known or already under way."""

    def __init__(
        self,
        store: Store,
        stamps: dict[Path, Stamp],
        detector: str | None,
        executor: Executor | None,
        report: Report,
    ) -> None:
        self._store, self._stamps, self._detector, self._report = store, stamps, detector, report
        threads = max(2, min(8, (os.cpu_count() or 1) // 2))
        self._local = ThreadPoolExecutor(threads) if executor is None else None
        self._workers = Workers(executor or self._local)
        self._at_once = threads + 1 if self._local else REMOTE_FILES_AT_ONCE
        self._waiting = deque(stamps)
        self._hashing: dict[Path, Future[str]] = {}  # in the files' order, so the first copy is the one added
        self._indexing: dict[Future[Any], str] = {}
        self._copies: dict[str, list[Path]] = {}
        self._shares: dict[Path, float] = {}
        self._finished_bytes = 0
        self._stopping = threading.Event()

    def complete(self, bar: tqdm) -> None:
        try:
            while self._waiting or self._hashing or self._indexing:
                while self._waiting and len(self._hashing) + len(self._indexing) < self._at_once:
                    path = self._waiting.popleft()
                    self._hashing[path] = self._workers.submit(fingerprint, path)
                next_hash = list(self._hashing.values())[:1]
                for future in self._workers.finished([*next_hash, *self._indexing]):
                    if future in self._indexing:
                        self._indexed(future)
                    else:
                        self._hashed(next(iter(self._hashing)))
                under_way = sum(share * self._stamps[path][0] for path, share in self._shares.copy().items())
                bar.update(self._finished_bytes + int(under_way) - bar.n)
        finally:
            self._stopping.set()
            for future in [*self._hashing.values(), *self._indexing]:
                future.cancel()
            if self._local:
                self._local.shutdown(wait=False)

    def _hashed(self, path: Path) -> None:
        try:
            content = self._workers.result(self._hashing.pop(path))
        except OSError as error:
            return self._skip(path, f"Cannot read {path}: {error.strerror}.")
        with self._store.reading() as database:
            known, encoder = self._store.has(database, content, self._detector), self._store.encoder(database)
        if content in self._copies:
            self._copies[content].append(path)
        elif known:
            self._keep(path, content, None)
        else:
            self._copies[content] = [path]
            listener = partial(self._hear, path) if self._local else None
            future = self._workers.submit(index_file, path, encoder, self._detector or "default", listener)
            self._indexing[future] = content

    def _indexed(self, future: Future[Any]) -> None:
        content = self._indexing.pop(future)
        first, *copies = self._copies.pop(content)
        try:
            self._keep(first, content, self._workers.result(future))
        except WorkerDied as error:
            self._skip(first, f"{first}: {error}")
        except FootageError as error:
            self._skip(first, str(error))
        self._waiting.extend(copies)

    def _keep(self, path: Path, content: str, record: Any) -> None:
        if stamp_of(path) != self._stamps[path]:
            return self._skip(path, f"{path} changed while it was read. Add it again once it is complete.")
        self._store.put(path, content, self._stamps[path], record)
        (self._report.added if record else self._report.recognised).append(path)
        self._finish(path)

    def _skip(self, path: Path, reason: str) -> None:
        self._report.skipped[path] = reason
        self._finish(path)

    def _finish(self, path: Path) -> None:
        self._shares.pop(path, None)
        self._finished_bytes += self._stamps[path][0]

    def _hear(self, path: Path, share: float) -> None:
        if self._stopping.is_set():
            raise CancelledError
        self._shares[path] = share
