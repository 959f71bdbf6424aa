"""Train the probes that find title cards and burned-in text in a CLIP embedding: python -m tools.train_titles

They learn from simulated lettering, and from the real frames of datasets/titles whose split is "train".
The keyframes of `tv` are further scenes that are no cards. SKALDKIT_DATA must hold msrvtt/ and tv/.
"""

import os
import re
import textwrap
from pathlib import Path

import numpy as np
import pandas as pd
import torch
import torch.nn.functional as F
from matplotlib.font_manager import findSystemFonts
from PIL import Image, ImageDraw, ImageEnhance, ImageFont
from safetensors.torch import save_file

from skaldkit.data import CLIP
from skaldkit.footage.calibration import calibration_of
from skaldkit.footage.encoder import load_encoder
from skaldkit.media.pictures import Converter
from skaldkit.media.video import Video

SIZE = (398, 224)
FRAMES = Path(__file__).parents[1] / "datasets/titles/frames.csv"
PHRASES = "The End|Chapter One|Part 2|Directed by|presents|Thanks for watching|Subscribe|Summer 2019|Day 3|Episode 4"
JOBS = (
    "Director|Producer|Music|Animation|Editor|Camera|Sound design|Lighting|Story|Special thanks|Cast|Software"
)
NAMES = (
    "Anna|Peter|Maria|Jan|Sofia|David|Lee|Kim|Martin|Garcia|Novak|Smith|Okafor|Jansen|Rossi|Chen|Weber|Silva"
)
SUBJECTS = (
    "river|mountain|wedding|holiday|dog|city|ocean|football|kitchen|garden|music|news|family|night|2 cups"
)
# For each layout: its label, its share, the chance of a real frame behind it, its lines, and their height.
LAYOUTS = {
    "bare": ("clean", 0.22, 0.85, (0, 0), (1, 1)),
    "title": ("card", 0.18, 0.3, (1, 3), (22, 52)),
    "list": ("card", 0.1, 0.5, (5, 9), (15, 24)),
    "credits": ("card", 0.22, 0.3, (3, 16), (7, 14)),
    "credit on a scene": ("text", 0.14, 1, (1, 3), (9, 17)),
    "subtitle": ("text", 0.14, 1, (1, 2), (11, 16)),
}


def labelled_frames(split: str) -> tuple[list[np.ndarray], pd.DataFrame]:
    """Real frames as indexing sees them, and their rows of the table."""
    table, pictures = pd.read_csv(FRAMES).query("split == @split"), []
    for file, own in table.groupby("file", sort=False):
        with Video(Path(os.environ["SKALDKIT_DATA"], file)) as video:
            convert = Converter((224 * video.info.width // video.info.height, 224), fit="stretch")
            pictures += [convert(video.frame_at(time_s)).to_ndarray() for time_s in own.time_s]
    return pictures, table


def simulated(scenes: list[np.ndarray], count: int, seed: int = 0) -> tuple[list[np.ndarray], list[str]]:
    """Pictures and their labels."""
    rng = np.random.default_rng(seed)
    fonts = sorted(
        font for font in findSystemFonts() if re.search("DejaVu|Liberation|Nimbus|URW|Free[SM]", font)
    )
    words = re.findall(r"\b[a-z]{2,12}\b", (FRAMES.parents[2] / "LICENSE").read_text().lower())
    words += SUBJECTS.split("|") * 4

    def line(layout: str, letters: int) -> str:
        name = " ".join(rng.choice(NAMES.split("|"), 2))
        if "credit" in layout and rng.random() < 0.8:
            return rng.choice([name, name, job := rng.choice(JOBS.split("|")), f"{job}    {name}"])
        if rng.random() < 0.15:
            return rng.choice(PHRASES.split("|"))
        return textwrap.wrap(" ".join(rng.choice(words, 8)), int(letters * rng.uniform(0.5, 1)))[0]

    pictures, labels = [], []
    for layout in rng.choice(list(LAYOUTS), count, p=[row[1] for row in LAYOUTS.values()]):
        label, _, on_scene, lines, heights = LAYOUTS[layout]
        on_scene, height = rng.random() < on_scene, rng.uniform(*heights)
        picture = Image.fromarray(scenes[rng.integers(len(scenes))]).resize(SIZE) if on_scene else _plain(rng)
        if on_scene and layout in ("list", "credits"):
            picture = ImageEnhance.Brightness(picture).enhance(rng.uniform(0.2, 0.8))
        text = "\n".join(
            line(layout, min(44, 520 / height)) for _ in range(rng.integers(lines[0], lines[1] + 1))
        )
        bright = on_scene or np.mean(picture) < 128
        ink = tuple(rng.integers(*((150, 256) if bright else (0, 90)), 3).tolist())
        down = 0.88 if layout == "subtitle" else rng.uniform(0.35, 0.65)
        ImageDraw.Draw(picture).multiline_text(
            (SIZE[0] * rng.normal(0.5, 0.05), SIZE[1] * down),
            rng.choice([text.upper(), text.title(), text]),
            fill=ink if rng.random() < 0.4 else "white" if bright else "black",
            font=ImageFont.truetype(rng.choice(fonts), height),
            anchor="mm",
            align=rng.choice(["center", "center", "left"]),
            stroke_width=int(on_scene and height > 12 and rng.random() < 0.5),
            stroke_fill="black",
        )
        blur = rng.uniform(0.6, 1)
        pictures.append(np.asarray(picture.resize([round(side * blur) for side in SIZE]).resize(SIZE)))
        labels.append(label)
    return pictures, labels


def _plain(rng: np.random.Generator) -> Image.Image:
    top = rng.choice([np.zeros(3), np.full(3, 255), rng.uniform(0, 255, 3)], p=[0.4, 0.15, 0.45])
    bottom = top if rng.random() < 0.75 else rng.uniform(0, 255, 3)
    return Image.fromarray(np.linspace(top, bottom, SIZE[1])[:, None].astype(np.uint8)).resize(SIZE)


def logistic(embeddings: np.ndarray, truth: np.ndarray, weights: np.ndarray) -> torch.nn.Linear:
    x, y, weights = (torch.tensor(values).float() for values in (embeddings, truth, weights))
    probe = torch.nn.Linear(x.shape[1], 1)
    optimiser = torch.optim.LBFGS(probe.parameters(), max_iter=200, line_search_fn="strong_wolfe")

    def loss() -> torch.Tensor:
        optimiser.zero_grad()
        value = F.binary_cross_entropy_with_logits(probe(F.normalize(x))[:, 0], y, weights, reduction="sum")
        value = value + 0.02 * probe.weight.square().sum()
        value.backward()
        return value

    optimiser.step(loss)
    return probe


def train(embeddings: np.ndarray, labels: np.ndarray, television: np.ndarray) -> dict[str, torch.Tensor]:
    """Row 0 is for cards, and row 1 for any text. Television holds a few cards, so its frames weigh less."""
    weights = np.r_[np.ones(len(labels)), np.full(len(television), 400 / len(television))]
    cards = logistic(
        np.r_[embeddings, television], np.r_[labels == "card", np.zeros(len(television))], weights
    )
    text = logistic(embeddings, labels != "clean", np.ones(len(labels)))
    return {name: torch.cat([own, text.state_dict()[name]]) for name, own in cards.state_dict().items()}


if __name__ == "__main__":
    torch.manual_seed(0)
    real, table = labelled_frames("train")
    made, labels = simulated([real[at] for at in np.flatnonzero(table.label == "clean")], 1100)
    files = sorted(Path(os.environ["SKALDKIT_DATA"], "tv").glob("*.npy"))
    television = np.concatenate([np.load(path)[::8] for path in files])
    weights = train(load_encoder().embed_images(real + made), np.r_[table.label, labels], television)
    save_file(weights, calibration_of(CLIP).title_probe, metadata={"format": "2"})
