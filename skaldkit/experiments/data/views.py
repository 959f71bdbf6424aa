"""What a library's pictures add to a data set: middle frames, the halves of shots, and augmented views."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import chain

import numpy as np
import torch
import torch.nn.functional as F
from PIL import Image, ImageEnhance
from torch import Tensor

from skaldkit.coherence.abilities import as_tensor
from skaldkit.errors import OptionError, check_whole
from skaldkit.experiments.digests import digest
from skaldkit.footage.features import Feature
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
    library: Library, groups: Sequence[Sequence[str]], views: int, feature: Feature | None = None
) -> tuple[Tensor, dict[str, Tensor]]:
    """The embedding, or the `feature`, and the `Dataset.extras` of each group of shot ids, taken as one shot."""
    check_whole("views", views, 0, 32)

    def means(of: Feature) -> Tensor:
        parts = as_tensor(library.feature(of, list(chain(*groups)))).split(list(map(len, groups)))
        if parts[0].shape[1] < 2:
            raise OptionError(
                f"Scorers compare directions, so {of.name!r} needs at least two numbers a shot."
            )
        return F.normalize(torch.stack([own.mean(dim=0) for own in parts]), dim=1)

    extras = {}
    if views:
        extras["augmented"] = torch.stack(
            [means(_view(library, at, feature)) for at in range(views)], 1
        ).half()
    if feature:
        return means(feature), extras
    rows = []
    for ids in groups:
        frames = as_tensor(library.frame_embeddings(ids)).flatten(0, 1)
        half = len(frames) // 2
        rows.append(
            torch.stack([frames.mean(0), frames[half], frames[:half].mean(0), frames[-half:].mean(0)])
        )
    seen = F.normalize(torch.stack(rows), dim=2)
    return seen[:, 0].clone(), extras | {"middle": seen[:, 1].half(), "halves": seen[:, 2:].half()}


def _view(library: Library, view: int, feature: Feature | None) -> Feature:
    """`feature`, or else the library's encoder, on augmented frames."""

    def sees(ids: list[str]) -> Iterator[np.ndarray]:
        seen = feature or Feature  # whose defaults are the frames that the encoder saw
        shots = library.pictures(ids, seen.frames, seen.box)
        return (augment(frames, int(digest(shot, view), 16)) for shot, frames in zip(ids, shots, strict=True))

    def embed(frames: np.ndarray) -> np.ndarray:
        return library.encoder.embed_images(frames).mean(axis=0)

    name, version = f"augmented {view}", f"{SMALLEST_CROP} {BRIGHTNESS}"
    if feature is None:
        return Feature(name, embed, version, sees=sees, stored_as="float16")
    if feature.sees:
        raise OptionError(f"The feature {feature.name!r} sees no frames to augment. Pass views=0.")
    return replace(feature, name=f"{feature.name}, {name}", version=f"{feature.edition} {version}", sees=sees)
