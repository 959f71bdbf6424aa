"""What cleaned ratings say: whether raters agree, which editor they prefer, and whether the topic matters.

Outliers stay in here. Leaving them out would flatter the agreement and break up the pairs.
"""

from collections.abc import Callable
from typing import TypeAlias

import numpy as np
import pandas as pd
from scipy import linalg, stats

from skaldkit.errors import OptionError, needs_extra, warn
from skaldkit.experiments.studies.ratings import Cleaned, clean_ratings

RESAMPLES = 2000
NEITHER = "neither"
EFFECTS = ["editor", "topic", "editor:topic"]

Ratings: TypeAlias = Cleaned | pd.DataFrame  # a table is cleaned first


def agreement(ratings: Ratings) -> pd.DataFrame:
    """Krippendorff's interval alpha for each question: 1 is perfect, and 0 is what chance gives.

    Its 95% interval comes from drawing the videos again. Only videos with two ratings or more count.
    """
    return _by_question(ratings, _agreement).droplevel(1)


def preferences(ratings: Ratings) -> pd.DataFrame:
    """For each question, the share of pairs seen in which an editor's video got the higher rating.

    The 95% interval is Wilson's, for the number of independent votes that the sample is worth. That is found
    by drawing both the raters and the pairs again, since votes of one rater or on one pair are alike.
    """
    return _by_question(ratings, _preferences)


def anova(ratings: Ratings) -> pd.DataFrame:
    """For each question, a two-way ANOVA of editor by topic that allows for each rater's own level.

    Where raters saw every editor on every topic, it is the repeated-measures ANOVA of those who finished,
    and `p_corrected` has Greenhouse and Geisser's correction. Where each saw a part, as in CMVE's study,
    it is least squares with raters as blocks and type II sums of squares.
    """
    return _by_question(ratings, _anova)


def _by_question(ratings: Ratings, analyse: Callable[[pd.DataFrame], pd.DataFrame]) -> pd.DataFrame:
    table = (ratings if isinstance(ratings, Cleaned) else clean_ratings(ratings)).ratings
    if table.empty:
        raise OptionError(
            "No ratings are left after cleaning. See clean_ratings(...).raters for the reasons."
        )
    return pd.concat(
        {question: analyse(own) for question, own in table.groupby("question")}, names=["question"]
    )


def _draws(count: int, generator: np.random.Generator) -> np.ndarray:
    """[resamples, count]: how often each unit is drawn."""
    return generator.multinomial(count, np.full(count, 1 / count), RESAMPLES)


def _agreement(table: pd.DataFrame) -> pd.DataFrame:
    videos = table.groupby("video")["rating"].agg(["size", "mean", "var"]).query("size > 1")
    if len(videos) < 2:
        raise OptionError("Agreement needs two videos with two raters each. Collect more ratings.")
    size, mean, variance = videos.to_numpy().T
    weights = np.vstack([np.ones(len(size)), _draws(len(size), np.random.default_rng(0))])
    total = weights @ size
    squares = weights @ ((size - 1) * variance + size * mean**2) - (weights @ (size * mean)) ** 2 / total
    overall = pd.Series(squares / (total - 1)).where(lambda spread: spread > 1e-12)  # all alike: undefined
    alpha = 1 - weights @ (size * variance) / total / overall
    low, high = alpha[1:].quantile([0.025, 0.975])
    return pd.DataFrame({"alpha": [alpha[0]], "low": low, "high": high, "videos": len(size)})


def _preferences(table: pd.DataFrame) -> pd.DataFrame:
    pairs = table[(table["pair"] != "") & (table["editor"] != "")]
    pairs = pairs[pairs.groupby(["rater", "pair"])["rating"].transform("size") == 2]
    if pairs.empty:
        raise OptionError(
            "Preferences need a side-by-side study: both videos of a pair, each with its editor."
        )
    seen = pairs.sort_values("rating").groupby(["rater", "pair"])
    winners = seen["editor"].last().where(seen["rating"].nunique() > 1, NEITHER).unstack()
    voted = winners.notna().to_numpy(float)  # [raters, pairs]
    generator = np.random.default_rng(0)
    by_rater, by_pair = (_draws(count, generator) for count in voted.shape)
    totals = pd.Series((by_rater @ voted * by_pair).sum(axis=1)).where(lambda total: total > 0)
    rows = {}
    for choice in [*sorted(pairs["editor"].unique()), NEITHER]:
        won = (winners == choice).to_numpy(float)
        share, variance = won.sum() / voted.sum(), ((by_rater @ won * by_pair).sum(axis=1) / totals).var()
        worth = min(voted.sum(), share * (1 - share) / variance) if variance > 1e-12 else len(voted)
        rows[choice] = (share, *_wilson(share, worth), int(won.sum()))
    return pd.DataFrame.from_dict(rows, "index", columns=["share", "low", "high", "votes"]).rename_axis(
        "preferred"
    )


def _wilson(share: float, count: float) -> tuple[float, float]:
    with needs_extra("lab", "Analysing a study"):
        from statsmodels.stats.proportion import proportion_confint

    return proportion_confint(share * count, count, method="wilson")


def _anova(table: pd.DataFrame) -> pd.DataFrame:
    table = table[(table["editor"] != "") & (table["topic"] != "")]
    cells = table.groupby(["rater", "editor", "topic"], as_index=False)["rating"].mean()
    counts = pd.crosstab(cells["editor"], cells["topic"])
    if min(counts.shape) < 2 or (counts < 2).any(axis=None):
        raise OptionError("The ANOVA needs two editors and two topics, and two raters for every combination.")
    finished = cells.groupby("rater")["rating"].transform("size") == counts.size
    raters, whole = cells["rater"].nunique(), cells.loc[finished, "rater"].nunique()
    if whole < max(2, raters / 2):
        return _in_blocks(cells).assign(raters=raters, design="raters as blocks").rename_axis("effect")
    if whole < raters:
        note = f"The ANOVA leaves out {raters - whole} of {raters} raters, who did not finish."
        warn(note)
    return _repeated(cells[finished]).assign(raters=whole, design="repeated measures").rename_axis("effect")


def _repeated(cells: pd.DataFrame) -> pd.DataFrame:
    with needs_extra("lab", "Analysing a study"):
        from statsmodels.stats.anova import AnovaRM

    with np.errstate(divide="ignore", invalid="ignore"):
        found = AnovaRM(cells, "rating", "rater", ["editor", "topic"]).fit().anova_table
    result = found.set_axis(["F", "df", "df_error", "p"], axis="columns").loc[EFFECTS]
    wide = cells.pivot_table("rating", "rater", ["editor", "topic"])
    editors, topics = (np.ones((levels, 1)) for levels in wide.columns.levshape)
    across_editors, across_topics = linalg.null_space(editors.T), linalg.null_space(topics.T)
    epsilon = []
    for contrasts in [(across_editors, topics), (editors, across_topics), (across_editors, across_topics)]:
        spread = np.atleast_2d(np.cov(wide.to_numpy() @ np.kron(*contrasts), rowvar=False))
        epsilon.append(np.trace(spread) ** 2 / (len(spread) * (spread**2).sum()) if spread.any() else 1.0)
    return result.assign(
        p_corrected=stats.f.sf(result["F"], result["df"] * epsilon, result["df_error"] * epsilon)
    )


def _in_blocks(cells: pd.DataFrame) -> pd.DataFrame:
    with needs_extra("lab", "Analysing a study"):
        from statsmodels.formula.api import ols

    models = ["C(topic)", "C(editor)", "C(editor) + C(topic)", "C(editor) * C(topic)"]
    no_editor, no_topic, both, full = (ols(f"rating ~ C(rater) + {terms}", cells).fit() for terms in models)
    steps = [(no_editor, both), (no_topic, both), (both, full)]
    df = np.array([small.df_resid - large.df_resid for small, large in steps])
    if not df.all() or not full.df_resid:
        raise OptionError(
            "The ANOVA needs raters who each saw both editors and several topics. Collect more."
        )
    f = np.array([small.ssr - large.ssr for small, large in steps]) / df / full.mse_resid
    return pd.DataFrame(
        {"F": f, "df": df, "df_error": full.df_resid, "p": stats.f.sf(f, df, full.df_resid)}, EFFECTS
    )
