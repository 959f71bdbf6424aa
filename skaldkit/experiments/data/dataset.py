"""The one type that every source of data becomes."""

import json
from collections.abc import Collection
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import torch
from torch import Generator, Tensor

from skaldkit.coherence.abilities import as_tensor
from skaldkit.coherence.corpus import Corpus
from skaldkit.coherence.tensorfile import read_tensors, tensor_bytes
from skaldkit.data import CLIP
from skaldkit.errors import OptionError, check_choice, check_range
from skaldkit.experiments.digests import digest
from skaldkit.files import PathLike, as_path, replacing

FORMAT_VERSION = 1
SPLITS = ["train", "test"]


@dataclass(frozen=True, eq=False, repr=False)
class Dataset:
    """Shots in the order in which they were edited, with their embeddings.

    `shots` has a row for each: video, series, split ("train" or "test"), follows (an editor cut to it from
    the row before), and where the source has them shot_id, caption and video_caption.

    `extras` are optional tensors with a row a shot: "augmented" and "halves" (see `Corpus`), "middle" (the
    middle frame's embedding), and "caption" and "video_caption" (those texts' embeddings).
    """

    name: str
    shots: pd.DataFrame
    embeddings: Tensor
    encoder: str = CLIP
    extras: dict[str, Tensor] = field(default_factory=dict)

    def __len__(self) -> int:
        return len(self.shots)

    def __repr__(self) -> str:
        return f"Dataset({self.name!r}: {len(self):,} shots of {self.shots.video.nunique():,} videos)"

    def _repr_html_(self) -> str:
        return self.summary().rename_axis(columns=self.name).to_html()

    def summary(self) -> pd.DataFrame:
        """The videos, shots and cuts of each series."""
        return self.shots.groupby(["split", "series"]).agg(
            videos=("video", "nunique"), shots=("video", "size"), cuts=("follows", "sum")
        )

    @cached_property
    def corpus(self) -> Corpus:
        """The tensors alone, as training and decoys take them."""
        videos = as_tensor(self.shots.video.factorize()[0], torch.long)
        follows = as_tensor(self.shots.follows, torch.bool)
        return Corpus(
            self.embeddings, videos, follows, self.extras.get("augmented"), self.extras.get("halves")
        )

    @cached_property
    def layout(self) -> str:
        """A digest of which shots there are. Unlike the embeddings' last bits, it is the same everywhere."""
        return digest(self.shots.video.tolist(), self.shots.follows.tolist())

    @cached_property
    def fingerprint(self) -> str:
        """A digest of everything that a result can depend on."""
        extras = [part for name in sorted(self.extras) for part in (name, self.extras[name])]
        return digest(self.layout, self.shots.split.tolist(), self.encoder, self.embeddings, *extras)

    def runs(self, count: int, *, seed: int = 0, shortest: int = 3, longest: int = 12) -> list[Tensor]:
        """Random runs of consecutive shots, each as row numbers: `data.embeddings[run]` is a sequence."""
        padded = self.corpus.runs(count, Generator().manual_seed(seed), shortest, longest)
        return [run[run >= 0] for run in padded]

    def keeping(self, keep: Any) -> Dataset:
        """The shots where `keep` is True. No run crosses a shot that was left out."""
        mask = as_tensor(keep, torch.bool)
        if not mask.any():
            raise OptionError(f"That leaves no shot of {self.name}. It holds:\n{self.summary()}")
        if mask.all():
            return self
        shots = self.shots.assign(follows=self.shots.follows & mask.roll(1).numpy())[mask.numpy()]
        extras = {name: values[mask] for name, values in self.extras.items()}
        return replace(
            self, shots=shots.reset_index(drop=True), embeddings=self.embeddings[mask], extras=extras
        )

    def split(self, name: str) -> Dataset:
        """The "train" or the "test" videos, or "all"."""
        check_choice("split", name, [*SPLITS, "all"])
        return self if name == "all" else self.keeping(self.shots.split == name)

    def matching(self, other: Dataset) -> Dataset:
        """The shots of `other`, which is some of the same videos seen through another Feature."""
        own = self.keeping(self.shots.video.isin(other.shots.video))
        named = [each.shots.shot_id.tolist() for each in (own, other) if "shot_id" in each.shots]
        if own.layout != other.layout or named[:1] != named[-1:]:
            raise OptionError(
                f"{self.name} and {other.name} do not hold the same shots. "
                "Make both from one library, with the same filters."
            )
        return own

    def holding_out(self, series: Collection[str]) -> Dataset:
        """For tuning: the training videos alone, with these series as their test split."""
        train = self.split("train")
        for name in series:
            check_choice("The series to hold out", name, list(train.shots.series.unique()))
        splits = np.where(train.shots.series.isin(series), "test", "train")
        return replace(train, shots=train.shots.assign(split=splits))

    def joined(self, other: Dataset) -> Dataset:
        """Both data sets as one, with the extras that both have."""
        if self.encoder != other.encoder or self.shots.video.isin(other.shots.video).any():
            raise OptionError(
                f"{self.name} and {other.name} must have one encoder, and no video name in common."
            )
        shots = pd.concat([self.shots, other.shots], join="inner", ignore_index=True)
        extras = {
            name: torch.cat([own, other.extras[name]])
            for name, own in self.extras.items()
            if name in other.extras
        }
        embeddings = torch.cat([self.embeddings, other.embeddings])
        return Dataset(f"{self.name} and {other.name}", shots, embeddings, self.encoder, extras)

    def save(self, path: PathLike) -> Path:
        """Write one safetensors file, which `Dataset.load` and the command line open."""
        table = np.frombuffer(json.dumps(self.shots.to_dict("list")).encode(), np.uint8)
        tensors = {"embeddings": self.embeddings, "shots": as_tensor(table, torch.uint8), **self.extras}
        about = {"name": self.name, "encoder": self.encoder}
        with replacing(path) as draft:
            draft.write_bytes(tensor_bytes("data set", FORMAT_VERSION, about, tensors))
        return as_path(path)

    @classmethod
    def load(cls, path: PathLike) -> Dataset:
        with read_tensors(path, "data set", FORMAT_VERSION) as (about, tensors):
            shots = pd.DataFrame(json.loads(tensors.pop("shots").numpy().tobytes()))
            return cls(about["name"], shots, tensors.pop("embeddings"), about["encoder"], tensors)


def split_by_video(videos: pd.Series, test_share: float = 0.1, seed: int = 0) -> np.ndarray:
    """A split for each row, a video at a time. Unless told 0 or 1, neither is empty if there are two videos."""
    check_range("test_share", test_share, 0, 1)
    names = sorted(videos.unique(), key=lambda name: digest(seed, name))
    count = round(test_share * len(names))
    if 0 < test_share < 1:
        count = min(max(1, count), len(names) - 1)
    return np.where(videos.isin(names[:count]), "test", "train")
