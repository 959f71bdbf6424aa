"""What indexing finds in one video."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from skaldkit.footage.calibration import DEFAULT_ENCODER
from skaldkit.media.video import VideoInfo

KINDS = ("picture", "black", "title")
SHOT = np.dtype(
    [
        ("start_s", "<f8"),
        ("end_s", "<f8"),
        ("take", "<i4"),
        ("kind", "u1"),
        ("text_share", "<f4"),
        ("motion", "<f4"),
    ]
)


@dataclass(frozen=True)
class Record:
    """All that a library keeps of one video."""

    info: VideoInfo
    shots: np.ndarray  # of SHOT
    frame_times_s: np.ndarray  # [shots, 5]
    frame_embeddings: np.ndarray  # float16 [shots, 5, dim]
    thumbnails: list[bytes]
    encoder: str = DEFAULT_ENCODER
    detector: str = "default"
    flaws: Sequence[np.ndarray] = ()
