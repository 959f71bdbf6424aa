"""A Feature: a named, versioned function of a shot's frames, which a library computes once and keeps."""

import json
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import KW_ONLY, dataclass
from itertools import groupby, islice
from typing import Any, Literal

import numpy as np
from tqdm.auto import tqdm

from skaldkit.errors import OptionError, check_whole
from skaldkit.footage.contents import Contents
from skaldkit.footage.selection import rows_of
from skaldkit.footage.store import Store
from skaldkit.footage.takes import FRAMES_PER_SHOT
from skaldkit.media.photo import open_footage
from skaldkit.media.pictures import Converter, fitted
from skaldkit.media.video import SLACK_S, showing_at

_LABEL = "feature:"
_defined: dict[str, Feature] = {}  # so that a scorer or a data set need only name the one that it uses


@dataclass(frozen=True)
class Feature:
    """`compute` turns a shot's frames, uint8 [frames, height, width, 3], into a vector.

    version: change it when `compute` changes, and what was kept is computed again.
    batched: `compute` takes a list of up to `batch_size` shots' frames, and returns a vector for each.
    frames, box: how many of a shot's 5 evenly spaced frames it is given, scaled to fit what width and height.
    sees: for a list of shot ids, what `compute` is given for each in place of frames.
    stored_as: "float32" or "float16"; "json" or "text" for what is no vector, which `Library.values` reads.
    """

    name: str
    compute: Callable[[Any], Any]
    version: str | int = 1
    _: KW_ONLY
    batched: bool = False
    batch_size: int = 16
    frames: int = FRAMES_PER_SHOT
    box: tuple[int, int] = (448, 448)
    sees: Callable[[list[str]], Iterable[Any]] | None = None
    stored_as: Literal["float32", "float16", "json", "text"] = "float32"

    def __post_init__(self) -> None:
        if not (isinstance(self.name, str) and self.name and callable(self.compute)):
            raise OptionError('A feature is a name and a function, as in Feature("colours", compute).')
        check_whole("frames", self.frames, 1, FRAMES_PER_SHOT)
        check_whole("batch_size", self.batch_size, 1, 4096)
        if self.sees is None:
            _defined[self.label] = self

    @property
    def edition(self) -> str:
        """The version, and whatever else makes other values of the same `compute`."""
        return str(self.version) if self.sees else f"{self.version} {self.frames} {self.box} {self.stored_as}"

    @property
    def label(self) -> str:
        """What a scorer or a data set that uses it has as its `encoder`."""
        return f"{_LABEL}{self.name}@{self.edition}"


def is_label(name: str) -> bool:
    return name.startswith(_LABEL)


def labelled(label: str) -> Feature:
    """The Feature that this program defined, or else one that can only read what a library has kept."""
    name, _, version = label.removeprefix(_LABEL).rpartition("@")

    def undefined(_: object) -> Any:
        raise OptionError(
            f"The library lacks the feature {name!r} for some shots. "
            "Define that sk.Feature in Python, and call library.feature with it."
        )

    precision: Any = "float16" if version.endswith("float16") else "float32"
    return _defined.get(label) or Feature(name, undefined, version, sees=undefined, stored_as=precision)


def values(
    feature: Feature, keys: Sequence[str], store: Store, contents: Contents, progress: bool
) -> list[Any]:
    """The value for each key: what the store has, and the rest computed and kept a batch at a time."""
    kept = store.features(feature.name, feature.edition, keys)
    if missing := sorted(set(keys) - kept.keys()):
        seen = iter(
            feature.sees(missing)
            if feature.sees
            else pictures(missing, feature.frames, feature.box, store, contents)
        )
        with tqdm(desc=f"Computing {feature.name}", total=len(missing), disable=not progress, delay=1) as bar:
            for at in range(0, len(missing), feature.batch_size):
                batch, given = missing[at : at + feature.batch_size], list(islice(seen, feature.batch_size))
                results = list(feature.compute(given) if feature.batched else map(feature.compute, given))
                if len(results) != len(batch):
                    raise OptionError(
                        f"The feature {feature.name!r} gave {len(results)} results for {len(batch)} shots."
                    )
                fresh = {key: _to_bytes(feature, result) for key, result in zip(batch, results, strict=True)}
                store.put_features(feature.name, feature.edition, fresh)
                kept |= fresh
                bar.update(len(batch))
    return [_from_bytes(feature, kept[key]) for key in keys]


def pictures(
    ids: list[str], count: int, box: tuple[int, int], store: Store, contents: Contents
) -> Iterator[np.ndarray]:
    """Some of the embedded frames of each shot, decoded again."""
    picks = ((np.arange(count) + 0.5) * FRAMES_PER_SHOT / count).astype(int)
    shots = zip(contents.source_of[rows_of(contents, ids)], store.frame_times_s(ids)[:, picks], strict=True)
    for number, own in groupby(shots, key=lambda shot: shot[0]):
        source = contents.source(contents.sources[number])
        source.check()
        convert = Converter(fitted((source.info.width, source.info.height), box), fit="stretch")
        with open_footage(source.path) as video:
            for _, times_s in own:
                frames = showing_at(video.frames(times_s[0], times_s[-1] + 2 * SLACK_S), times_s)
                yield np.stack([convert(frame).to_ndarray() for frame in frames])


def _to_bytes(feature: Feature, value: Any) -> bytes:
    if feature.stored_as in ("json", "text"):
        return (json.dumps(value) if feature.stored_as == "json" else value).encode()
    try:
        # What has `detach` is a Tensor.
        vector = np.asarray(value.tolist() if hasattr(value, "detach") else value, feature.stored_as)
    except TypeError, ValueError:
        vector = np.array(np.nan)
    if vector.ndim > 1 or not np.isfinite(vector).all():
        raise OptionError(
            f"The feature {feature.name!r} must give a vector of finite numbers, not {value!r:.200}."
        )
    return vector.tobytes()


def _from_bytes(feature: Feature, stored: bytes) -> Any:
    if feature.stored_as in ("json", "text"):
        return json.loads(stored) if feature.stored_as == "json" else stored.decode()
    return np.frombuffer(stored, feature.stored_as)
