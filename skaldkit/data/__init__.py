"""What the package carries: sample footage, trained weights and download registries."""

from pathlib import Path
from typing import NamedTuple

FOLDER = Path(__file__).parent

# The encoder that the shipped weights belong to.
# OpenAI trained its weights with QuickGELU; plain "ViT-B-32" loads them with the wrong activation.
DEFAULT_ENCODER = "ViT-B-32-quickgelu/openai"


class Sample(NamedTuple):
    footage: Path
    script: Path
    credits: Path


sample = Sample(FOLDER / "sample/footage", FOLDER / "sample/script.txt", FOLDER / "sample/CREDITS.md")
