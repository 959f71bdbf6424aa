"""The result tables that the project keeps under datasets/results."""

from pathlib import Path

import pandas as pd

from skaldkit.data import FOLDER
from skaldkit.errors import check_choice


def stored_results(name: str) -> pd.DataFrame:
    """A stored table, by its file's stem. datasets/results/README.md has the command that made each."""
    folders = [FOLDER / "results", Path(__file__).parents[2] / "datasets" / "results"]  # a wheel; a checkout
    tables = {path.stem: path for folder in folders for path in sorted(folder.glob("*.csv"))}
    check_choice("The table", name, tables)
    return pd.read_csv(tables[name], encoding="utf-8-sig")
