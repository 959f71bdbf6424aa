"""What the package carries: sample footage, trained weights and download registries."""

from pathlib import Path
from typing import NamedTuple

FOLDER = Path(__file__).parent

# The paper's encoder, in whose space `tv` and the shipped weights are.
# OpenAI trained its weights with QuickGELU; plain "ViT-B-32" loads them with the wrong activation.
CLIP = "ViT-B-32-quickgelu/openai"


class Sample(NamedTuple):
    footage: Path
    script: Path
    credits: Path


sample = Sample(FOLDER / "sample/footage", FOLDER / "sample/script.txt", FOLDER / "sample/CREDITS.md")
