"""What was measured for each encoder. Another model's cosines lie elsewhere, so none of it carries over."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from skaldkit.data import CLIP, FOLDER
from skaldkit.footage.rows import Rows

DEFAULT_ENCODER = CLIP  # of a new library
CLIP_HUB, SIGLIP_HUB = "timm/vit_base_patch32_clip_224.openai", "timm/ViT-B-16-SigLIP2"
_ENOUGH_SHOTS = 100


@dataclass(frozen=True)
class Calibration:
    """The defaults are for a model that nobody has measured."""

    hub: str | None = None  # where its files are, on Hugging Face
    side: int | None = None  # of its input; knowing it, a broken file is refused without loading the model
    english_only: bool = False
    title_probe: Path | None = None  # without one, no title card is recognised
    spread: float | None = None  # the usual standard deviation of a sentence's cosines over a library
    # By the number of shots, the cosine that an unrelated sentence reaches. Without it, no match is weak.
    by_chance: Mapping[int, float] | None = None
    phrasing: str = "{}"  # of a sentence, for that test
    # Past this cosine with sentences that describe no picture, one is like those, unless footage shows it well.
    vague: float | None = None

    def spread_of(self, texts: np.ndarray, shots: np.ndarray | Rows) -> np.ndarray:
        """The standard deviation of each text's cosines with a library's shots: the unit of its matches.

        Assembling and evaluation both divide by it. A small library leans on the usual one.
        """
        measured = (texts @ shots[:: max(1, -(-len(shots) // 8192))].T).std(axis=1)
        trust = min(1, len(shots) / _ENOUGH_SHOTS) if self.spread else 1
        return np.maximum(trust * measured + (1 - trust) * (self.spread or 0), 1e-6)


MEASURED = {
    CLIP: Calibration(
        hub=CLIP_HUB,
        side=224,
        english_only=True,
        title_probe=FOLDER / "titles.safetensors",
        spread=0.03,
        by_chance={5: 0.260, 20: 0.268, 90: 0.273, 260: 0.274, 730: 0.280, 100_000: 0.31},
        phrasing="a video still: {}",  # bare, narration scores lower than captions
        vague=0.92,  # 99 captions in 100 are under it
    ),
    "siglip2": Calibration(
        hub=SIGLIP_HUB,
        side=224,
        spread=0.03,
        by_chance={5: 0.070, 20: 0.075, 90: 0.077, 260: 0.078, 730: 0.083, 100_000: 0.11},
    ),
}


def calibration_of(encoder: str) -> Calibration:
    return MEASURED.get(encoder, Calibration())
