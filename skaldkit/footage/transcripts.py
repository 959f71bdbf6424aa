"""What is said in a library's footage: as subtitles beside a video have it, or else as Whisper heard it."""

import heapq
import json
import os
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from functools import cache, partial
from itertools import islice
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd
from pysubs2 import Pysubs2Error
from tqdm.auto import tqdm

from skaldkit.errors import FileError, FootageError, ModelError, warn
from skaldkit.files import read_text
from skaldkit.footage.contents import Contents, locate
from skaldkit.footage.store import Store
from skaldkit.media.source import Source
from skaldkit.media.video import Video
from skaldkit.script.markup import subtitle_cues
from skaldkit.speech.letters import sharpened
from skaldkit.speech.phrases import Match, bite, matches, split, text_of
from skaldkit.speech.transcribing import transcribe
from skaldkit.speech.whisper import Word, listener, read_mono

SAME_WORDS, NEAR_WORDS = 0.8, 0.6  # the likeness from which a phrase counts as said, and is worth listing
MAX_PHRASE = 5_000  # characters
_SUBTITLES = re.compile(
    r"(?P<video>.+?)(\.(mp4|m4v|mov|mkv|webm|avi))?(\.(?P<language>[a-z]{2,3}([-_]\w{2,4})?))?\.(srt|vtt|ass)"
)
# As drones write it.
_TELEMETRY = re.compile(r"SrtCnt|FrameCnt|DiffTime|\b(GPS|HOME) ?\(|\bISO:? ?\d+\W+(EV|Shutter)")
_AROUND_S = 4.0
_LEADING = 3

Pace = tuple[tuple[float, float], ...]  # shares of a passage's letters, and the times by which they are said


class Said(NamedTuple):
    likeness: float
    source: Source
    start_s: float
    end_s: float
    text: str
    match: Match
    subtitled: bool  # so its words are sure


class Transcripts:
    """A source's words are kept among the features, with the time up to which they are complete."""

    def __init__(self, store: Store, contents: Contents) -> None:
        self._store, self._contents, self._feature = store, contents, ("speech", f"1 {listener()}")
        self._subtitles_in, self._known = cache(_subtitles_in), cache(self._read)

    def complete(self, sources: Iterable[str], *, progress: bool) -> list[Path]:
        """Listen to what has not been heard yet of these, and say which files have speech."""
        on_disk = [self._contents.source(each) for each in sources if locate(self._contents.places[each])]
        todo = [
            (source, *kept)
            for source in on_disk
            if source.info.has_sound
            and (kept := self._kept(source.fingerprint))[0] < source.info.duration_s
            and not self._known(source.fingerprint)[1]
        ]
        total_s = round(sum(source.info.duration_s - done_s for source, done_s, _ in todo))
        with tqdm(total=total_s, desc="Transcribing", unit="s", disable=not (progress and todo)) as bar:
            for source, done_s, words in todo:
                try:
                    for reached_s, more in _listen(source, done_s, source.info.duration_s):
                        words += more
                        value = json.dumps([reached_s, words]).encode()
                        self._store.put_features(*self._feature, {source.fingerprint: value})
                        bar.update(min(round(reached_s) - round(done_s), total_s - bar.n))
                        done_s = reached_s
                except FootageError as error:
                    warn(f"Not transcribed: {error}")
        self._known.cache_clear()
        return [source.path for source in on_disk if self.words(source.fingerprint)]

    def words(self, source: str) -> list[Word]:
        """As far as they are known."""
        return self._known(source)[0]

    def spans(self, source: str, start_s: float, end_s: float) -> tuple[tuple[float, float], ...]:
        """When someone is known to speak between two times."""
        spans: list[tuple[float, float]] = []
        for _, first_s, last_s in sorted(
            (w for w in self.words(source) if w.end_s > start_s and w.start_s < end_s),
            key=lambda w: w.start_s,
        ):
            spans.append((spans.pop()[0] if spans and first_s - spans[-1][1] < 1 else first_s, last_s))
        return tuple(spans)

    def search(self, phrase: str, k: int, sources: Iterable[str]) -> list[Said]:
        """The `k` passages that are most like `phrase`."""
        sources = list(sources)
        # At once, since most of a large library has no words.
        heard = self._store.features(*self._feature, sources)
        sources = [each for each in sources if each in heard or self._beside(each)]
        found = (
            (match, each) for each in sources for match in islice(matches(phrase, self.words(each)), k + 4)
        )
        return [self._said(*best) for best in heapq.nlargest(k, found, key=lambda own: own[0].likeness)]

    def first(self, phrase: str, shots: pd.DataFrame) -> pd.DataFrame:
        """Rows of `library.shots`, led by a few in which `phrase` is known to be `said`, with the times of that."""
        leading = []
        for said in self.search(phrase[:MAX_PHRASE], _LEADING, shots["source"].unique()):
            own = shots[shots["source"] == said.source.fingerprint]
            shown_s = own["end_s"].clip(upper=said.end_s) - own["start_s"].clip(lower=said.start_s)
            if said.likeness >= SAME_WORDS and shown_s.max() > 0:
                leading.append(
                    own.loc[[shown_s.idxmax()]].assign(start_s=said.start_s, end_s=said.end_s, said=said.text)
                )
        both = pd.concat([*leading, shots]) if leading else shots
        return both[~both.index.duplicated()] if leading else shots

    def exactly(self, said: Said) -> Pace:
        """From when to cut in to when to cut out. Whole subtitles keep their times, and other ends are listened to."""
        (words, edges), match, source = self._known(said.source.fingerprint), said.match, said.source
        if source.info.has_sound and not {match.first, match.end} <= edges:
            try:
                if edges:  # within a subtitle, times are only a guess
                    stretch = _listen(source, max(0, said.start_s - _AROUND_S), said.end_s + _AROUND_S)
                    heard = [word for _, more in stretch for word in more]
                    if (again := next(matches(said.text, heard), None)) and again.likeness >= SAME_WORDS:
                        words, match = heard, again
                with Video(source.path) as video:
                    words = sharpened(words, match, partial(read_mono, source.path, origin_s=video.origin_s))
            except ModelError as error:
                warn(f'The quote "{said.text}" is cut less exactly than it could be. {error}')
        start_s, end_s = bite(words, match)
        if not start_s < (end_s := min(end_s, source.info.duration_s)):
            start_s, end_s = said.start_s, said.end_s
        own = words[match.first : match.end]
        letters = np.cumsum([0, *(len(word.text) + 1 for word in own)])
        times_s = np.maximum.accumulate([start_s, *(word.start_s for word in own[1:]), end_s]).clip(max=end_s)
        return tuple(zip((letters / letters[-1]).tolist(), times_s.tolist(), strict=True))

    def _said(self, match: Match, fingerprint: str) -> Said:
        words, source = self.words(fingerprint), self._contents.source(fingerprint)
        (start_s, end_s), text = bite(words, match), text_of(words[match.first : match.end])
        end_s = min(end_s, source.info.duration_s)
        return Said(
            match.likeness,
            source,
            min(start_s, max(0, end_s - 0.1)),
            end_s,
            text,
            match,
            bool(self._known(fingerprint)[1]),
        )

    def _kept(self, source: str) -> tuple[float, list[Word]]:
        done_s, words = json.loads(self._store.features(*self._feature, [source]).get(source, b"[0, []]"))
        return done_s, [Word(*word) for word in words]

    def _beside(self, source: str) -> list[Path]:
        folder, name = os.path.split(self._contents.paths[source])
        return list(self._subtitles_in(folder).get(name.rpartition(".")[0].casefold(), {}).values())

    def _read(self, source: str) -> tuple[list[Word], set[int]]:
        """Its words and, if they are from subtitles, at which of them a cue begins or ends."""
        info = self._contents.info(source)
        cues: list[list[Word]] = []
        for file in [] if info.still else self._beside(source):
            try:
                found = [
                    cue for cue in subtitle_cues(read_text(file)) if cue[0] < min(cue[1], info.duration_s)
                ]
            except (FileError, Pysubs2Error, ValueError) as error:
                warn(f"{file} cannot be read as subtitles, and is passed over: {error}")
            else:
                cues += (
                    [] if found and _TELEMETRY.search(found[0][2]) else [list(_spread(*cue)) for cue in found]
                )
        if not cues:
            return self._kept(source)[1], set()
        return [word for cue in cues for word in cue], {0, *np.cumsum([*map(len, cues)]).tolist()}


def _listen(source: Source, start_s: float, end_s: float) -> Iterator[tuple[float, list[Word]]]:
    source.check()
    with Video(source.path) as video:
        return transcribe(source.path, start_s, end_s, video.origin_s)


def _subtitles_in(folder: str) -> dict[str, dict[str, Path]]:
    """By the video that they are for, and by language: talk.srt, talk.mp4.srt, talk.en.srt or talk.pt-BR.vtt."""
    files: dict[str, dict[str, Path]] = {}
    with suppress(OSError):
        for name in sorted(os.listdir(folder)):  # noqa: PTH208
            if parts := _SUBTITLES.fullmatch(name.casefold()):
                for video in {parts["video"], name.casefold().rpartition(".")[0]}:
                    files.setdefault(video, {}).setdefault(parts["language"], Path(folder, name))
    return files


def _spread(start_s: float, end_s: float, text: str) -> Iterator[Word]:
    """A cue's words, each with its share of the letters."""
    words = split(text)
    edges = np.cumsum([0, *(len(word) + 1 for word in words)])
    times_s = (start_s + (end_s - start_s) * edges / edges[-1]).tolist()
    return map(Word, words, times_s[:-1], times_s[1:], strict=True)
