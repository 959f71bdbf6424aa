"""Result tables: those that the project keeps under datasets/, and any of them set for a paper."""

import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import pandas as pd

from skaldkit.data import FOLDER
from skaldkit.errors import OptionError, check_choice, check_whole

MEASURED = ["metric", "value", "low", "high", "difference", "difference_low", "difference_high"]
COUNTED = ["tuned_weight", "tasks", "videos", "seeds", "seed_sd", "cases", "runs"]
LATEX = {"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}", "|": r"\textbar{}"}
LATEX |= {"<": r"\textless{}", ">": r"\textgreater{}", "[": "{[}"} | {sign: f"\\{sign}" for sign in "&%$#_{}"}


def stored_file(kind: str, name: str, suffix: str) -> Path:
    """A file of datasets/`kind`, in a wheel or in a checkout."""
    folders = [FOLDER / kind, Path(__file__).parents[2] / "datasets" / kind]
    files = {path.stem: path for folder in folders for path in sorted(folder.glob(f"*{suffix}"))}
    check_choice(f"The name among the stored {kind}", name, files)
    return files[name]


def stored_results(name: str) -> pd.DataFrame:
    """A stored table, by its file's stem. datasets/results/README.md has the command that made each."""
    return pd.read_csv(stored_file("results", name, ".csv"), encoding="utf-8-sig")


def settings_in(results: pd.DataFrame) -> list[str]:
    """The columns that say what a row is of, such as its method, its task or a swept setting."""
    return [name for name in results if name not in [*MEASURED, *COUNTED]]


class Markdown(str):
    """Text that a notebook typesets."""

    def _repr_markdown_(self) -> str:
        return self


def paper_table(
    results: pd.DataFrame,
    format: str = "markdown",
    *,
    metrics: str | Sequence[str] = ("R@1", "IoU"),
    differences: bool = True,
    digits: int = 3,
) -> str:
    """Results of `evaluate` or `sweep`, or several concatenated, as "markdown" or as "latex" for booktabs.

    It has a row for each method or setting, and a column for each kind of task and metric. A cell holds the
    value and its 95% interval. Paired `differences`, if the results have them, get columns of their own.
    """
    check_choice("format", format, ["markdown", "latex"])
    check_whole("digits", digits, 1, 10)
    metrics = [metrics] if isinstance(metrics, str) else list(metrics)
    for metric in metrics:
        check_choice("The metric", metric, list(results["metric"].unique()))
    results = results[results["metric"].isin(metrics)].reset_index(drop=True)
    across = [name for name in ["data", "task"] if name in results and results[name].nunique() > 1]
    down = [
        name for name in settings_in(results) if name not in ["data", "task"] and results[name].notna().any()
    ]
    if results.duplicated([*across, *down, "metric"]).any():
        raise OptionError("Two rows of these results have the same names. Tell them apart: .assign(run=...).")
    escaped = _for_latex if format == "latex" else _for_markdown

    def cell(row: Any, value: str, prefix: str, sign: str = "") -> str:
        number, low, high = (
            f"{row[name]:{sign}.{digits}f}" for name in [value, f"{prefix}low", f"{prefix}high"]
        )
        text = number if pd.isna(row[f"{prefix}low"]) else f"{number} ({low} to {high})"
        return text.replace("-", "$-$") if format == "latex" else text

    cells: dict[tuple[str, ...], dict[str, str]] = {}
    for _, row in results.iterrows():
        own = cells.setdefault(tuple("" if pd.isna(row[name]) else escaped(row[name]) for name in down), {})
        heading = escaped(" ".join(str(row[name]) for name in [*across, "metric"]))
        own[heading] = cell(row, "value", "")
        if differences and pd.notna(row.get("difference")):
            same = not row[["difference", "difference_low", "difference_high"]].any()
            own[f"{heading}, paired difference"] = "" if same else cell(row, "difference", "difference_", "+")
    headings = list(dict.fromkeys(heading for own in cells.values() for heading in own))
    lines = [[*map(escaped, down), *headings]]
    lines += [[*names, *(own.get(heading, "") for heading in headings)] for names, own in cells.items()]
    if format == "markdown":
        lines.insert(1, ["---"] * len(lines[0]))
        return Markdown("\n".join(f"| {' | '.join(line)} |" for line in lines))
    head, *body = (" & ".join(line) + r" \\" for line in lines)
    opening = rf"\begin{{tabular}}{{{'l' * len(down)}{'c' * len(headings)}}}"
    return "\n".join([opening, r"\toprule", head, r"\midrule", *body, r"\bottomrule", r"\end{tabular}"])


def _for_latex(text: object) -> str:
    return "".join(LATEX.get(sign, sign) for sign in " ".join(str(text).split()))


def _for_markdown(text: object) -> str:
    plain = " ".join(str(text).split()).replace("&", "&amp;").replace("<", "&lt;")
    return re.sub(r"([\\`*_\[\]|$~])", r"\\\1", plain)
