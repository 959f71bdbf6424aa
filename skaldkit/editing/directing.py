"""The clips that a script names itself, and weaving them in among those that were searched for."""

import os
import unicodedata
from collections import defaultdict
from dataclasses import replace
from pathlib import Path

import numpy as np
from rapidfuzz import process

from skaldkit.display import clock
from skaldkit.editing.pool import Pool
from skaldkit.editing.request import Request
from skaldkit.editing.timing import Timing
from skaldkit.errors import FootageError, warn
from skaldkit.footage.selection import rows_of
from skaldkit.footage.transcripts import MAX_PHRASE, SAME_WORDS, Pace
from skaldkit.media.source import BLANK, Source
from skaldkit.script import Line
from skaldkit.speech.phrases import says
from skaldkit.timeline.edit import Edit
from skaldkit.timeline.parts import Clip, Sentence, Shot

ROUNDING_S = 0.5  # an end that was read off a player may lie this far past a file's


class Directed:
    """`exact_s` is how long those last that have a length of their own. Their footage is taken out of the pool."""

    def __init__(self, pool: Pool, request: Request) -> None:
        self._pool, self._request = pool, request
        self._lines = list(request.all_lines)
        self._clips: dict[int, Clip] = {}
        self._paces: dict[int, Pace] = {}
        self.exact_s: dict[int, float] = {}
        self._heard = pool.contents.sources_of(pool.present)
        if any(line.quoted for line in self._lines):
            pool.transcripts.complete(self._heard, progress=request.progress)
        for number, line in enumerate(request.all_lines):
            if not line.directed:
                continue
            source, span_s = self._quote(number, line) if line.quoted else self._clip(line)
            shot = self._shot(source, *(span_s or (0, min(source.info.duration_s, line.speaking_time_s()))))
            shot = shot if span_s or source.info.still else replace(shot, end_s=source.info.duration_s)
            start_s, end_s = span_s or (0, shot.end_s)
            self._clips[number] = Clip(shot, start_s, end_s, sentence=number, trimmed=bool(span_s))
            if span_s or line.pause_s:
                self.exact_s[number] = line.pause_s or self._clips[number].duration_s

    def woven(self, found: Edit, timing: Timing) -> Edit:
        """`found`, which has only the sentences that were searched for, with the others and the sound."""
        runs = defaultdict(list)
        for clip in found.timeline:
            runs[clip.sentence].append(clip)
        clips: list[Clip] = []
        sentences, at_s = [], 0.0
        for number, (line, duration_s) in enumerate(zip(self._lines, timing.durations_s, strict=True)):
            if (place := self._request.searched.get(number)) is not None:
                sentence = found.sentences[place]
                clips += [replace(clip, sentence=number) for clip in runs[place]]
            else:
                sentence, clip = (
                    Sentence.of(line, duration_s=duration_s, pace=self._paces.get(number, ())),
                    self._clips[number],
                )
                clips.append(clip if clip.trimmed else replace(clip, end_s=min(clip.end_s, duration_s)))
                if line.pause_s and number:
                    clips[-2] = self._before_pause(clips[-2], line.pause_s)
            sentences.append(replace(sentence, at_s=at_s))
            at_s += sentence.duration_s
        return replace(found, sentences=tuple(sentences), sounds=timing.sounds).with_clips(clips)

    def _quote(self, number: int, line: Line) -> tuple[Source, tuple[float, float]]:
        if len(line.text) > MAX_PHRASE:
            raise line.error(f"A quote has at most {MAX_PHRASE:,} characters. Split it, or use [clip: ].")
        nearest = self._pool.transcripts.search(line.text, 3, self._heard)
        places = [f'"{said.text}" ({said.source.path.name} at {clock(said.start_s)})' for said in nearest]
        if not nearest or nearest[0].likeness < SAME_WORDS:
            advice = f"The nearest words are {'; '.join(places)}." if places else "No speech was found in it."
            raise line.error(f'Nobody in the footage says "{line.text}". {advice}{self._pool.missing_note}')
        said = nearest[0]
        if said.likeness < 1:  # Whisper mishears names, but subtitles must not put words in anyone's mouth
            misheard = not said.subtitled and says(line.text, said.text)
            outcome = "is subtitled as typed, but was heard as" if misheard else "plays and is subtitled as"
            warn(f'{line.where or "The script"} quotes "{line.text}". It {outcome} {places[0]}.')
            self._lines[number] = line if misheard else replace(line, text=said.text, query=said.text)
        self._paces[number] = pace = self._pool.transcripts.exactly(said)
        return said.source, (pace[0][1], pace[-1][1])

    def _clip(self, line: Line) -> tuple[Source, tuple[float, float] | None]:
        if not line.clip:
            return BLANK, None
        source = self._file(line)
        length_s = Shot.of(source).end_s
        if line.clip_s is None:
            return source, None if source.info.still or line.text else (0, length_s)
        start_s, end_s = line.clip_s
        if start_s >= length_s or end_s > length_s + ROUNDING_S:
            raise line.error(
                f"{source.path.name} ends at {clock(length_s)}, before {clock(end_s)}. Correct the times."
            )
        return source, (start_s, min(end_s, length_s))

    def _file(self, line: Line) -> Source:
        """Footage of the library whose path ends so, or else a file beside the script or in the working folder."""
        contents, typed = self._pool.contents, Path(line.clip.replace("\\", "/"))
        ending = f"/{_folded(typed).removeprefix('/')}"
        paths = [
            (each, Path(path))
            for each in contents.sources
            for place in contents.places[each]
            for path in place.paths
        ]
        known = {each: path for each, path in paths if f"/{_folded(path)}".endswith(ending)}
        known = known or {
            each: path for each, path in paths if _folded(path.with_suffix("")).endswith(ending)
        }
        known = {each: path for each, path in known.items() if each in self._heard} or known
        if len(known) > 1:
            raise line.error(
                f"{line.clip} may be any of {', '.join(map(str, list(known.values())[:5]))}. Add its folder."
            )
        beside = [self._request.beside / typed] if self._request.beside else []
        on_disk = [path for path in [*beside, Path(os.path.expanduser(typed))] if os.path.isfile(path)]  # noqa: PTH111, PTH113
        try:
            if known or on_disk:
                (source := contents.source(next(iter(known))) if known else Source.of(on_disk[0])).check()
                return source
        except FootageError as error:
            raise line.error(str(error)) from error
        [(nearest, _, _)] = process.extract(typed.name, [path.name for _, path in paths], limit=1)
        raise line.error(
            f"There is no {line.clip}, in the library or on disk. The nearest name is {nearest}."
        )

    def _shot(self, source: Source, start_s: float, end_s: float) -> Shot:
        """The library's shots from one time to another, as one, so that it can be scored and trimmed."""
        pool, columns = self._pool, self._pool.contents.columns
        sources = pool.contents.sources
        own = pool.contents.source_of == (
            sources.index(source.fingerprint) if source.fingerprint in sources else -1
        )
        shown_s = np.minimum(columns["end_s"], end_s) - np.maximum(columns["start_s"], start_s)
        rows = np.flatnonzero(own & ((shown_s > 0) | source.info.still))
        if not len(rows):
            return Shot.of(source, start_s, end_s)
        pool.set_aside([] if self._request.allow_repeats else rows.tolist())
        shot = pool.shot(int(rows[shown_s[rows].argmax()]))
        first_s, last_s = (
            min(start_s, float(columns["start_s"][rows[0]])),
            max(end_s, pool.shot(int(rows[-1])).end_s),
        )
        speech = pool.transcripts.spans(source.fingerprint, first_s, last_s)
        return replace(shot, source=source, start_s=first_s, end_s=last_s, speech=speech)

    def _before_pause(self, clip: Clip, pause_s: float) -> Clip:
        """With the next parts of its take to play on in. Failing those, it comes from earlier in its shot if it may."""
        pool, shot = self._pool, clip.shot
        if shot.id and not shot.source.info.still:
            [row] = rows_of(pool.contents, [shot.id])
            ends_s = [float(pool.contents.columns["end_s"][part]) for part in pool.next_parts(row)]
            end_s = next(
                (own for own in [shot.end_s, *ends_s] if own >= clip.end_s + pause_s),
                max([shot.end_s, *ends_s]),
            )
            shot = replace(shot, end_s=end_s)
        by_s = (
            0
            if clip.trimmed
            else min(max(0.0, clip.end_s + pause_s - shot.end_s), clip.start_s - shot.start_s)
        )
        return replace(clip, shot=shot, start_s=clip.start_s - by_s, end_s=clip.end_s - by_s)


def _folded(path: Path) -> str:
    return unicodedata.normalize("NFC", path.as_posix()).casefold()
