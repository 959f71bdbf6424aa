"""The Library: a user's footage as searchable shots."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping, Sequence
from concurrent.futures import Executor
from pathlib import Path
from typing import TYPE_CHECKING, Any, Unpack

import numpy as np
import pandas as pd

from skaldkit import __version__, display
from skaldkit.cache import cache_folder
from skaldkit.data import sample
from skaldkit.errors import LibraryError, OptionError, check_range
from skaldkit.files import PathLike
from skaldkit.footage.calibration import MEASURED
from skaldkit.footage.contents import Contents, locate, places_by_source
from skaldkit.footage.features import Feature, pictures, values
from skaldkit.footage.finding import Paths, absolute, as_paths, find_videos, is_under
from skaldkit.footage.indexing import Report, update
from skaldkit.footage.matching import Sight, encoder_feature, encoder_of, fits_of, queries_of
from skaldkit.footage.rows import Rows, widened
from skaldkit.footage.selection import Confinement, Shots, chosen, rows_of, shot_ids
from skaldkit.footage.store import Store
from skaldkit.footage.takes import FRAMES_PER_SHOT, check_detector
from skaldkit.footage.transcripts import MAX_PHRASE, NEAR_WORDS, Transcripts
from skaldkit.media import proxies
from skaldkit.media.source import Source
from skaldkit.script import MAX_CHARACTERS
from skaldkit.script.line import has_words

if TYPE_CHECKING:
    from skaldkit.footage.encoder import Encoder

_SEARCH_MODEL = ("search model", "1")  # kept among the features, under no shot


class Library:
    """A folder that holds what is known about some footage. The footage stays where it is, untouched.

    `encoder` is an open_clip model as "ARCHITECTURE/WEIGHTS", "hf-hub:REPOSITORY" or "local-dir:FOLDER".
    A library that holds footage opens under its own.
    """

    def __init__(self, path: PathLike, *, encoder: str | None = None, create: bool = True) -> None:
        self.path = absolute(path)
        self._store = Store(self.path, encoder, create=create)
        self._loaded: Contents | None = None

    @classmethod
    def of(cls, library: Library | PathLike) -> Library:
        """A library, or the one that is at a path."""
        return library if isinstance(library, Library) else cls(library, create=False)

    def add(
        self,
        footage: Paths,
        *,
        photos: bool = False,
        detector: str | None = None,
        search_model: str | None = None,
        executor: Executor | None = None,
        progress: bool = True,
    ) -> Report:
        """Index a file, a folder or a list of them. Only new or changed files cost time.

        photos: also take the JPEG, PNG and HEIC files in a folder. One that is named by itself needs no option.
        detector: as for `detect_shots`. Naming one also finds the shots anew in footage that another indexed.
        search_model: a second model for search and assembling, such as "siglip2", for all the library's
            footage from now on. "none" takes it away.
        executor: a concurrent.futures.Executor, or a Dask client whose workers see the same paths.
        """
        check_detector(detector or "default")
        videos, unreadable, passed_over, stand_ins = find_videos(footage, photos=photos)
        if search_model not in (None, "none"):
            if not isinstance(search_model, str) or not (
                search_model in MEASURED or {"/", ":"} & {*search_model}
            ):
                raise OptionError(
                    f'search_model is {search_model!r}. Use "siglip2", "none", or an open_clip "model/weights".'
                )
            encoder_of(search_model)  # before it is remembered
        report = update(self._store, videos, detector=detector, executor=executor, progress=progress)
        if held := stand_ins and set(stand_ins) & set(self.files):
            self.remove(held)
        if search_model is not None:
            self.put_features(*_SEARCH_MODEL, {"": search_model.encode()})
        if self.search_model and len(self):
            self.contents.seen_by.clear()  # a file may be back
            self.sights(progress=progress)
        report.skipped |= unreadable
        report.proxies = stand_ins
        report.missing, report.passed_over = (
            self.missing,
            passed_over and sorted(set(passed_over) - set(self.files)),
        )
        return report

    def remove(self, footage: Paths) -> list[Path]:
        """Forget files, or all under a folder, whether or not they still exist. No footage is deleted."""
        roots = as_paths(footage)
        with self._store.reading() as database:
            places = self._store.locations(database)
        named = [place for place in places if any(is_under(path, roots) for path in place.paths)]
        if roots and not named:
            raise LibraryError(f"{self.path.name} holds no footage from {', '.join(map(str, roots))}.")
        # Where a source used to be, before it moved, is no reason to keep it.
        sources = {place.fingerprint for place in named}
        self._store.remove(
            {*named, *(place for place in places if place.fingerprint in sources and not place.find())}
        )
        return sorted(Path(place.find() or place.paths[0]) for place in named)

    @property
    def shots(self) -> pd.DataFrame:
        """A row a shot, by shot id: path, start_s, end_s, take, kind, text_share, motion, recorded, source."""
        return self.contents.shots.copy()

    @property
    def embeddings(self) -> np.ndarray:
        """float32 [shots, dim], unit rows in the order of `shots`. It is shared, so copy it to change it."""
        return self.contents.all_embeddings

    @property
    def files(self) -> list[Path]:
        """Every path at which footage has been seen."""
        with self._store.reading() as database:
            return [Path(path) for place in self._store.locations(database) for path in place.paths]

    @property
    def missing(self) -> list[Path]:
        """Footage that is not on disk as it was indexed. It stays in the library, and out of new edits."""
        with self._store.reading() as database:
            sources = places_by_source(self._store.locations(database))
        return sorted(Path(places[-1].paths[0]) for places in sources.values() if not locate(places))

    @property
    def contents(self) -> Contents:
        """The shots as they stand. They are read again only after a change, by this process or another."""
        with self._store.reading() as database:
            if self._loaded is None or self._loaded.revision != self._store.revision(database):
                self._loaded = None  # free the old embeddings first
                self._loaded = Contents(self._store, database)
        return self._loaded

    @property
    def encoder_name(self) -> str:
        with self._store.reading() as database:
            return self._store.encoder(database)

    @property
    def encoder(self) -> Encoder:
        return encoder_of(self.encoder_name)

    @property
    def search_model(self) -> str | None:
        name = self.features(*_SEARCH_MODEL, [""]).get("", b"none").decode()
        return None if name == "none" else name

    def sights(self, *, progress: bool = True) -> list[Sight]:
        """The models that match shots with text: the encoder, and the search model if there is one."""
        contents, name = self.stocked(), self.search_model
        if name and name not in contents.seen_by:
            feature = encoder_feature(name, frames=1)
            halves, kept = contents.feature(name, feature.edition)
            if len(new := np.flatnonzero(contents.on_disk(~kept))):
                del halves  # or they would be in memory twice
                self.values(feature, contents.ids[new].tolist(), progress=progress)
                halves, kept = contents.feature(name, feature.edition)
            if kept.any():  # a shot that is missing and was never seen counts as an average one
                halves[~kept] = widened(halves[np.flatnonzero(kept)[:4096]]).mean(axis=0)
                contents.seen_by[name] = Rows(halves, unit=False)
        second = [Sight(name, contents.seen_by[name])] if name and name in contents.seen_by else []
        return [Sight(self.encoder_name, contents.embeddings), *second]

    def select(self, **confinement: Unpack[Confinement]) -> pd.DataFrame:
        """The rows of `shots` from a `folder`, recorded `since` and `until` some dates, or `within` a selection."""
        contents = self.contents
        return self.pictured(contents.shots[chosen(contents, **confinement)])

    def search(self, text: str, k: int = 10, **confinement: Unpack[Confinement]) -> pd.DataFrame:
        """The `k` rows of `shots` that show `text` best, with their `similarity`. Confine it as for `select`."""
        if not isinstance(text, str) or not text.strip() or len(text) > MAX_CHARACTERS:
            raise OptionError("Search for a few words that describe a picture, such as 'a dog on a beach'.")
        check_range("k", k, 1, np.inf)
        contents = self.stocked()
        rows = np.flatnonzero(chosen(contents, **confinement))
        [query] = queries_of([text], self.sights(), with_evidence=False)
        similarity = query.similarity(next(fits_of([query]))[rows])
        best = top(similarity, k)
        return self.pictured(contents.table(rows[best]).assign(similarity=similarity[best]))

    def transcribe(self, *, progress: bool = True, **confinement: Unpack[Confinement]) -> list[Path]:
        """Keep the words of all footage that has speech, and return those files. It resumes where it stopped.

        A subtitle file beside a video is used instead. Confine it as for `select`.
        """
        return self.transcripts().complete(self._sources(confinement), progress=progress)

    def search_speech(
        self, text: str, k: int = 10, *, progress: bool = True, **confinement: Unpack[Confinement]
    ) -> pd.DataFrame:
        """Up to `k` passages that say about `text`, best first: path, start_s, end_s, text. It transcribes first."""
        if not isinstance(text, str) or not has_words(text) or len(text) > MAX_PHRASE:
            raise OptionError(f"Search for some words that were said, of up to {MAX_PHRASE:,} characters.")
        check_range("k", k, 1, np.inf)
        transcripts, sources = self.transcripts(), self._sources(confinement)
        transcripts.complete(sources, progress=progress)
        found = (
            said
            for said in transcripts.search(text, int(min(k, 1e9)), sources)
            if said.likeness >= NEAR_WORDS
        )
        rows = [(str(said.source.path), said.start_s, said.end_s, said.text) for said in found]
        return pd.DataFrame(rows, columns=["path", "start_s", "end_s", "text"])

    def transcripts(self) -> Transcripts:
        return Transcripts(self._store, self.stocked())

    def _sources(self, confinement: Confinement) -> list[str]:
        contents = self.stocked()
        return contents.sources_of(chosen(contents, **confinement))

    def stocked(self) -> Contents:
        """`contents`, which must not be empty."""
        if not (contents := self.contents).sources:
            raise LibraryError(
                f"{self.path.name} is empty. Add footage with library.add(folder) or skaldkit index."
            )
        return contents

    def embed_queries(self, texts: list[str]) -> np.ndarray:
        """Embed what a user asks for, with a warning if the library does not know its language."""
        return np.stack(
            [query.embeddings[0] for query in queries_of(texts, self.sights(), with_evidence=False)]
        )

    def pictured(self, shots: pd.DataFrame) -> pd.DataFrame:
        """The same rows of `shots`, in a DataFrame that a notebook shows as pictures."""
        return display.ShotTable.of(shots, self.thumbnails)

    def source(self, shot_id: str) -> Source:
        """The file that a shot is in."""
        contents = self.contents
        return contents.source(contents.sources[contents.source_of[rows_of(contents, [shot_id])[0]]])

    def thumbnails(self, shot_ids: Iterable[str]) -> list[bytes]:
        """A JPEG of the middle of each shot."""
        return self._store.frames("thumbnail", shot_ids)

    def frame_times_s(self, shot_ids: Iterable[str]) -> np.ndarray:
        """[shots, 5]: the times of the frames that were embedded."""
        return self._store.frame_times_s(shot_ids)

    def frame_embeddings(self, shot_ids: Iterable[str]) -> np.ndarray:
        """float32 [shots, 5, dim]. A shot's embedding is their mean, normalised."""
        stored = self._store.frames("embeddings", shot_ids)
        return np.array(
            [np.frombuffer(frames, "<f2").reshape(FRAMES_PER_SHOT, -1) for frames in stored], np.float32
        )

    def proxy(self, shot_id: str) -> Path:
        """A small, silent MP4 of a shot."""
        contents = self.contents
        shot = contents.columns[rows_of(contents, [shot_id])[0]]
        return proxies.proxy(self.source(shot_id), float(shot["start_s"]), float(shot["end_s"]))

    def frames(self, shot_id: str, count: int = FRAMES_PER_SHOT) -> np.ndarray:
        """Evenly spaced frames of a shot's proxy, as uint8 [count, height, width, 3]."""
        check_range("count", count, 1, 1000)
        return proxies.spaced_frames(self.proxy(shot_id), count)

    def pictures(self, shot_ids: list[str], count: int, box: tuple[int, int]) -> Iterator[np.ndarray]:
        """Up to 5 frames of each shot as a Feature sees them: from the footage itself, scaled to fit `box`."""
        return pictures(shot_ids, count, box, self._store, self.contents)

    def feature(self, feature: Feature, shots: Shots | None = None, *, progress: bool = True) -> np.ndarray:
        """float32 [shots, dim], for all shots in the order of `shots`, or for some. It is computed only once."""
        contents = self.stocked()
        ids = contents.shots.index if shots is None else shot_ids(contents, shots)
        vectors = self.values(feature, list(ids), progress=progress)
        if feature.stored_as in ("json", "text") or len({len(vector) for vector in vectors}) > 1:
            raise OptionError(
                f"The feature {feature.name!r} does not give each shot a vector of the same length. "
                "If it has changed, raise its version."
            )
        return np.array(vectors, np.float32)

    def values(self, feature: Feature, shot_ids: Sequence[str], *, progress: bool = True) -> list[Any]:
        """As `feature`, for one whose values differ in length or are no vectors."""
        return values(feature, shot_ids, self._store, self.contents, progress)

    def features(self, name: str, version: str, keys: Iterable[str] | None = None) -> dict[str, bytes]:
        """What `put_features` stored for these keys, or for all. Keys with nothing of this version are absent."""
        return self._store.features(name, version, keys)

    def put_features(self, name: str, version: str, values: Mapping[str, bytes]) -> None:
        """Keep opaque data under shot ids or source fingerprints, until their footage is removed."""
        self._store.put_features(name, version, values)

    def __len__(self) -> int:
        return len(self.contents.columns)

    def __repr__(self) -> str:
        return f"<Library {self.path.name}: {len(self):,} shots from {len(self.contents.sources):,} videos>"


def sample_library(*, progress: bool = True) -> Library:
    """The sample footage, indexed on first use and kept in the cache."""
    library = Library(cache_folder(f"sample-{__version__}") / "sample.library")
    library.add(sample.footage, progress=progress)
    return library


def top(scores: np.ndarray, k: int) -> np.ndarray:
    """The places of the `k` highest scores, best first. Ties go to the earlier place."""
    k = min(int(k), len(scores))
    places = np.flatnonzero(scores >= np.partition(scores, -k)[-k]) if k else np.zeros(0, int)
    return places[np.argsort(-scores[places], kind="stable")[:k]]
