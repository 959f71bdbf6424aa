import numpy as np
import pandas as pd
import pytest
from scipy import stats
from statsmodels.formula.api import ols
from statsmodels.stats.anova import anova_lm

from skaldkit.errors import OptionError, SkaldWarning
from skaldkit.experiments import Design, agreement, anova, preferences, simulated_answers


def simulated(topics="xy", gain=0.0, raters=12, seed=0):
    design = Design.side_by_side({topic: ["a", "b"] for topic in topics})
    quality = {item.video: 3 + gain * (item.editor == "a") for item in design.items}
    return simulated_answers(design, quality, raters=raters, seed=seed)


def votes(grid):
    """A row a rater and a letter a pair: who wins it, or = for neither."""
    rows = [
        {
            "rater": rater,
            "pair": str(pair),
            "video": f"{pair}{editor}",
            "editor": editor,
            "rating": 3 + (won == editor),
        }
        for rater, own in enumerate(grid)
        for pair, won in enumerate(own)
        for editor in "ab"
    ]
    return preferences(pd.DataFrame(rows)).droplevel(0)


def test_alpha_is_its_definition_with_ratings_missing():
    given = {"A": "123321412...", "B": "1233224125.3", "C": ".3332342251.", "D": "12332441251."}
    rows = [(rater, video, int(x)) for rater in given for video, x in enumerate(given[rater]) if x != "."]
    table = pd.DataFrame(rows, columns=["rater", "video", "rating"])
    units = [own.to_numpy() for _, own in table.groupby("video")["rating"] if len(own) > 1]
    values = np.concatenate(units)

    def disagreement(ratings):
        return (np.subtract.outer(ratings, ratings) ** 2).sum() / (len(ratings) - 1)

    [found] = agreement(table).itertuples()
    assert found.alpha == pytest.approx(1 - sum(map(disagreement, units)) / disagreement(values))
    assert found.alpha == pytest.approx(0.849, abs=5e-4)
    assert found.low < found.alpha < found.high
    assert found.videos == 11


def test_the_interval_covers_chance_when_raters_click_at_random():
    generator = np.random.default_rng(0)
    table = pd.MultiIndex.from_product([range(40), range(5), range(60)], names=["question", "rater", "video"])
    found = agreement(table.to_frame().assign(rating=generator.integers(1, 6, len(table))))
    assert abs(found["alpha"].mean()) < 0.02
    assert ((found["low"] < 0) & (found["high"] > 0)).mean() >= 0.85
    assert (found["high"] - found["low"]).max() < 0.3


def test_preference_shares_count_ties_as_neither():
    assert votes(["aab=", "a=b="])["share"].to_dict() == {"a": 3 / 8, "b": 2 / 8, "neither": 3 / 8}


def test_votes_that_are_alike_widen_the_interval():
    def width(grid):
        return np.ptp(votes(grid).loc["a", ["low", "high"]])

    scattered = width(["ab" * 5, "ba" * 5] * 5)
    assert width(["a" * 10, "b" * 10] * 5) > 2 * scattered  # each rater has a favourite
    assert width(["ab" * 5] * 10) > 2 * scattered  # each pair has a winner
    assert votes(["aaaa"] * 3).loc["a", "low"] == pytest.approx(3 / (3 + 1.96**2), abs=1e-3)


def test_each_effect_of_a_two_by_two_anova_is_a_paired_t_test():
    table = simulated(gain=0.5)
    cells = table.pivot_table("rating", "rater", "video")[["x/a", "x/b", "y/a", "y/b"]]
    found = anova(table).droplevel(0)
    for effect, signs in {
        "editor": [1, -1, 1, -1],
        "topic": [1, 1, -1, -1],
        "editor:topic": [1, -1, -1, 1],
    }.items():
        test = stats.ttest_1samp(cells @ signs, 0)
        assert found.loc[effect, ["F", "p", "p_corrected"]].tolist() == pytest.approx(
            [test.statistic**2, test.pvalue, test.pvalue]
        )


def test_the_correction_is_greenhouse_and_geissers():
    table = simulated("wxyz")
    covariance = table.pivot_table("rating", "rater", "topic").cov().to_numpy()
    centring = np.eye(4) - 1 / 4
    spectrum = np.linalg.eigvalsh(centring @ covariance @ centring)
    epsilon = spectrum.sum() ** 2 / (3 * (spectrum**2).sum())
    topic = anova(table).droplevel(0).loc["topic"]
    assert topic["p_corrected"] == pytest.approx(stats.f.sf(topic["F"], 3 * epsilon, 33 * epsilon))


def test_a_rater_who_did_not_finish_is_left_out_aloud():
    with pytest.warns(SkaldWarning, match="leaves out 1 of 12"):
        assert anova(simulated().iloc[1:])["raters"].tolist() == [11] * 3


def test_raters_who_saw_one_editor_a_topic_are_blocks():
    table = simulated("wxyz", gain=1, raters=30).query("side == 'left'")
    expected = anova_lm(ols("rating ~ C(rater) + editor * topic", table).fit(), typ=2)
    found = anova(table).droplevel(0)
    assert found["F"].tolist() == pytest.approx(expected.loc[found.index, "F"].tolist())
    assert found.loc["editor", "p"] < 0.001


@pytest.mark.parametrize("analyse", [agreement, preferences, anova])
def test_too_little_to_analyse_is_explained(analyse):
    with pytest.raises(OptionError, match="need"):
        analyse(pd.DataFrame({"rater": ["a"], "video": "v", "rating": 3}))
