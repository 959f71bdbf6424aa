"""What the package carries: sample footage, trained weights and download registries."""

from pathlib import Path
from typing import NamedTuple

FOLDER = Path(__file__).parent


class Sample(NamedTuple):
    footage: Path
    script: Path
    credits: Path


sample = Sample(FOLDER / "sample/footage", FOLDER / "sample/script.txt", FOLDER / "sample/CREDITS.md")
