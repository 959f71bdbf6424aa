"""The order in which footage was shot: a film's running time, and a camera's dates or file numbers."""

import re
from itertools import pairwise

import numpy as np

from skaldkit.footage.contents import Contents

Clock = list[list[int]]  # runs of sources that follow one another; between two runs, nothing is known


def clocks(contents: Contents, sources: np.ndarray, *, insist: bool) -> list[Clock]:
    """The orders that the files suggest. To `insist` is to take the most trustworthy, and join it all up.

    A file's own date is often when it was downloaded or copied, so only a camera's counts.
    """
    paths = {at: _by_recording(contents.paths[contents.sources[at]]) for at in sources.tolist()}
    infos = {at: contents.info(contents.sources[at]) for at in paths}
    by_name = sorted(paths, key=lambda at: _natural(paths[at]))
    dated = sorted((at for at in by_name if infos[at].dated), key=lambda at: infos[at].recorded)
    numbered: Clock = [by_name[:1]]
    for before, at in pairwise(by_name):
        if _series(paths[at]) is None or _series(paths[at]) != _series(paths[before]):
            numbered.append([])
        numbered[-1].append(at)
    undated = [at for at in by_name if not infos[at].dated]
    if insist:
        return [[by_name if undated and len(numbered) == 1 else dated + undated]]
    if len({infos[at].recorded for at in dated}) < 2 or [dated] == numbered:
        return [numbered]
    return [[dated, *([at] for at in undated)], numbered]


def _by_recording(path: str) -> str:
    """A GoPro puts the chapter first: GX020123 goes on from GX010123, and GP010123 from GOPR0123."""
    return re.sub(
        r"(?i)(?<![^\\/])G(?:OPR|[PHXS](\d\d))(\d{4})(?=\.\w+$)",
        lambda name: f"GOPR{name[2]}-{name[1] or 0}",
        path,
    )


def _natural(path: str) -> list[str | int]:
    """So that clip 9 comes before clip 10."""
    return [int(part) if at % 2 else part for at, part in enumerate(re.split(r"(\d+)", path.casefold()))]


def _series(path: str) -> str | None:
    """What stands before the number in a name such as IMG_0042.MOV or 03 lunch.mp4."""
    found = re.search(r"([^\\/\d]*)\d[^\\/]*\.[^.\\/]*$", path.casefold())
    return found and found[1]
