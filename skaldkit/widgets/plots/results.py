"""Pictures of result tables, fresh or stored. The paper's findings get axes of their own, never ours."""

from collections.abc import Mapping
from textwrap import fill
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from skaldkit.errors import OptionError, check_choice
from skaldkit.experiments.methods import CONTROL
from skaldkit.experiments.results import settings_in
from skaldkit.widgets.plots.canvas import COLOURS, GREY, canvas, literal

# IoU on MSV3C, as reported by Lu and others in "SKALD: Learning-Based Shot Assembly", 2025.
PAPER: dict[str, dict[Any, float]] = {
    "beam_size": {5: 0.114, 20: 0.117, 50: 0.123},
    "replacement": {0.2: 0.103, 0.4: 0.117, 0.6: 0.089},
    "decorrelation": {0: 0.032, 0.5: 0.117, 1: 0.108},
    "scheme": {"two-stage": 0.117, "end-to-end": 0.086},
    "text_weight": {0: 0.117, 0.5: 0.328},
}
PAPER_RANDOM = 0.102


def methods(table: pd.DataFrame, metric: str = "R@1", *, by: str = "task") -> Figure:
    """A table from `evaluate` as bars with their intervals, in a panel for each value of the column `by`."""
    rows = _of(table, metric)
    if rows.duplicated([by, "method"]).any():
        raise OptionError(
            f"A method has several rows for one {by}, whose bars would overlap. Pick some, or set by=."
        )
    names, panels = list(rows["method"].unique()), rows.groupby(by, sort=False)
    size = (min(10, 3.8 + 2.2 * len(panels)), 1.1 + 0.3 * len(names))
    figure, axes = canvas(*size, columns=len(panels), squeeze=False, sharex=True, sharey=True)
    for each, (title, own) in zip(axes[0], panels, strict=True):
        places = own["method"].map(names.index)
        colours = [GREY if name in {"random", CONTROL} else COLOURS[0] for name in own["method"]]
        each.barh(places, own["value"], 0.7, xerr=_errors(own), color=colours, capsize=2)
        for place, value, high in zip(places, own["value"], own["high"].fillna(own["value"]), strict=True):
            each.text(high, place, f" {value:.2f}", va="center", fontsize=8)
        for chance in own.loc[own["method"] == "random", "value"]:
            each.axvline(chance, color="black", linestyle=":", linewidth=1)
        count = f"\n{own['tasks'].iloc[0]:,} tasks" if "tasks" in own else ""
        each.set_title(fill(literal(title), 24) + count, fontsize=10)
    each.set_yticks(range(len(names)), list(map(literal, names)))
    longest = rows[["value", "high"]].max(axis=None) or 1
    each.set_xticks(MaxNLocator(4, steps=[1, 2, 2.5, 5]).tick_values(0, longest))
    each.set(ylim=(len(names) - 0.5, -0.5), xlim=(0, 1.25 * longest))  # with room for the figures
    source = "" if by == "data" else f" on {_sources(rows)}"
    figure.supxlabel(f"{metric}{source}, with 95% interval", fontsize=10)
    return figure


def sweep(
    results: pd.DataFrame | None,
    x: str,
    metric: str = "IoU",
    *,
    stored: pd.DataFrame | None = None,
    chance: float | None = None,
    paper: bool = False,
) -> Figure:
    """The result of `experiments.sweep` against the setting `x`, with a dotted line at `chance`.

    Each combination of the other settings is a line of its own.

    stored: the table of all ablations, whose rows for `x`, if it has any, get a panel. It may stand alone.
    paper: add what the paper found for `x`, if it tried that. It used other data, so only shapes compare.
    """
    panels = {}
    if results is None:
        check_choice("The stored ablation", x, [] if stored is None else list(stored["ablation"].unique()))
    else:
        check_choice("x", x, list(results.columns))
        panels[f"This run, on {_sources(results)}"] = _of(results, metric).sort_values(x, key=_by_number)
    if stored is not None and x in stored["ablation"].to_numpy():
        rows = _of(stored[stored["ablation"] == x], metric)
        # The tasks of this run come first, so that they keep their colour.
        first = [] if results is None else results["task"]
        rows = rows.sort_values("task", key=lambda kinds: ~kinds.isin(first), kind="stable")
        panels[f"Stored, on {_sources(rows)}"] = rows.assign(**{x: rows["setting"]}).drop(columns="setting")
    count = len(panels) + (paper and x in PAPER)
    figure, axes = canvas(max(5.5, min(10, 4 * count)), 2.4 + 0.6 * len(panels), columns=count, squeeze=False)
    figure.get_layout_engine().set(wspace=0.08)
    for each, (title, rows) in zip(axes[0], panels.items(), strict=False):
        _lines(each, rows, x)
        each.set_title(fill(title, 40), fontsize=10)
        each.set_ylabel(f"{metric}, with 95% interval")
    if chance is not None:
        _chance(axes[0, 0], chance)
    if count > len(panels):
        _published(axes[0, -1], x)
    for each in axes[0]:
        each.set_ylim(0, 1.1 * each.get_ylim()[1])
        each.set_xlabel(x.replace("_", " "))
    return figure


def by_length(tables: Mapping[str, pd.DataFrame]) -> Figure:
    """Tables from `ratings_by_length`, by name. A scorer with no length bias has level lines."""
    figure, axes = canvas(2 + 2.7 * len(tables), 3.2, columns=len(tables), squeeze=False, sharey=True)
    for each, (name, table) in zip(axes[0], tables.items(), strict=True):
        for share, own in table.groupby("replaced"):
            places = range(len(own))
            each.errorbar(places, own["value"], _errors(own), marker="o", capsize=2, label=f"{share:.0%}")
        each.set_xticks(places, own["length"])
        each.set(ylim=(1, 5), xlabel="shots in the sequence")
        each.set_title(f"{literal(name)}, on {_sources(table)}", fontsize=10)
    axes[0, 0].set_ylabel("mean rating, with 95% interval")
    each.legend(title="replaced", frameon=False, loc="center left", bbox_to_anchor=(1, 0.5))
    return figure


def _lines(axes: Axes, rows: pd.DataFrame, x: str) -> None:
    varied = [
        name
        for name in settings_in(rows)
        if name not in [x, "scorer", "task"] and rows[name].nunique(dropna=False) > 1
    ]
    groups = [name for name in ["scorer", "task"] if name in rows] + varied
    labels = list(rows[x].map(_label).unique())
    lines = rows.groupby(groups, sort=False, dropna=False)
    for at, (names, own) in enumerate(lines):
        places = own[x].map(_label).map(labels.index) + 0.06 * (at - (len(lines) - 1) / 2)
        forms = {"scorer": "{1}", "data": "{1}", "task": "{1} tasks"}
        named = zip(groups, map(_label, names), strict=True)
        label = ", ".join(
            forms.get(name, "{0} {1}").format(name.replace("_", " "), value) for name, value in named
        )
        label = fill(label, 48)
        axes.errorbar(places, own["value"], _errors(own), marker="o", capsize=2, label=label)
    axes.set_xticks(range(len(labels)), labels)
    axes.set_xlim(-0.5, len(labels) - 0.5)
    axes.legend(frameon=False, fontsize=8, loc="upper center", bbox_to_anchor=(0.5, -0.22))


def _published(axes: Axes, x: str) -> None:
    bars = axes.bar(list(map(_label, PAPER[x])), list(PAPER[x].values()), 0.6, color="#c8c8c8")
    axes.bar_label(bars, fmt="%.3f", fontsize=8, label_type="center")
    _chance(axes, PAPER_RANDOM)
    axes.set_title("The paper, on other data (MSV3C)", fontsize=10)
    axes.set(ylabel="IoU, no interval given", facecolor="#f6f6f6", xlim=(-0.6, len(bars) + 0.1))


def _chance(axes: Axes, level: float) -> None:
    axes.axhline(level, color="black", linestyle=":", linewidth=1)
    axes.annotate(
        "random",
        (1, level),
        (0, -3),
        axes.get_yaxis_transform(),
        "offset points",
        ha="right",
        va="top",
        size=8,
    )


def _of(table: pd.DataFrame, metric: str) -> pd.DataFrame:
    check_choice("The metric", metric, list(table["metric"].unique()))
    return table[table["metric"] == metric]


def _errors(rows: pd.DataFrame) -> np.ndarray:
    return np.abs(rows[["low", "high"]].to_numpy(float).T - rows["value"].to_numpy(float))


def _sources(rows: pd.DataFrame) -> str:
    return literal("; ".join(rows["data"].unique()))


def _by_number(settings: pd.Series) -> pd.Series:
    """Numbers sort by size, and words stay as they came."""
    return pd.to_numeric(settings, errors="coerce")


def _label(setting: Any) -> str:
    """The same for 1, 1.0 and "1.0", since a stored table holds its settings as text."""
    return literal(setting).removesuffix(".0")
