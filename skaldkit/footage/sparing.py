"""Embedding only those of a shot's five frames that show something new. It spares about two in five."""

from collections.abc import Callable, Sequence

import numpy as np
from PIL import Image

from skaldkit.footage.rows import unit

SAME = 16  # out of 255. No 49th of the picture has changed by more, so a small subject that enters counts
ALIKE = 0.88  # the cosine of two frames, past which one on the way between them holds no surprise
FIRST, MIDDLE, LAST = 0, 2, 4


def embed_sparingly(
    shots: Sequence[Sequence[np.ndarray]], embed: Callable[[list[np.ndarray]], np.ndarray]
) -> np.ndarray:
    """Each shot's pictures -> unit `[shots, 5, dim]`: the middle, then the ends, then what lies between."""
    changes = [_changes(pictures) for pictures in shots]
    known: dict[tuple[int, int], np.ndarray] = {}  # by shot and frame

    def look_at(places: list[tuple[int, int]]) -> None:
        known.update(
            zip(places, embed([shots[shot][at] for shot, at in places]) if places else [], strict=True)
        )

    look_at(
        [
            (shot, at)
            for shot, change in enumerate(changes)
            for at in (FIRST, MIDDLE, LAST)
            if at == MIDDLE or change[at, MIDDLE] > SAME
        ]
    )
    new = []
    for shot, change in enumerate(changes):
        for end, at in [(FIRST, FIRST + 1), (LAST, LAST - 1)]:
            middle = known[shot, MIDDLE]
            outer = known.setdefault((shot, end), middle)
            to_outer, to_middle = change[at, [end, MIDDLE]] + 1e-6
            nearest = min(to_outer, to_middle)
            if nearest <= SAME or (nearest < change[end, MIDDLE] and outer @ middle > ALIKE):
                known[shot, at] = unit(outer / to_outer + middle / to_middle)
            else:
                new.append((shot, at))
    look_at(new)
    return np.array([[known[shot, at] for at in range(LAST + 1)] for shot in range(len(shots))])


def _changes(pictures: Sequence[np.ndarray]) -> np.ndarray:
    """`[pictures, pictures]`: how much two differ in that block of 7 by 7 in which they differ most."""
    small = np.array(
        [Image.fromarray(own).resize((28, 28), Image.Resampling.BOX) for own in pictures], np.float32
    )
    squares = np.square(small[:, None] - small).reshape(len(small), len(small), 7, 4, 7, 12)
    return np.sqrt(squares.mean(axis=(3, 5)).max(axis=(2, 3)))
