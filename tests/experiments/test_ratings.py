import pandas as pd
import pytest

from skaldkit.cli import main
from skaldkit.errors import FileError, OptionError, SkaldWarning
from skaldkit.experiments import Design, clean_ratings, read_ratings, simulated_answers
from skaldkit.tables import write_csv
from skaldkit.widgets import plots

CLEAN = "rater,video,rating,golden\nada,café,4,\nada,gold,5,good\nbo,café,2,\n"


def read(tmp_path, content):
    (tmp_path / "ratings.csv").write_bytes(content if isinstance(content, bytes) else content.encode())
    return read_ratings(tmp_path / "ratings.csv")


def answers(*rows, columns=("rater", "video", "rating", "golden", "pair")):
    return pd.DataFrame([dict(zip(columns, row, strict=False)) for row in rows])


@pytest.mark.parametrize(
    "content",
    [
        CLEAN.replace("\n", "\r\n").encode("utf-8-sig"),
        CLEAN.replace(",", "\t").encode("utf-16"),
        CLEAN.encode("cp1252"),
        "My study\n\nParticipant;Video;Score;Golden\n"
        "Ada;café;4,0;no\n;;;\nADA ;gold;Excellent;TRUE\nbo;café;2/5;\n",
        CLEAN + "bo,cafe\u0301,2,\n",
        CLEAN + CLEAN,
        CLEAN.replace("ada,café,4", "Ａda.,café,4E+00"),
    ],
)
def test_files_as_people_save_them(tmp_path, content):
    found = read(tmp_path, content)[["rater", "video", "rating", "golden"]].values.tolist()
    assert found == [["ada", "café", 4, ""], ["ada", "gold", 5, "good"], ["bo", "café", 2, ""]]


@pytest.mark.parametrize(
    ("row", "message"),
    [
        ("bo,x,7,", "line 5 .* is '7'"),
        ("bo,x,3 or 4,", "from 1 to 5"),
        (",x,3,", "lacks a rater"),
        ("bo,x,3,maybe", "golden on line 5"),
        ("bo,café,3,", r"bo gave 'café' a 2 \(line 4.* a 3 \(line 5"),
    ],
)
def test_what_is_ambiguous_is_refused_with_its_line(tmp_path, row, message):
    with pytest.raises(FileError, match=message):
        read(tmp_path, CLEAN + row)


def test_an_unanswered_row_is_left_out_aloud(tmp_path):
    with pytest.warns(SkaldWarning, match="no rating on line 5"):
        assert len(read(tmp_path, CLEAN + "bo,gold,,good")) == 3


def test_a_folder_is_read_without_its_checkpoints(tmp_path):
    (tmp_path / ".ipynb_checkpoints").mkdir()
    (tmp_path / ".ipynb_checkpoints/old.csv").write_text("rater,video,rating\ngone,a,1")
    (tmp_path / "NEW.CSV").write_text("rater,video,rating\nada,a,3")
    assert read_ratings(tmp_path)["rater"].tolist() == ["ada"]


def test_golden_checks():
    table = answers(
        *[(rater, "v", 3) for rater in ["four", "three", "left", "pair", "tied", "half"]],
        ("four", "g", 4, "good"),
        ("four", "g2", 1, "unchecked"),
        ("three", "g", 3, "good"),
        *[("pair", "g", 3, "good", "p"), ("pair", "b", 2, "bad", "p")],
        *[("tied", "g", 5, "good", "p"), ("tied", "b", 5, "bad", "p")],
        ("half", "g", 5, "good", "p"),
    )
    cleaned = clean_ratings(table)
    assert cleaned.ratings[["rater", "video"]].values.tolist() == [["four", "v"], ["pair", "v"]]
    assert cleaned.raters.loc["three", "reason"] == "gave a golden video 3"
    assert cleaned.raters.loc["left", "reason"] == "stopped before any golden check"
    assert not clean_ratings(table, min_videos=4).raters["kept"].any()


def test_outliers_leave_the_mean_but_disagreement_does_not():
    given = {"outlier": [5, 4, 4, 1], "split": [1, 1, 5, 5], "two": [1, 5]}
    rows = [(rater, video, rating) for video in given for rater, rating in enumerate(given[video])]
    means = clean_ratings(answers(*rows)).means
    assert means["rating"].tolist() == pytest.approx([13 / 3, 3, 3])
    assert means["raters"].tolist() == [3, 4, 2]


@pytest.mark.parametrize(
    "table", [answers(("a", "v", 0)), answers(("a", "v")), answers(*[("a", "v", 2)] * 2)]
)
def test_a_bad_table_is_refused(table):
    with pytest.raises(OptionError):
        clean_ratings(table)


def test_the_command_merges_cleans_and_analyses(tmp_path, capsys):
    design = Design.side_by_side({topic: ["a", "b"] for topic in ["=x", "y"]}, golden=1)
    quality = {"=x/a": 5, "=x/b": 1, "y/a": 4, "y/b": 2}
    table = simulated_answers(design, quality, raters=8, noise=0.4)
    table.loc[table["rater"].str.endswith("07"), "rating"] = 3
    for rater, own in table.groupby("rater"):
        write_csv(own, tmp_path / "answers" / f"{rater}.csv")
    folder, means, merged = (str(tmp_path / name) for name in ["answers", "means.csv", "all.csv"])

    assert main(["ratings", folder, "-o", means, "--merged", merged]) == 0
    printed = capsys.readouterr().out
    assert "discarded simulated careful 07: did not prefer" in printed
    assert "editor:topic" in printed
    assert len(read_ratings(merged)) == len(table)
    kept = table[(table["video"] == "=x/a") & ~table["rater"].str.endswith("07")]
    assert pd.read_csv(means, index_col="video").loc["'=x/a", "rating"] == pytest.approx(
        kept["rating"].mean()
    )

    assert main(["ratings", folder, "-o", f"{folder}/means.csv"]) == 1
    assert "among the raters' files" in capsys.readouterr().err


def test_means_are_of_one_question_and_of_each_rater_once():
    rows = [("ada", "v", 5, "q", "1"), ("ada", "v", 3, "q", "2"), ("bo", "v", 2, "q", "1")]
    columns = ("rater", "video", "rating", "question", "pair")
    assert clean_ratings(answers(*rows, columns=columns)).means_of().to_dict() == {"v": 3}
    cleaned = clean_ratings(answers(*rows, ("bo", "v", 1, "other", "1"), columns=columns))
    assert cleaned.means["raters"].tolist() == [1, 2]
    assert cleaned.means_of("other").to_dict() == {"v": 1}
    with pytest.raises(OptionError, match="one of 'other', 'q'"):
        cleaned.means_of()


def test_the_grid_of_raters_keeps_questions_apart():
    table = answers(
        ("ada", "v", 5, "a"), ("ada", "v", 1, "b"), columns=("rater", "video", "rating", "question")
    )
    panels = plots.rater_grid(table, clean_ratings(table)).axes[:2]
    assert {each.get_title(): each.images[0].get_array().item() for each in panels} == {"a": 5, "b": 1}
