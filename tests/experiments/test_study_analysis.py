import numpy as np
import pandas as pd
import pytest
from scipy import stats
from statsmodels.formula.api import ols
from statsmodels.stats.anova import AnovaRM, anova_lm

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


def rated(*raters):
    """A word a topic, of a digit for editor a and one for b, or a dot where the rater saw none."""
    rows = [
        (rater, f"{topic}{editor}", str(topic), editor, int(digit))
        for rater, own in enumerate(raters)
        for topic, digits in enumerate(own.split())
        for editor, digit in zip("ab", digits, strict=True)
        if digit != "."
    ]
    return pd.DataFrame(rows, columns=["rater", "video", "topic", "editor", "rating"])


def test_the_repeated_measures_anova_agrees_with_statsmodels():
    cells = pd.MultiIndex.from_product([range(6), range(3), range(4)], names=["rater", "editor", "topic"])
    table = cells.to_frame(index=False).assign(rating=np.random.default_rng(0).integers(1, 6, len(cells)))
    expected = AnovaRM(table, "rating", "rater", ["editor", "topic"]).fit().anova_table
    found = anova(table.assign(video=4 * table["editor"] + table["topic"]))
    assert found[["F", "df", "df_error", "p"]].to_numpy() == pytest.approx(expected.to_numpy())


def test_a_unanimous_effect_is_infinite_and_the_others_keep_their_values():
    with pytest.warns(SkaldWarning, match="do not differ at all on editor,"):
        found = anova(rated("52 42", "42 41", "53 52")).droplevel(0)
    assert found.loc["editor", ["F", "p", "p_corrected"]].tolist() == [np.inf, 0, 0]
    assert found.loc["editor:topic", "F"] == pytest.approx(0.25)


@pytest.mark.parametrize(
    "raters", [["42 42", "53 53", "31 31"], ["4. .2 42", ".3 5. 53", "3. .1 31", ".2 4. 42"]]
)
def test_no_effect_and_no_spread_is_undefined_in_either_design(raters):
    with pytest.warns(SkaldWarning, match="editor, topic, editor:topic"):
        found = anova(rated(*raters))
    np.testing.assert_equal(found[["F", "p"]].to_numpy(), [[np.inf, 0], [np.nan] * 2, [np.nan] * 2])


def three_editors():
    """20 raters, who see every pair. a always wins, and b ties with c."""
    rows = [
        {"rater": rater, "pair": pair, "video": editor, "editor": editor, "rating": 3 + (editor == "a")}
        for rater in range(20)
        for pair in ["ab", "bc"]
        for editor in pair
    ]
    return pd.DataFrame(rows)


def test_an_editors_share_is_of_the_pairs_that_it_was_in():
    found = preferences(three_editors()).droplevel(0)
    assert found[["share", "votes", "pairs"]].T.to_dict("list") == {
        "a": [1, 20, 20],
        "b": [0, 0, 40],
        "c": [0, 0, 20],
        "neither": [0.5, 20, 40],
    }
    assert found.loc["a", "low"] == pytest.approx(20 / (20 + 1.96**2), abs=1e-3)


def test_what_is_no_contest_of_two_editors_is_not_counted_as_one():
    table = three_editors()
    assert preferences(table.replace({"editor": {"c": "b"}}))["pairs"].tolist() == [20] * 3
    with pytest.raises(OptionError, match="stands for a tie"):
        preferences(table.replace("c", "neither"))
    with pytest.raises(OptionError, match="more than two videos"):
        preferences(table.drop_duplicates(["rater", "video"]).assign(pair="all"))


def test_a_rater_who_met_a_video_twice_does_not_agree_with_themselves():
    table = simulated()
    twice = pd.concat([table, table.assign(pair=table["pair"] + " again")])
    pd.testing.assert_frame_equal(agreement(twice), agreement(table))
