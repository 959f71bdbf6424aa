"""From HDR to standard range, as a table of colours. The constants are those of ITU-R BT.2100 and BT.2408."""

from functools import cache

import numpy as np

WHITE_NITS = 203  # of a sheet of paper. Clouds and lamps lie above it
PEAK_NITS = 1000  # of HLG, and of most that is graded in PQ
KNEE = 0.3  # up to this share of white, light stays as it is
POINTS = 33
_LUMINANCE = [0.2627, 0.6780, 0.0593]
_TO_BT709 = np.array([[1.6605, -0.5876, -0.0728], [-0.1246, 1.1329, -0.0083], [-0.0182, -0.1006, 1.1187]])


@cache
def cube(transfer: str) -> str:
    """A .cube file, in which red changes fastest."""
    signal = np.indices((POINTS,) * 3).reshape(3, -1).T[:, ::-1] / (POINTS - 1)
    light = (_nits(signal, transfer) @ _TO_BT709.T).clip(min=0) / WHITE_NITS
    brightest = light.max(axis=1, keepdims=True).clip(min=1e-9)  # so that a colour keeps its hue
    shown = (light * _mobius(brightest, PEAK_NITS / WHITE_NITS) / brightest).clip(max=1) ** (1 / 2.4)
    return f"LUT_3D_SIZE {POINTS}\n" + "%.4f %.4f %.4f\n" * len(shown) % tuple(shown.ravel().tolist())


def _nits(signal: np.ndarray, transfer: str) -> np.ndarray:
    if transfer == "PQ":
        root = signal ** (1 / 78.84375)
        return 10_000 * ((root - 0.8359375).clip(min=0) / (18.8515625 - 18.6875 * root)) ** (
            1 / 0.1593017578125
        )
    scene = np.where(
        signal <= 0.5, signal**2 / 3, (np.exp((signal - 0.55991073) / 0.17883277) + 0.28466892) / 12
    )
    return PEAK_NITS * scene * (scene @ _LUMINANCE)[:, None] ** 0.2


def _mobius(light: np.ndarray, peak: float) -> np.ndarray:
    """Above the knee, a hyperbola that leaves it at a slope of 1 and reaches 1 at `peak`."""
    above = (light - KNEE).clip(min=0)
    return np.minimum(light, KNEE) + above / (1 + above * (1 / (1 - KNEE) - 1 / (peak - KNEE)))
