"""How unfit each moment of a shot is to be shown: blurred, unsteady, or badly lit."""

from collections.abc import Sequence

import numpy as np

STEP_S = 0.25
FEATURE = ("flaws", "1")  # under which a library keeps them
# Each measure counts for nothing at the first value, and in full at the second.
SHARPNESS = (0.36, 0.29)  # differences across 1 pixel over those across 4. With no detail at all it is 0.25
SHAKE = (0.005, 0.012)  # frame widths by which the picture strays from a smooth path
JERK = (0.2, 0.5)  # frame widths a second by which such shaking changes its velocity
SWING = (0.5, 1.0)  # frame widths a second, as when a camera is being pointed
DARK, GLARE = (70, 30), (190, 235)  # the light of the brightest twentieth, and of the darkest fifth


def of_picture(picture: np.ndarray) -> float:
    """From 0 to 1, for blur or bad light in an RGB picture of about 224 pixels across."""
    green = picture[..., 1].astype(np.float32)
    rows, columns = green[::3], green.T[::3]

    def contrast(gap: int) -> float:
        return np.sqrt(sum(np.square(lines[:, gap:] - lines[:, :-gap]).mean() for lines in (rows, columns)))

    shadows, highlights = np.quantile(picture[::4, ::4].mean(axis=2), [0.2, 0.95])
    blur = _ramp(contrast(1) / max(contrast(4), 1e-3), SHARPNESS)
    return float(max(blur, _ramp(highlights, DARK), _ramp(shadows, GLARE)))


def of_motion(tiny: np.ndarray, times_s: Sequence[float]) -> np.ndarray:
    """From 0 to 1 for each of `[frames, height, width, 3]`. A smooth pan is no flaw."""
    rate = (len(tiny) - 1) / max(times_s[-1] - times_s[0], 1e-3)
    if rate < 9:  # the path cannot be followed
        return np.zeros(len(tiny))
    steps = shifts_of(tiny[..., 1].astype(np.float32)) / tiny.shape[2]  # [frames - 1, 2]
    reach = round(rate / 4)

    def smooth(values: np.ndarray) -> np.ndarray:
        padded = np.pad(values, (reach, reach), "reflect")
        return np.convolve(padded, np.ones(2 * reach + 1) / (2 * reach + 1), "valid")

    speed = np.stack([smooth(axis) for axis in steps.T])
    strays = (steps.T - speed).cumsum(axis=1)
    shake = np.sqrt(smooth(np.square([axis - smooth(axis) for axis in strays]).sum(axis=0)))
    flaws = np.maximum(_ramp(shake, SHAKE), _ramp(rate * np.hypot(*speed), SWING))
    return np.append(flaws, flaws[-1])


def of_speeds(first: np.ndarray, second: np.ndarray) -> float:
    """As `of_motion`, from no more than the picture's velocity at two moments, in frame widths a second."""
    swing = np.hypot(*(first + second)) / 2
    return float(max(_ramp(np.hypot(*(first - second)), JERK), _ramp(swing, SWING)))


def shifts_of(grey: np.ndarray) -> np.ndarray:
    """How far each frame has moved from the one before, by phase correlation, to a fraction of a pixel."""
    count, height, width = grey.shape
    window = np.outer(np.hanning(height + 2)[1:-1], np.hanning(width + 2)[1:-1]).astype(np.float32)
    spectra = np.fft.rfft2((grey - grey.mean(axis=(1, 2), keepdims=True)) * window)
    cross = spectra[1:] * spectra[:-1].conj()
    peaks = np.fft.irfft2(cross / (np.sqrt(np.abs(cross)) + 1), s=(height, width))
    frame, (y, x) = np.arange(count - 1), np.divmod(peaks.reshape(count - 1, -1).argmax(axis=1), width)
    shifts = []
    for at, size, (down, across) in [(y, height, (1, 0)), (x, width, (0, 1))]:
        before, top, after = (
            peaks[frame, (y + by * down) % height, (x + by * across) % width] for by in (-1, 0, 1)
        )
        shifts.append(
            (at + size // 2) % size - size // 2 + (after - before) / (4 * top - 2 * (before + after) + 1)
        )
    return np.stack(shifts, axis=1)


def _ramp(value: float | np.ndarray, ends: tuple[float, float]) -> np.ndarray:
    return np.clip((value - ends[0]) / (ends[1] - ends[0]), 0, 1)
