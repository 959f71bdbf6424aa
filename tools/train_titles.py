"""Train the probe that tells a title card from a scene by its CLIP embedding.

python -m tools.train_titles FOOTAGE... --features FOLDER

Cards are simulated: words on a plain colour, a gradient or, in large letters, on a real frame. Scenes are the
same backgrounds bare or subtitled, and the keyframe embeddings of television in FOLDER.
"""

import argparse
import re
import textwrap
from pathlib import Path

import numpy as np
import torch
import torch.nn.functional as F
from matplotlib.font_manager import findSystemFonts
from PIL import Image, ImageDraw, ImageFont
from safetensors.torch import save_file

from skaldkit.data import CLIP
from skaldkit.footage.calibration import calibration_of
from skaldkit.footage.encoder import load_encoder
from skaldkit.media.pictures import Converter
from skaldkit.media.video import Video
from tools.train_detector import training_videos

SIZE = (398, 224)
PHRASES = "The End|Chapter One|Part 2|Directed by|presents|Thanks for watching|Subscribe|Summer 2019|Day 3|Episode 4"


def backgrounds(paths: list[Path]) -> list[Image.Image]:
    convert, frames = Converter(SIZE, fit="crop"), []
    for path in paths:
        with Video(path) as video:
            for share in (0.2, 0.4, 0.6, 0.8):
                frames.append(convert(video.frame_at(share * video.info.duration_s)).to_image())
    return frames


def simulated(frames: list[Image.Image], count: int, seed: int = 0) -> tuple[list[np.ndarray], np.ndarray]:
    """Pictures, and whether each is a card."""
    rng = np.random.default_rng(seed)
    fonts = sorted(
        font for font in findSystemFonts() if re.search("DejaVu|Liberation|Nimbus|URW|Free[SM]", font)
    )
    words = re.findall(r"\b[a-z]{2,12}\b", (Path(__file__).parent.parent / "LICENSE").read_text().lower())
    words += [
        "river",
        "mountain",
        "wedding",
        "holiday",
        "dog",
        "city",
        "ocean",
        "football",
        "kitchen",
        "garden",
        "music",
        "news",
        "family",
        "night",
    ] * 4
    pictures, cards = [], rng.random(count) < 0.55
    for card in cards:
        on_footage = rng.random() < (0.3 if card else 0.85)
        picture = frames[rng.integers(len(frames))].copy() if on_footage else _plain(rng)
        if card or (on_footage and rng.random() < 0.6):
            text = " ".join(rng.choice(words, rng.choice([1, 2, 3, 6, 16]) if card else 6))
            text = str(rng.choice(PHRASES.split("|"))) if card and rng.random() < 0.2 else text
            text = rng.choice([text.upper(), text.title(), text.capitalize()])
            height = (
                rng.uniform(34 if on_footage else 12, 60) * min(1, (12 / len(text)) ** 0.5) if card else 13
            )
            text = textwrap.fill(text, max(8, int(420 / height)))
            bright = on_footage or np.mean(picture) < 128
            ink = tuple(rng.integers(*((150, 256) if bright else (0, 90)), 3).tolist())
            ImageDraw.Draw(picture).multiline_text(
                (SIZE[0] / 2, SIZE[1] * (rng.uniform(0.35, 0.65) if card else 0.88)),
                text,
                fill=ink if rng.random() < 0.4 else "white" if bright else "black",
                font=ImageFont.truetype(rng.choice(fonts), height),
                anchor="mm",
                align="center",
                stroke_width=int(on_footage and rng.random() < 0.5),
                stroke_fill="black",
            )
        blur = rng.uniform(0.55, 1)
        pictures.append(np.asarray(picture.resize([round(side * blur) for side in SIZE]).resize(SIZE)))
    return pictures, cards


def _plain(rng: np.random.Generator) -> Image.Image:
    top = rng.choice([np.zeros(3), np.full(3, 255), rng.uniform(0, 255, 3)], p=[0.4, 0.15, 0.45])
    bottom = top if rng.random() < 0.75 else rng.uniform(0, 255, 3)
    return Image.fromarray(np.linspace(top, bottom, SIZE[1])[:, None].astype(np.uint8)).resize(SIZE)


def train(embeddings: np.ndarray, cards: np.ndarray, scenes: np.ndarray) -> dict[str, torch.Tensor]:
    """Logistic regression. Television holds a few real cards, so its frames weigh less."""
    x = F.normalize(torch.from_numpy(np.concatenate([embeddings, scenes])).float(), dim=1)
    y = torch.cat([torch.from_numpy(cards).float(), torch.zeros(len(scenes))])
    weights = torch.cat([torch.ones(len(cards)), torch.full((len(scenes),), 0.4 * len(cards) / len(scenes))])
    probe = torch.nn.Linear(x.shape[1], 1)
    optimiser = torch.optim.LBFGS(probe.parameters(), max_iter=200, line_search_fn="strong_wolfe")

    def loss() -> torch.Tensor:
        optimiser.zero_grad()
        value = F.binary_cross_entropy_with_logits(probe(x)[:, 0], y, weights, reduction="sum")
        value = value + 0.02 * probe.weight.square().sum()
        value.backward()
        return value

    optimiser.step(loss)
    return probe.state_dict()


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folders", nargs="+", type=Path)
    parser.add_argument("--features", required=True, type=Path)
    options = parser.parse_args()
    pictures, cards = simulated(backgrounds(training_videos(options.folders)[0]), 1400)
    television = np.concatenate([np.load(path)[::8] for path in sorted(options.features.glob("*.npy"))])
    save_file(
        train(load_encoder().embed_images(pictures), cards, television),
        calibration_of(CLIP).title_probe,
        metadata={"format": "1"},
    )
