"""A rating study as a folder that can be handed to raters: its design, its videos and their answers."""

import hashlib
import re
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from pathlib import Path
from typing import Annotated, Any, Self

import msgspec
import numpy as np
import pandas as pd
from tqdm.auto import tqdm

from skaldkit.errors import FileError, OptionError, check_choice, check_whole, warn
from skaldkit.experiments.studies.design import Design, Trial, rater_name
from skaldkit.experiments.studies.ratings import COLUMNS, Row, merged, rows_in, tables_in
from skaldkit.files import PathLike, as_path, read_text, replacing
from skaldkit.footage.library import Library
from skaldkit.footage.selection import rows_of
from skaldkit.media.source import Source
from skaldkit.tables import write_csv
from skaldkit.timeline.edit import Edit

FORMAT_VERSION = 1
SIZE = (640, 360)

Film = Edit | PathLike


@dataclass(frozen=True)
class _Version:
    version: int


@dataclass(frozen=True)
class _Manifest(_Version):
    design: Design
    sound: bool
    files: dict[str, Annotated[str, msgspec.Meta(pattern=r"\A[0-9a-f]{20}\.mp4\Z")]]  # by video
    shots: dict[str, list[str | None]]


class Study:
    """Open the study in `folder`. `Study.rating` and `Study.side_by_side` make one.

    Its videos are rendered alike and named by a digest, so that neither look nor name gives an editor away.
    """

    def __init__(self, folder: PathLike) -> None:
        self.folder = as_path(folder).absolute()
        path = self.folder / "study.json"
        text = read_text(path)
        try:
            if msgspec.json.decode(text, type=_Version).version > FORMAT_VERSION:
                raise FileError(f"{path} was written by a newer skaldkit. Upgrade to open it.")
            self._manifest = msgspec.json.decode(text, type=_Manifest)
        except msgspec.DecodeError as error:
            raise FileError(f"{path} does not describe a study: {error}. Copy it again.") from error
        self.design, self.sound = self._manifest.design, self._manifest.sound

    @classmethod
    def rating(
        cls,
        folder: PathLike,
        videos: Mapping[str, Film],
        *,
        golden: Mapping[str, Film] | None = None,
        size: tuple[int, int] = SIZE,
        sound: bool = False,
        **options: Any,
    ) -> Self:
        """Named edits or video files, to be rated one at a time. `options` are those of `Design.rating`."""
        golden = golden or {}
        if not isinstance(videos, Mapping) or not isinstance(golden, Mapping):
            raise OptionError('Pass the videos by name, as in {"first": edit, "second": "second.mp4"}.')
        design = Design.rating(videos, golden, **options)
        return cls._made(folder, design, [*videos.values(), *golden.values()], size, sound)

    @classmethod
    def side_by_side(
        cls,
        folder: PathLike,
        topics: Mapping[str, Mapping[str, Film]],
        *,
        golden: Sequence[tuple[Film, Film]] = (),
        size: tuple[int, int] = SIZE,
        sound: bool = False,
        **options: Any,
    ) -> Self:
        """`{topic: {editor: video, other editor: video}}`, and `golden` pairs of (plainly good, plainly bad).

        `options` are those of `Design.side_by_side`.
        """
        if not isinstance(topics, Mapping) or not all(isinstance(pair, Mapping) for pair in topics.values()):
            raise OptionError('Pass a pair for each topic, as in {"news": {"skald": edit, "cmve": other}}.')
        if not all(isinstance(pair, tuple | list) and len(pair) == 2 for pair in golden):
            raise OptionError("golden must be a list of (good video, bad video).")
        design = Design.side_by_side(topics, len(golden), **options)
        films = [film for pair in [*(pair.values() for pair in topics.values()), *golden] for film in pair]
        return cls._made(folder, design, films, size, sound)

    @classmethod
    def _made(
        cls, folder: PathLike, design: Design, films: list[Film], size: tuple[int, int], sound: bool
    ) -> Self:
        """Making the same study again is harmless. Another may take its place only until someone answers."""
        folder = as_path(folder)
        edits = {item.video: _as_edit(film, sound) for item, film in zip(design.items, films, strict=True)}
        files = {name: _file_name(edit, size, sound) for name, edit in edits.items()}
        shots = {name: [clip.shot.id for clip in edit.timeline] for name, edit in edits.items()}
        manifest = _Manifest(FORMAT_VERSION, design, sound, files, shots)
        if (
            (folder / "study.json").exists()
            and cls(folder)._manifest != manifest
            and any(folder.glob("answers/*"))
        ):
            raise FileError(f"{folder} holds answers to a different study. Name another folder for this one.")
        missing = {
            files[name]: edit
            for name, edit in edits.items()
            if not (folder / "videos" / files[name]).exists()
        }
        for file, edit in tqdm(missing.items(), "Rendering the study", unit="video", leave=False):
            edit.render(
                folder / "videos" / file,
                size=size,
                fps=24,
                crf=26,
                source_sound=sound,
                sound_codec="mp3",
                progress=False,
            )
        with replacing(folder / "study.json") as draft:
            draft.write_bytes(msgspec.json.format(msgspec.json.encode(manifest)))
        return cls(folder)

    def video(self, name: str) -> Path:
        """The MP4 that raters see."""
        check_choice("video", name, self._manifest.files)
        if not (path := self.folder / "videos" / self._manifest.files[name]).is_file():
            raise FileError(f"{path} is gone. Copy the study's folder again, with its videos.")
        return path

    def check_unchanged(self) -> None:
        """Refuse to go on if another study has taken this one's place in the folder."""
        if Study(self.folder)._manifest != self._manifest:
            raise FileError(
                f"The study in {self.folder} was replaced after it was opened, and takes no answers about the "
                "old one. Open it again."
            )

    def answers(self, rater: str | None = None) -> pd.DataFrame:
        """The merged answers of everyone, or of one rater, from the files in `answers` under any name."""
        name, rows = None if rater is None else rater_name(rater), []
        for file in tables_in(self.folder / "answers"):
            try:
                found = [row for row in rows_in(file) if name in {None, row["rater"]}]
            except FileError:
                if name is None or file == self._file_of(name):
                    raise
                # One bad file must not hold up every rater, and its fault may name a video.
                warn(f"{file.name} cannot be read, so nobody resumes from it. study.answers() says why.")
                continue
            rows += (ours := list(filter(self._is_about, found)))
            if len(ours) < len(found):
                warn(f"{file.name} has answers about the videos of another study, which are left out.")
        return merged(rows)

    def _is_about(self, row: Row) -> bool:
        """Whether the rater watched the video that has this name now, as far as the row tells."""
        return row["rendered_as"] in {"", self._manifest.files.get(row["video"])}

    def answer(self, rater: str, video: str, rating: int, question: str | None = None) -> None:
        """Save one answer, in place of any that the rater gave before. `question` defaults to the first."""
        question = self.design.questions[0] if question is None else question
        check_choice("question", question, self.design.questions)
        check_whole("rating", rating, 1, 5)
        shown = {item.video: (trial, item) for trial in self.design.trials(rater) for item in trial}
        check_choice("video", video, shown)
        self.check_unchanged()
        row = self.design.row(rater, *shown[video], question, rating)
        row["answered"] = datetime.now(UTC).isoformat(timespec="microseconds")
        row["rendered_as"] = self._manifest.files[video]
        path = self._file_of(rater)
        others = [
            old
            for old in (rows_in(path) if path.exists() else [])
            if any(old[key] != row[key] for key in ["rater", "video", "question"]) or not self._is_about(old)
        ]
        write_csv(pd.DataFrame([*others, row], columns=COLUMNS), path)

    def given(self, rater: str) -> dict[tuple[str, str], float]:
        """A rater's ratings so far, by (video, question)."""
        return self.answers(rater).set_index(["video", "question"])["rating"].to_dict()

    def unfinished(self, rater: str) -> list[Trial]:
        """The rater's trials that still lack an answer, in order."""
        given = self.given(rater)
        return [trial for trial in self.design.trials(rater) if not self.design.answered(trial, given)]

    def sequences(self, library: Library, videos: Iterable[str]) -> list[np.ndarray]:
        """The `[shots, dim]` embeddings of each video's library shots, as `fit_ratings` takes them."""
        sequences, contents = [], library.contents
        for name, times in Counter(iter(videos)).items():
            check_choice("video", name, self._manifest.shots)
            if times > 1:
                raise OptionError(
                    f"{name!r} is named {times} times, as when the ratings are of several questions, which one "
                    "scale cannot fit. Take those of one, with cleaned.means_of(question)."
                )
            if not (shots := [shot for shot in self._manifest.shots[name] if shot is not None]):
                raise OptionError(f"{name!r} was not assembled from a library, so it has no embeddings.")
            sequences.append(contents.embeddings[rows_of(contents, shots)])
        return sequences

    def _file_of(self, rater: str) -> Path:
        name = rater_name(rater)
        readable = re.sub("[^a-z0-9]+", "-", name)[:30].strip("-") or "rater"
        return self.folder / "answers" / f"{readable}-{hashlib.sha256(name.encode()).hexdigest()[:8]}.csv"

    def __repr__(self) -> str:
        golden = sum(bool(item.golden) for item in self.design.items)
        return f"<Study {self.folder.name}: {len(self.design.items) - golden} videos and {golden} golden>"


def _as_edit(film: Film, sound: bool) -> Edit:
    if not isinstance(film, Edit):
        film = Edit.from_cuts([(film, 0, Source.of(film).info.duration_s)])
    return film if sound else replace(film, sounds=())


def _file_name(edit: Edit, size: tuple[int, int], sound: bool) -> str:
    clips = [(c.shot.source.fingerprint, c.start_s, c.end_s, c.hold_s, c.transition) for c in edit.timeline]
    sounds = [(s.fingerprint, s.start_s, s.end_s, s.at_s) for s in edit.sounds]
    directed = [(str(s), s.at_s) for s in edit.sentences if s.title or s.name or s.directed]
    return hashlib.sha256(repr((clips, sounds, size, sound, *directed)).encode()).hexdigest()[:20] + ".mp4"
