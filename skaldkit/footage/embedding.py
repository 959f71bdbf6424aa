"""Indexing one file: a picklable function from a path to a record, which writes nothing."""

from collections.abc import Callable
from contextlib import closing
from dataclasses import replace
from pathlib import Path

import numpy as np

from skaldkit.errors import FootageError
from skaldkit.footage.calibration import calibration_of
from skaldkit.footage.decoder import decode
from skaldkit.footage.matching import encoder_of
from skaldkit.footage.record import KINDS, SHOT, Record
from skaldkit.footage.sparing import embed_sparingly
from skaldkit.footage.takes import FRAMES_PER_SHOT, Part
from skaldkit.footage.titles import title_chance
from skaldkit.media.pictures import thumbnail
from skaldkit.media.video import VideoInfo

TITLE_SHARE = 0.5
_PARTS_PER_BATCH = 6
# A shot's place in each field of a Record.
_Row = tuple[tuple[float, ...], list[float], np.ndarray, bytes, np.ndarray]


def index_file(
    path: Path, encoder: str, detector: str, on_progress: Callable[[float], None] | None = None
) -> Record:
    """Decode a video once, find its shots and embed them. `on_progress` hears the share that is done."""
    side = calibration_of(encoder).side or encoder_of(encoder).side
    waiting: list[Part] = []
    done: list[_Row] = []
    with closing(decode(path, detector, side)) as messages:
        info = next(message for message in messages if isinstance(message, VideoInfo))
        for message in messages:
            if isinstance(message, float):
                reached_s = message
                if on_progress:
                    on_progress(min(1.0, reached_s / max(info.duration_s, 1.0)))
            elif isinstance(message, Part) and message.pictures:  # a shot of a few frames may have none
                waiting.append(message)
            if len(waiting) == _PARTS_PER_BATCH:
                done += _embedded(waiting, encoder)
                waiting = []
    done += _embedded(waiting, encoder) if waiting else []
    if not done:
        raise FootageError(f"{path} holds no shot that is long enough to use.")
    shots, times_s, embeddings, thumbnails, flaws = zip(*done, strict=True)
    info = replace(info, duration_s=reached_s)  # headers may promise more than there is
    return Record(
        info,
        np.array(list(shots), SHOT),
        np.array(times_s),
        np.stack(embeddings),
        list(thumbnails),
        encoder,
        detector,
        list(flaws),
    )


def _embedded(parts: list[Part], encoder: str) -> list[_Row]:
    probe = calibration_of(encoder).title_probe
    embedded = embed_sparingly([part.pictures for part in parts], encoder_of(encoder).embed_images)
    rows: list[_Row] = []
    for part, frames in zip(parts, embedded, strict=True):
        text_share = float(title_chance(frames, part.pictures, probe).mean())
        kind = "black" if part.black else "title" if text_share >= TITLE_SHARE else "picture"
        shot = (part.start_s, part.end_s, part.take, KINDS.index(kind), text_share, part.motion)
        rows.append(
            (
                shot,
                part.times_s,
                frames.astype(np.float16),
                thumbnail(part.pictures[FRAMES_PER_SHOT // 2]),
                part.flaws,
            )
        )
    return rows
