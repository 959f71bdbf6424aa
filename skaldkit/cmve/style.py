"""An editing style: whom an editor shows, what makes their clips belong together, and how fast they cut."""

import json
import os
from collections.abc import Sequence
from dataclasses import asdict, dataclass, fields
from pathlib import Path
from typing import Self

import numpy as np
import pandas as pd

from skaldkit.errors import FileError, OptionError, check_range
from skaldkit.files import PathLike, as_path, read_text, replacing

FORMAT = 1
ROLES = ("nsubj", "dobj", "pobj", "previous nsubj", "previous dobj", "previous pobj")
SCORES = ("perceptual", "bounded", "unbounded", "entity")
PACE_RANGE_S = (0.25, 60.0)
MAX_CLIPS_PER_SENTENCE = 200
_KIND = "skaldkit style"
_MAX_BYTES = 100_000


@dataclass(frozen=True)
class Style:
    """The defaults are the paper's weights for news. It reports no pace, so that one is ours.

    Change one with `dataclasses.replace`. Weights need not add up to 1.
    """

    e_w: Sequence[float] = (0.60, 0.11, 0.06, 0.10, 0.06, 0.06)  # a weight for each of ROLES
    s_w: Sequence[float] = (0.22, 0.31, 0.28, 0.19)  # a weight for each of SCORES
    clips_per_sentence: float = 2.0
    shot_length_s: float = 4.0
    name: str = "news"

    def __post_init__(self) -> None:
        for name, labels in [("e_w", ROLES), ("s_w", SCORES)]:
            weights = getattr(self, name)
            if not isinstance(weights, list | tuple | np.ndarray) or len(weights) != len(labels):
                raise OptionError(f"{name} must hold {len(labels)} weights: for {', '.join(labels)}.")
            numbers = tuple(_number(f"A weight of {name}", weight, 0, 1) for weight in weights)
            object.__setattr__(self, name, numbers)
        for name, limits in [
            ("clips_per_sentence", (0, MAX_CLIPS_PER_SENTENCE)),
            ("shot_length_s", PACE_RANGE_S),
        ]:
            object.__setattr__(self, name, _number(name, getattr(self, name), *limits))
        if not isinstance(self.name, str):
            raise OptionError(f"A style's name is {self.name!r}, but must be text.")

    @classmethod
    def mean(cls, styles: Sequence[Style], name: str) -> Self:
        """The style of several references, each counting the same."""
        numbers = [field.name for field in fields(cls) if field.name != "name"]
        means = {key: np.mean([getattr(style, key) for style in styles], axis=0).tolist() for key in numbers}
        return cls(**means, name=name)

    @classmethod
    def load(cls, path: PathLike) -> Self:
        """Open a file that `save` wrote. It is plain JSON, so one from anybody is safe to open."""
        text = read_text(path, max_bytes=_MAX_BYTES)
        try:
            stored = json.loads(text)
        except (ValueError, RecursionError) as error:
            raise FileError(f"{path} is not a style, since it is not JSON: {error}. Correct it.") from error
        if not isinstance(stored, dict) or stored.get("kind") != _KIND:
            raise FileError(f"{path} is not a style. Make one with learn_style, or skaldkit learn-style.")
        if stored.get("format") != FORMAT:
            raise FileError(
                f"{path} is in style format {stored.get('format')!r}, but this skaldkit reads format "
                f"{FORMAT}, as a number. Upgrade skaldkit if the style is from a newer one."
            )
        try:
            return cls(**{field.name: stored[field.name] for field in fields(cls)})
        except KeyError as error:
            raise FileError(f"The style {path} lacks {error}. Add it, or learn the style again.") from error
        except OptionError as error:
            raise FileError(f"The style {path} cannot be used. {error}") from error

    def save(self, path: PathLike) -> Path:
        """Write the style as JSON."""
        with replacing(path) as draft:
            draft.write_text(json.dumps({"kind": _KIND, "format": FORMAT} | asdict(self), indent=2) + "\n")
        return as_path(path)

    def to_series(self) -> pd.Series:
        """Every number of the style, labelled."""
        labels = [*(f"e_w {role}" for role in ROLES), *(f"s_w {score}" for score in SCORES)]
        pace = {"clips per sentence": self.clips_per_sentence, "shot length (s)": self.shot_length_s}
        return pd.Series(dict(zip(labels, [*self.e_w, *self.s_w], strict=True)) | pace, name=self.name)

    def _repr_html_(self) -> str:
        return self.to_series().to_frame().T.to_html(float_format="{:.2f}".format)


def _number(name: str, value: object, lowest: float, highest: float) -> float:
    if isinstance(value, bool) or not isinstance(value, int | float | np.integer | np.floating):
        raise OptionError(f"{name} is {value!r}, but must be a number.")
    check_range(name, value, lowest, highest)  # type: ignore[arg-type]
    return float(value)


NEWS = Style()
StyleLike = Style | PathLike


def as_style(style: StyleLike) -> Style:
    """A style, "news", or the path of a saved style."""
    if isinstance(style, Style):
        return style
    if not isinstance(style, str | os.PathLike):
        raise OptionError(f'style is {style!r}, but must be a Style, the path of a saved one, or "news".')
    return NEWS if str(style) == NEWS.name else Style.load(style)
