"""Step 5: a style from edits that somebody else made."""

import os
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd

from skaldkit.cmve.alignment import sentence_at, timed_sentences
from skaldkit.cmve.formulas import entity_weights, role_counts, score_weights
from skaldkit.cmve.metadata import Vision, examine
from skaldkit.cmve.scenes import Vocabulary
from skaldkit.cmve.style import MAX_CLIPS_PER_SENTENCE, NEWS, PACE_RANGE_S, Style
from skaldkit.errors import FootageError, OptionError
from skaldkit.files import PathLike
from skaldkit.footage.library import Library
from skaldkit.script import ScriptLike


def learn_style(
    reference: PathLike | Sequence[PathLike],
    script: ScriptLike | Sequence[ScriptLike | None] | None = None,
    *,
    name: str | None = None,
    cast: Sequence[str] = (),
    people: PathLike | None = None,
    face_models: PathLike | None = None,
    scene_labels: Vocabulary | None = None,
    backbone: str = "resnet18",
    progress: bool = True,
) -> Style:
    """Learn how a finished video was edited, or the mean style of a list of them with a list of scripts.

    script: what is said: text, a list of sentences, or the Path of a text file. The Path of an .srt or
        .vtt file also tells when. With none, e_w and the clips per sentence stay those of news.
    cast: people who are in the reference, as a catalogue would list them. It needs no face model.
    people, face_models, scene_labels, backbone: as for `skaldkit.cmve.Vision`.
    """
    scripts: list
    if isinstance(reference, str | os.PathLike):
        videos, scripts = [Path(reference)], [script]
    else:
        videos = [Path(video) for video in reference]
        scripts = [None] * len(videos) if script is None else [script]
        scripts = list(script) if isinstance(script, list | tuple) else scripts
    if not videos or len(scripts) != len(videos):
        raise OptionError(
            f"There are {len(videos)} references and {len(scripts)} scripts. "
            "Give at least one reference, and a script for each."
        )
    vision = Vision(people, face_models, scene_labels, backbone, progress)
    for video, own in zip(videos, scripts, strict=True):  # before any video costs time
        if not video.expanduser().is_file():
            raise FootageError(f"The reference {video} is not a file. Name a finished video.")
        if own is not None:
            timed_sentences(own, 0, 1e9)
    cast = [cast] if isinstance(cast, str) else cast
    styles = [_learn(video, own, cast, vision) for video, own in zip(videos, scripts, strict=True)]
    return Style.mean(styles, name or " + ".join(video.stem for video in videos))


def _learn(video: Path, script: ScriptLike | None, cast: Sequence[str], vision: Vision) -> Style:
    names = vision.names([cast])
    with TemporaryDirectory() as folder:
        library = Library(folder)
        for reason in library.add(video, progress=vision.progress).skipped.values():
            raise FootageError(reason)
        takes = _takes(library.shots)
        if len(takes) < 2:
            raise FootageError(
                f"{video} has no cut between two pictures, so it shows no style. Name an edited video."
            )
        clips = examine(library, takes["row"].to_numpy(), vision, names, {library.contents.sources[0]: cast})
    style = replace(NEWS, shot_length_s=np.clip((takes["end_s"] - takes["start_s"]).median(), *PACE_RANGE_S))
    entity = np.zeros(len(takes))
    if script is not None:
        lines, starts_s = timed_sentences(script, takes["start_s"].min(), takes["end_s"].max())
        sentence_of = sentence_at(takes["middle_s"].to_numpy(), starts_s)
        roles = names.roles([line.text or line.query for line in lines])
        counts = np.concatenate(
            [role_counts(roles[at], [seen]) for at, seen in zip(sentence_of, clips.people, strict=True)]
        )
        style = replace(
            style,
            e_w=entity_weights(counts, sentence_of).tolist(),
            clips_per_sentence=min(len(takes) / len(lines), MAX_CLIPS_PER_SENTENCE),
        )
        entity = counts @ style.e_w
    return replace(style, s_w=score_weights(clips.scores(0, entity)).tolist())


def _takes(shots: pd.DataFrame) -> pd.DataFrame:
    """The clips that the editor cut, but for black and title cards, each with the row of its middle part."""
    takes = []
    for _, parts in shots.reset_index().groupby("take", sort=False):
        start_s, end_s = parts["start_s"].min(), parts["end_s"].max()
        middle_s = (start_s + end_s) / 2
        row = parts.index[parts["end_s"] > middle_s][0]
        if parts.loc[row, "kind"] == "picture":
            takes.append((row, start_s, middle_s, end_s))
    return pd.DataFrame(takes, columns=["row", "start_s", "middle_s", "end_s"])
