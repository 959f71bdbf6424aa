"""The default shot detector: measures of change between tiny frames, read by small temporal networks.

It runs in NumPy, so that a decoding process starts without PyTorch. `make detectors` trains the weights.
"""

from collections.abc import Callable
from functools import cache

import numpy as np
from safetensors.numpy import load_file

from skaldkit.data import FOLDER

TINY = (48, 27)  # the width and height at which detectors see frames
INSIDE, CUT, BLEND = 0, 1, 2  # a frame continues a shot, starts one, or lies within a gradual transition
CONTEXT = 50  # frames on either side that bear on a frame's label
WEIGHTS = FOLDER / "detector.safetensors"
DILATIONS = (1, 2, 4, 8, 16, 1)

# uint8 [frames, 27, 48, 3] and their rate -> a label a frame
Detector = Callable[[np.ndarray, float], np.ndarray]

_PAIRS = ((-1, 0), (-2, 0), (-1, 1), (-2, 1), (-4, 3), (-8, 7), (-16, 15))  # offsets that straddle a frame
_REACHES = (1, 2, 4, 8, 16)


def detect(frames: np.ndarray, rate: float) -> np.ndarray:
    """A label for each frame."""
    measures = change_measures(frames, rate)
    return labels_from(np.mean([softmax(logits(measures, weights)) for weights in _networks()], axis=0))


def logits(measures: np.ndarray, weights: dict[str, np.ndarray]) -> np.ndarray:
    """[frames, measures] -> [frames, 3], by residual convolutions over time."""
    hidden = np.maximum(0, measures @ weights["first.weight"].T + weights["first.bias"])
    for layer, dilation in enumerate(DILATIONS):
        padded = np.pad(hidden, ((dilation, dilation), (0, 0)))
        kernel = weights[f"layers.{layer}.weight"]  # [out, in, 3]
        taps = sum(padded[tap * dilation :][: len(hidden)] @ kernel[:, :, tap].T for tap in range(3))
        hidden = hidden + np.maximum(0, taps + weights[f"layers.{layer}.bias"])
    return hidden @ weights["last.weight"].T + weights["last.bias"]


def softmax(scores: np.ndarray) -> np.ndarray:
    odds = np.exp(scores - scores.max(axis=-1, keepdims=True))
    return odds / odds.sum(axis=-1, keepdims=True)


def labels_from(chance: np.ndarray) -> np.ndarray:
    """A blend has to be sure somewhere, and then reaches as far as it is plausible, so none of it is in a shot."""
    labels = np.where((chance[:, INSIDE] < 0.5) & (chance[:, CUT] > chance[:, BLEND]), CUT, INSIDE)
    for start, end in runs(chance[:, BLEND] > 0.2):
        sure = chance[start:end, BLEND].max() > (0.8 if end - start >= 12 else 0.9)
        mixed_cut = end - start <= 2 and chance[start : end + 1, INSIDE].prod() < 0.15
        if sure or (mixed_cut and CUT not in labels[start : end + 1]):
            labels[start:end] = BLEND
    return labels


def runs(flags: np.ndarray) -> np.ndarray:
    """The start and exclusive end of each run of True, as [runs, 2]."""
    return np.flatnonzero(np.diff(flags, prepend=False, append=False)).reshape(-1, 2)


def change_measures(frames: np.ndarray, rate: float) -> np.ndarray:
    """[frames, measures]: how each frame's neighbours differ, in ways that tell editing from motion and light."""
    count = len(frames)
    here = np.arange(count)

    def at(offset: int) -> np.ndarray:
        return np.clip(here + offset, 0, count - 1)

    colour = frames.astype(np.float32) / 255
    luma = colour @ np.array([0.299, 0.587, 0.114], np.float32)
    centred = luma - luma.mean(axis=(1, 2), keepdims=True)
    detail = (
        4 * luma[:, 1:-1, 1:-1]
        - luma[:, :-2, 1:-1]
        - luma[:, 2:, 1:-1]
        - luma[:, 1:-1, :-2]
        - luma[:, 1:-1, 2:]
    )
    contrast, sharpness = (np.sqrt(np.square(x).mean(axis=(1, 2))) for x in (centred, detail))
    colours, details = _squared_distances(colour - 0.5), _squared_distances(detail)
    views = [
        colours,
        _squared_distances(centred / (contrast[:, None, None] + 0.01)),  # blind to a change of light
        _squared_distances(detail / (sharpness[:, None, None] + 0.01)),
        *map(_squared_distances, _histograms(frames)),  # blind to motion
    ]
    measures = [_squash(np.sqrt(view[at(before), at(after)])) for view in views for before, after in _PAIRS]

    # Through a dissolve the picture moves along a straight line; in motion it turns.
    for view in (colours, details):
        for reach in _REACHES:
            first, second, both = view[at(-reach), here], view[here, at(reach)], view[at(-reach), at(reach)]
            measures.append((both - first - second) / (2 * np.sqrt(first * second) + 1e-5))

    # Under a pan one picture is a shift of the other, which gives a peak in their phase correlation.
    window = np.outer(np.hanning(TINY[1] + 2)[1:-1], np.hanning(TINY[0] + 2)[1:-1]).astype(np.float32)
    spectra = np.fft.rfft2(centred * np.sqrt(window))
    phases = spectra / (np.abs(spectra) + 1e-3)
    for before, after in (_PAIRS[0], _PAIRS[3], _PAIRS[4]):
        peaks = np.fft.irfft2(phases[at(before)].conj() * phases[at(after)], s=luma.shape[1:]).reshape(
            count, -1
        )
        measures += [2 * peaks.max(axis=1), 2 * peaks[:, 0]]

    # A moving subject or a new caption changes some blocks; a transition changes nearly all.
    for before, after in (_PAIRS[0], _PAIRS[4]):
        blocks = np.sort(_block_means(np.abs(luma[at(before)] - luma[at(after)])), axis=1)
        measures += list(_squash(blocks[:, [3, 9, 18, 27]]).T)
    measures += list(_squash(np.sort(_unexplained(luma[at(-1)], luma), axis=1)[:, [9, 18, 27, 33]]).T)

    # A slow zoom or drift moves along a straight line too, but optical flow explains it.
    for before, after in _PAIRS[3:6]:
        measures += _flow_shares(luma[at(before)], luma[at(after)])

    for level in (luma.mean(axis=(1, 2)), contrast, sharpness):
        level = _squash(level)
        measures += [level, 4 * (level - level[at(-1)]), 4 * (level[at(-6)] + level[at(6)] - 2 * level)]
    measures.append(np.full(count, np.log(np.clip(rate, 3, 24) / 24) / 2))
    return np.stack(measures, axis=1).astype(np.float32)


@cache
def _networks() -> list[dict[str, np.ndarray]]:
    stacked = load_file(WEIGHTS)
    return [dict(zip(stacked, member, strict=True)) for member in zip(*stacked.values(), strict=True)]


def _squash(values: np.ndarray) -> np.ndarray:
    return np.log(values + 0.004) / 2 + 1.2


def _squared_distances(pictures: np.ndarray) -> np.ndarray:
    """[frames, frames]: the mean squared difference of every two."""
    rows = pictures.reshape(len(pictures), -1)
    gram = rows @ rows.T / rows.shape[1]
    own = np.diag(gram)
    return np.maximum(0, own[:, None] + own - 2 * gram)


def _histograms(frames: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Roots of colour counts, fine over the whole frame and coarse in each ninth of it."""
    count, height, width, _ = frames.shape
    ninth = 3 * (np.arange(height)[:, None] * 3 // height) + np.arange(width) * 3 // width
    red, green, blue = np.moveaxis(frames, -1, 0).astype(np.int32)
    fine = (red >> 5 << 6) + (green >> 5 << 3) + (blue >> 5)
    coarse = (ninth << 6) + (red >> 6 << 4) + (green >> 6 << 2) + (blue >> 6)

    def roots(bins: np.ndarray, size: int) -> np.ndarray:
        counts = np.bincount((bins + size * np.arange(count)[:, None, None]).ravel(), minlength=size * count)
        return np.sqrt(counts.reshape(count, size).astype(np.float32) * size / (height * width))

    return roots(fine, 512), roots(coarse, 576)


def _block_means(pictures: np.ndarray) -> np.ndarray:
    """[frames, 36]: the means of a grid of 6 by 6 blocks."""
    count, height, width = pictures.shape
    rows, columns = (np.eye(6, dtype=np.float32)[np.arange(side) * 6 // side] for side in (height, width))
    across = (pictures.reshape(-1, width) @ (columns / columns.sum(axis=0))).reshape(count, height, 6)
    return ((rows / rows.sum(axis=0)).T @ across).reshape(count, 36)


def _flow_shares(before: np.ndarray, after: np.ndarray) -> list[np.ndarray]:
    """How much of the change Lucas-Kanade flow in blocks explains: in all, and in the typical block."""
    mean, change = (before + after) / 2, (after - before)[:, 1:-1, 1:-1]
    down, across = mean[:, 2:, 1:-1] - mean[:, :-2, 1:-1], mean[:, 1:-1, 2:] - mean[:, 1:-1, :-2]
    products = [
        (across, across),
        (down, down),
        (across, down),
        (across, change),
        (down, change),
        (change, change),
    ]
    xx, yy, xy, xt, yt, tt = (_block_means(one * other) for one, other in products)
    xx, yy, tt = xx + 1e-5, yy + 1e-5, tt + 2e-6
    explained = (yy * xt**2 - 2 * xy * xt * yt + xx * yt**2) / (xx * yy - xy**2)
    return [3 * explained.sum(axis=1) / tt.sum(axis=1) - 1, 3 * np.median(explained / tt, axis=1) - 1]


def _unexplained(before: np.ndarray, after: np.ndarray) -> np.ndarray:
    """[frames, 36]: each block's change once it is moved to where it fits best."""
    _, height, width = after.shape
    padded = np.pad(before, ((0, 0), (2, 2), (4, 4)), mode="edge")
    shifts = [(y, x) for y in (-1, 0, 1) for x in (-2, -1, 0, 1, 2)] + [(-2, 0), (2, 0), (0, -4), (0, 4)]
    moved = (padded[:, 2 + y : 2 + y + height, 4 + x : 4 + x + width] for y, x in shifts)
    return np.minimum.reduce([_block_means(np.abs(after - picture)) for picture in moved])
