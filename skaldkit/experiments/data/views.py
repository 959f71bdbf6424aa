"""What a library's pictures add to a data set: middle frames, the halves of shots, and augmented views."""

from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np
import torch
import torch.nn.functional as F
from PIL import Image, ImageEnhance
from torch import Tensor
from tqdm.auto import tqdm

from skaldkit.coherence.abilities import as_tensor
from skaldkit.errors import check_whole
from skaldkit.experiments.data.dataset import Dataset, digest
from skaldkit.footage.library import Library

SMALLEST_CROP = 0.85  # of each side
BRIGHTNESS = 0.2


def augment(frames: np.ndarray, seed: int = 0) -> np.ndarray:
    """One small crop and one change of brightness, the same for all of `[frames, height, width, 3]`."""
    random = np.random.default_rng(seed)
    height, width = frames.shape[1:3]
    side = random.uniform(SMALLEST_CROP, 1)
    left, top = random.uniform(0, 1 - side, 2)
    box = (left * width, top * height, min(1, left + side) * width, min(1, top + side) * height)
    gain = random.uniform(1 - BRIGHTNESS, 1 + BRIGHTNESS)
    cropped = (Image.fromarray(frame).resize((width, height), box=box) for frame in frames)
    return np.stack([np.asarray(ImageEnhance.Brightness(picture).enhance(gain)) for picture in cropped])


def embedded_groups(
    library: Library, groups: Sequence[Sequence[str]], views: int
) -> tuple[Tensor, dict[str, Tensor]]:
    """The embedding and the `Dataset.extras` of each group of shot ids, taken as one shot."""
    check_whole("views", views, 0, 32)
    rows = []
    for ids in tqdm(groups, "Augmenting", unit="shot", disable=not views, leave=False, delay=2):
        frames = as_tensor(library.frame_embeddings(ids)).flatten(0, 1)
        half = len(frames) // 2
        seen = torch.stack([frames.mean(0), frames[half], frames[:half].mean(0), frames[-half:].mean(0)])
        changed = [torch.stack([_view(library, shot, view) for shot in ids]).mean(0) for view in range(views)]
        rows.append(F.normalize(torch.stack([*seen, *changed]), dim=1))
    stacked = torch.stack(rows)
    extras = {"middle": stacked[:, 1].half(), "halves": stacked[:, 2:4].half()}
    return stacked[:, 0].clone(), extras | ({"augmented": stacked[:, 4:].half()} if views else {})


def with_finer_halves(data: Dataset, library: Library) -> Dataset:
    """`data` with each half of a shot embedded from four frames of its own, as if it were a shot.

    The halves that come free with a library have two frames each, further apart. A take in parts keeps those.
    """

    def embed(shot_id: str) -> np.ndarray:
        return library.encoder.embed_images(library.frames(shot_id, 8)).reshape(2, 4, -1).mean(axis=1)

    halves, whole = data.extras["halves"].clone(), ~library.shots["take"].duplicated(keep=False)
    for row, shot_id in enumerate(tqdm(data.shots.shot_id, "Embedding", unit="shot", leave=False, delay=2)):
        if whole[shot_id]:
            halves[row] = F.normalize(_kept(library, "halves", "4", shot_id, embed).view(2, -1), dim=1)
    return replace(data, extras=data.extras | {"halves": halves})


def _view(library: Library, shot_id: str, view: int) -> Tensor:
    def embed(shot_id: str) -> np.ndarray:
        frames = augment(library.frames(shot_id), int(digest(shot_id, view), 16))
        return library.encoder.embed_images(frames).mean(axis=0)

    return _kept(library, f"augmented {view}", f"{SMALLEST_CROP} {BRIGHTNESS}", shot_id, embed)


def _kept(
    library: Library, name: str, version: str, shot_id: str, make: Callable[[str], np.ndarray]
) -> Tensor:
    """A shot's feature, made once and then read from the library."""
    if (stored := library.features(name, version, [shot_id]).get(shot_id)) is None:
        stored = make(shot_id).astype("<f2").tobytes()
        library.put_features(name, version, {shot_id: stored})
    return as_tensor(np.frombuffer(stored, "<f2"))
