"""Data sets that come as features: `tv`, the user's own, and any of them by name."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import torch
import torch.nn.functional as F
from torch import Tensor

from skaldkit.cache import cache_folder
from skaldkit.coherence.abilities import as_tensor
from skaldkit.data import CLIP, FOLDER
from skaldkit.errors import FileError, check_range
from skaldkit.experiments.data.dataset import Dataset, split_by_video
from skaldkit.experiments.data.downloads import checked_files
from skaldkit.experiments.digests import digest
from skaldkit.files import PathLike, as_input, as_path
from skaldkit.footage.store import FILE_NAME

TV_URL = (
    "https://raw.githubusercontent.com/ducquan19/aic-2025/"
    "ab7b11c0d04525c6a7779003f9955e1fb5b372ce/data/features/"
)
TV_REGISTRY = FOLDER / "tv.sha256"  # as sha256sum writes it
TV_TEST_SERIES = ["L23", "L30"]
SAME_SHOT = 0.9  # neighbouring keyframes above this cosine are one shot
RECURRING = 0.96  # a shot this close to one in another programme is a title, a trailer or a studio


def tv(*, download: bool = False) -> Dataset:
    """310 Vietnamese TV programmes as CLIP embeddings, with two whole series as the test split.

    The files are read from $SKALDKIT_DATA/tv if that exists, else from the cache. `download=True` fetches
    the ones that the cache lacks (50 MB). Their source states no licence: see datasets/tv.md.
    """
    lines = TV_REGISTRY.read_text().splitlines()
    registry = {name: checksum for checksum, name in map(str.split, lines)}
    paths = checked_files("tv", registry, TV_URL, download)
    prepared = (
        cache_folder("datasets") / f"tv-{digest(lines, SAME_SHOT, RECURRING, TV_TEST_SERIES)}.safetensors"
    )
    if not prepared.exists():
        data = _read(paths, "tv", CLIP, SAME_SHOT)
        series = data.shots.video.str[:3]
        shots = data.shots.assign(series=series, split=np.where(series.isin(TV_TEST_SERIES), "test", "train"))
        without_recurring(replace(data, shots=shots)).save(prepared)
    return Dataset.load(prepared)


def from_features(
    folder: PathLike,
    *,
    encoder: str = CLIP,
    merge_above: float = 1.0,
    test_share: float = 0.1,
    seed: int = 0,
) -> Dataset:
    """A folder of `.npy` files, each one video's `[shots, dim]` in order. Subfolders are series.

    If the rows are keyframes, `merge_above` is the cosine past which neighbours are one shot.
    """
    check_range("merge_above", merge_above, -1, 1)
    folder = as_path(folder)
    paths = sorted(path for path in folder.rglob("[!.]*") if path.suffix.lower() == ".npy")
    if not paths:
        raise FileError(f"There is no .npy file in {folder}. Save one [shots, dim] array for each video.")
    data = _read(paths, folder.resolve().name, encoder, merge_above, folder)
    splits = split_by_video(data.shots.video, test_share, seed)
    return replace(data, shots=data.shots.assign(split=splits))


def load_dataset(source: PathLike, *, download: bool = False, views: int = 2) -> Dataset:
    """`"tv"`, `"msrvtt"`, `"simulated"`, a saved data set, a library, or a folder of VSPD's form or of `.npy`."""
    if source == "tv":
        return tv(download=download)
    if source == "msrvtt":
        from skaldkit.experiments.data.msrvtt import msrvtt

        return msrvtt(download=download, views=views)
    if source == "simulated":
        from skaldkit.experiments.simulation import simulated

        return simulated()
    path = as_path(source)
    if not path.is_dir():
        return Dataset.load(path)
    if (path / FILE_NAME).exists():
        from skaldkit.experiments.data.curation import from_library
        from skaldkit.footage.library import Library

        return from_library(Library(path, create=False), views=views)
    if any(path.rglob("*.jsonl")):
        from skaldkit.experiments.data.vspd import from_vspd

        return from_vspd(path, views=views)
    return from_features(path)


def without_recurring(data: Dataset, above: float = RECURRING) -> Dataset:
    """`data` less the shots that turn up in more than one video, which would be their own decoys."""
    shots, videos = data.embeddings, data.corpus.videos
    recurs = torch.zeros(len(shots), dtype=torch.bool)
    for start in range(0, len(shots), 512):
        pairs = (shots[start : start + 512] @ shots[start:].T > above).nonzero() + start
        recurs[pairs[videos[pairs[:, 0]] != videos[pairs[:, 1]]]] = True
    return data.keeping(~recurs)


def _read(
    paths: Sequence[Path], name: str, encoder: str, merge_above: float, root: Path | None = None
) -> Dataset:
    tables, parts = [], []
    for path in paths:
        parts.append(_merged(_array(path), merge_above))
        if parts[-1].shape[2] != parts[0].shape[2]:
            raise FileError(
                f"{path} has rows of {parts[-1].shape[2]} numbers, but {paths[0]} of {parts[0].shape[2]}. "
                "Make all features with one encoder."
            )
        video = path.relative_to(root or path.parent).with_suffix("")
        columns = {"video": video.as_posix(), "series": video.parent.name or name, "split": "train"}
        tables.append(pd.DataFrame(columns | {"follows": np.arange(len(parts[-1])) > 0}))
    merged = torch.cat(parts)
    extras = {"halves": merged[:, 1:].half()} if merge_above < 1 else {}
    return Dataset(name, pd.concat(tables, ignore_index=True), merged[:, 0].contiguous(), encoder, extras)


def _array(path: Path) -> Tensor:
    try:
        rows = as_tensor(np.load(as_input(path), mmap_mode="r", allow_pickle=False).astype(np.float32))
    except (OSError, ValueError, TypeError, EOFError, AttributeError) as error:
        raise FileError(f"{path} is not an array of numbers. Write it with numpy.save.") from error
    if rows.ndim != 2 or 0 in rows.shape:
        raise FileError(f"{path} has shape {list(rows.shape)}, but must be [shots, dim].")
    if not (rows.isfinite().all() and rows.any(dim=1).all()):
        raise FileError(f"{path} has a row of zeros, NaN or infinity. Remove it or embed it again.")
    return F.normalize(rows, dim=1)


def _merged(keyframes: Tensor, above: float) -> Tensor:
    """`[shots, 3, dim]`: each shot's mean, and those of its halves. A lone keyframe is both of its halves."""
    joins = (keyframes[1:] * keyframes[:-1]).sum(dim=1).clamp(max=1) > above
    shot = F.pad((~joins).cumsum(dim=0), (1, 0))
    counts = shot.bincount()[shot]
    place = torch.arange(len(shot)) - torch.searchsorted(shot, shot)
    earlier = place < counts / 2
    weights = torch.stack([counts > 0, earlier, ~earlier | (counts == 1)], dim=1)
    sums = torch.zeros(int(shot[-1]) + 1, 3, keyframes.shape[1])
    return F.normalize(sums.index_add(0, shot, weights[..., None] * keyframes[:, None]), dim=2)
