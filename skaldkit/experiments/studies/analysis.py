"""What cleaned ratings say: whether raters agree, which editor they prefer, and whether the topic matters.

Outliers stay in here. Leaving them out would flatter the agreement and break up the pairs.
"""

from collections.abc import Callable

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy import linalg, stats

from skaldkit.errors import OptionError, needs_extra, warn
from skaldkit.experiments.studies.ratings import Cleaned, by_rater, clean_ratings

RESAMPLES = 2000
NEITHER = "neither"
EFFECTS = ["editor", "topic", "editor:topic"]
ROUNDING = 1e-9  # a smaller sum of squares of ratings is what arithmetic left of zero

type Ratings = Cleaned | pd.DataFrame  # a table is cleaned first


def agreement(ratings: Ratings) -> pd.DataFrame:
    """Krippendorff's interval alpha for each question: 1 is perfect, and 0 is what chance gives.

    Its 95% interval comes from drawing the videos again. Only videos with two ratings or more count.
    """
    return _by_question(ratings, _agreement).droplevel(1)


def preferences(ratings: Ratings) -> pd.DataFrame:
    """For each question, the share of the `pairs` that an editor was seen in where it got the higher rating.

    The share of "neither" is of all pairs, so with more than two editors the shares do not add up to 1.
    The 95% interval is Wilson's, for the number of independent votes that the sample is worth. That is found
    by drawing both the raters and the pairs again, since votes of one rater or on one pair are alike.
    """
    return _by_question(ratings, _preferences)


def anova(ratings: Ratings) -> pd.DataFrame:
    """For each question, a two-way ANOVA of editor by topic that allows for each rater's own level.

    Where raters saw every editor on every topic, it is the repeated-measures ANOVA of those who finished,
    and `p_corrected` has Greenhouse and Geisser's correction. Where each saw a part, as in CMVE's study,
    it is least squares with raters as blocks and type II sums of squares.

    Where the raters do not differ at all on an effect, F is infinite, or NaN if the effect is nil too.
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
    videos = by_rater(table).groupby("video").agg(["size", "mean", "var"]).query("size > 1")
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
    if (pairs["editor"] == NEITHER).any():
        raise OptionError(f"An editor is named {NEITHER!r}, which stands for a tie here. Rename it.")
    editors = pairs.groupby(["rater", "pair"])["editor"]
    if len(crowded := pairs[editors.transform("size") > 2]):
        raise OptionError(
            f"The pair {crowded['pair'].iloc[0]!r} has more than two videos. Give each pair its own name."
        )
    pairs = pairs[editors.transform("nunique") == 2]
    if pairs.empty:
        raise OptionError(
            "Preferences need a side-by-side study: both videos of a pair, each with its editor."
        )
    seen = pairs.sort_values("rating").groupby(["rater", "pair"])
    winners = seen["editor"].last().where(seen["rating"].nunique() > 1, NEITHER).unstack()
    generator = np.random.default_rng(0)
    raters, drawn_pairs = (_draws(count, generator) for count in winners.shape)

    def resampled(votes: np.ndarray) -> pd.Series:  # [raters, pairs] -> [resamples]
        return pd.Series((raters @ votes * drawn_pairs).sum(axis=1))

    rows = {}
    for choice in [*sorted(pairs["editor"].unique()), NEITHER]:
        offered = (seen["editor"].first() == choice) | (seen["editor"].last() == choice) | (choice == NEITHER)
        voted, won = offered.unstack(fill_value=False).to_numpy(float), (winners == choice).to_numpy(float)
        share, variance = won.sum() / voted.sum(), (resampled(won) / resampled(voted)).var()
        voters = voted.any(axis=1).sum()
        worth = min(voted.sum(), share * (1 - share) / variance) if variance > 1e-12 else voters
        rows[choice] = (share, *_wilson(share, worth), int(won.sum()), int(voted.sum()))
    columns = ["share", "low", "high", "votes", "pairs"]
    return pd.DataFrame.from_dict(rows, "index", columns=columns).rename_axis("preferred")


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
    """Each effect is a set of orthonormal contrasts, whose means are tested against their spread."""
    wide = cells.pivot_table("rating", "rater", ["editor", "topic"])
    editors, topics = (np.full((levels, 1), levels**-0.5) for levels in wide.columns.levshape)
    across_editors, across_topics = linalg.null_space(editors.T), linalg.null_space(topics.T)
    parts = []
    for contrasts in [(across_editors, topics), (editors, across_topics), (across_editors, across_topics)]:
        scores = wide.to_numpy() @ np.kron(*contrasts)  # [raters, df]
        mean = scores.mean(axis=0)
        spread = (scores - mean).T @ (scores - mean)
        error = np.trace(spread)
        epsilon = error**2 / (len(mean) * (spread**2).sum()) if error > ROUNDING else 1.0
        parts.append((len(wide) * mean @ mean, len(mean), error, len(mean) * (len(wide) - 1), epsilon))
    effect, df, error, df_error, epsilons = np.transpose(parts)
    result = _f_tests(effect, df, error, df_error)
    return result.assign(p_corrected=stats.f.sf(result["F"], df * epsilons, df_error * epsilons))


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
    return _f_tests([small.ssr - large.ssr for small, large in steps], df, full.ssr, full.df_resid)


def _f_tests(effect: ArrayLike, df: ArrayLike, error: ArrayLike, df_error: ArrayLike) -> pd.DataFrame:
    """A row for each of EFFECTS, from its sum of squares and that of its error."""
    sums = pd.DataFrame({"effect": effect, "error": error}, EFFECTS)
    sums = sums.where(sums > ROUNDING, 0.0)
    if alike := list(sums.index[sums["error"] == 0]):
        warn(
            f"The raters do not differ at all on {', '.join(alike)}, so the ANOVA has no error to judge by: F is "
            "infinite, or NaN where there is no effect either. Collect more ratings before you quote a p."
        )
    f = (sums["effect"] / df) / (sums["error"] / df_error)
    return pd.DataFrame({"F": f, "df": df, "df_error": df_error, "p": stats.f.sf(f, df, df_error)})
