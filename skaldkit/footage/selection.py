"""Confining work to some of a library's shots."""

import re
from collections.abc import Iterable
from datetime import date, datetime, time
from typing import TypedDict

import numpy as np
import pandas as pd

from skaldkit.errors import LibraryError, OptionError
from skaldkit.footage.contents import Contents
from skaldkit.footage.finding import Paths, as_paths, is_under

Moment = str | date | datetime
# Rows of library.shots, a mask over it, or shot ids.
type Shots = pd.DataFrame | pd.Series | Iterable[str]


class Confinement(TypedDict, total=False):
    """Which shots take part. Those that meet every condition do."""

    folder: Paths | None  # folders or files
    since: Moment | None  # when the footage was recorded
    until: Moment | None  # a date counts to its end
    within: Shots | None


def chosen(
    contents: Contents,
    *,
    folder: Paths | None = None,
    since: Moment | None = None,
    until: Moment | None = None,
    within: Shots | None = None,
) -> np.ndarray:
    """A mask over the shots."""
    mask = np.ones(len(contents.columns), bool)
    if folder is not None:
        roots = as_paths(folder)
        inside = [
            any(is_under(path, roots) for place in contents.places[source] for path in place.paths)
            for source in contents.sources
        ]
        if not any(inside):
            raise LibraryError(
                f"The library holds no footage from {', '.join(map(str, roots))}. Add it, or check the path."
            )
        mask &= np.array(inside)[contents.source_of]
    if since is not None:
        mask &= (contents.shots["recorded"] >= _moment("since", since, time.min)).to_numpy()
    if until is not None:
        mask &= (contents.shots["recorded"] <= _moment("until", until, time.max)).to_numpy()
    if within is not None:
        mask &= np.bincount(rows_of(contents, shot_ids(contents, within)), minlength=len(mask)) > 0
    return mask


def rows_of(contents: Contents, shots: Iterable[str]) -> np.ndarray:
    """Where each shot is in the table and the embeddings."""
    ids = pd.Index(list(shots), dtype=object)
    rows = contents.shots.index.get_indexer(ids)
    if (rows < 0).any():
        raise LibraryError(
            f"The library has no shot {ids[rows < 0][0]!r}. Shot ids are the index of library.shots."
        )
    return rows


def shot_ids(contents: Contents, within: Shots) -> Iterable[str]:
    shots = contents.shots
    if isinstance(within, pd.DataFrame):
        return within.get("shot_id", within.index)
    if isinstance(within, str):
        return [within]
    if isinstance(within, pd.Series) and within.dtype == bool:
        return within.index[within]
    values = list(within)
    is_mask = len(values) == len(shots) and all(isinstance(value, bool | np.bool_) for value in values)
    return shots.index[np.array(values, bool)] if is_mask else values


def _moment(name: str, value: Moment, default_time: time) -> datetime:
    moment: date | datetime
    if isinstance(value, str):
        # Day-first and month-first spellings cannot be told apart, so the year has to lead.
        parts = re.fullmatch(r"(\d{4})[-/.](\d\d?)[-/.](\d\d?)([T ].+)?", value.strip())
        try:
            if parts is None:
                raise ValueError(value)
            moment = date(*map(int, parts.groups()[:3]))
            moment = datetime.fromisoformat(f"{moment}{parts[4]}") if parts[4] else moment
        except ValueError as error:
            raise OptionError(f"{name} is {value!r}. Write the date year first, as in 2026-03-31.") from error
    elif isinstance(value, date):
        moment = value
    else:
        raise OptionError(f"{name} is {value!r}, but must be a date, such as '2026-03-31'.")
    if not isinstance(moment, datetime):
        return datetime.combine(moment, default_time)
    return datetime.fromtimestamp(moment.timestamp()) if moment.tzinfo else moment
