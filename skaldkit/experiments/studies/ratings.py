"""Raters' files: reading them as people save them, merging them, and leaving out what cannot be trusted."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pandas as pd

from skaldkit.errors import FileError, OptionError, check_choice, check_range, warn
from skaldkit.experiments.studies.design import QUALITY_SCALE, rater_name, tidy
from skaldkit.footage.finding import Paths, as_paths
from skaldkit.tables import read_table

COLUMNS = ["rater", "video", "question", "rating", "golden", "pair", "topic", "editor", "side", "answered"]
COLUMNS += ["rendered_as"]  # the study's file that the rater watched, whose name is a digest of its content
SUFFIXES = {".csv", ".tsv", ".jsonl"}
GOLDEN_FLOOR = 4
OUTLIER_POINTS = 2.0
Row = dict[str, Any]
_KEY = ["rater", "pair", "video", "question"]
_ALIASES = {
    **dict.fromkeys(["participant", "participant_id", "rater_id"], "rater"),
    **dict.fromkeys(["video_id", "video_name"], "video"),
    "score": "rating",
}
_WORDS = {word.lower(): rating for rating, word in enumerate(QUALITY_SCALE, 1)}
_BLANK = {"", "na", "n/a", "#n/a", "nan", "null", "none", "-"}
_GOLDEN = {
    **dict.fromkeys([*_BLANK, "no", "n", "false", "0", "0.0"], ""),
    **dict.fromkeys(["good", "yes", "y", "true", "1", "1.0", "x"], "good"),
    **{kind: kind for kind in ["bad", "unchecked"]},
}


def read_ratings(paths: Paths) -> pd.DataFrame:
    """The answers in files, or folders of files, as one table. A row needs a rater, a video and a rating.

    An answer that is there twice counts once. Where it was changed, the one `answered` last counts.
    """
    files = [file for path in as_paths(paths) for file in (tables_in(path) if path.is_dir() else [path])]
    return merged(row for file in dict.fromkeys(files) for row in rows_in(file))


def merged(rows: Iterable[Row]) -> pd.DataFrame:
    """Rows from `rows_in` as one table, with each answer once."""
    table = pd.DataFrame(rows, columns=[*COLUMNS, "place"])
    versions = table[table["rendered_as"] != ""].drop_duplicates(["video", "rendered_as"])
    if pair := _clash(versions, ["video"]):
        raise FileError(
            f"{pair[0].video!r} is one video on {pair[0].place} and another on {pair[1].place}, so these are "
            "answers to different studies. Read them apart, or with Study(folder).answers()."
        )
    times = pd.to_datetime(table["answered"], format="ISO8601", utc=True, errors="coerce")
    answers = [table[column] for column in _KEY]
    superseded = times < times.groupby(answers).transform("max")
    table = table[~superseded].drop_duplicates([*_KEY, "rating"])
    if pair := _clash(table, _KEY):
        first, second = pair
        raise FileError(
            f"{first.rater} gave {first.video!r} a {first.rating:g} ({first.place}) and a {second.rating:g} "
            f"({second.place}), and nothing says which came later. Delete one, or tell the raters apart."
        )
    return table[COLUMNS].sort_values(_KEY, ignore_index=True)


def _clash(table: pd.DataFrame, key: list[str]) -> list[Any]:
    """Two rows with the same `key`, or none."""
    return list(table[table.duplicated(key, keep=False)].sort_values(key).head(2).itertuples())


def tables_in(folder: Path) -> list[Path]:
    """Without drafts, spreadsheets' lock files and JupyterLab's checkpoints."""
    return [
        file
        for file in sorted(folder.rglob("*"))
        if file.suffix.lower() in SUFFIXES
        and not any(part.startswith((".", "~")) for part in file.relative_to(folder).parts)
    ]


def rows_in(path: Path) -> list[Row]:
    """The answers in one file, each with its `place` there."""
    table = read_table(path, ["rater", "video", "rating"], aliases=_ALIASES)
    rows, blank = [], []
    for line, cells in table.reindex(columns=COLUMNS, fill_value="").map(tidy).to_dict("index").items():
        place, rating = f"line {line} of {path}", cells["rating"].lower()
        if _ALIASES.get(rating, rating) == "rating":  # the header again, where files were pasted together
            continue
        if rating in _BLANK:
            blank.append(str(line))
            continue
        if not cells["rater"].strip(". ") or not cells["video"]:
            raise FileError(f"The rating on {place} lacks a rater or a video. Fill in both on every row.")
        number = re.fullmatch(r"\+?(\d+(?:[.,]\d+)?(?:e[+-]?\d+)?)(?: ?/ ?5)?", rating)
        value = float(number[1].replace(",", ".") if number else _WORDS.get(rating, 0))
        if not 1 <= value <= 5:
            raise FileError(
                f"The rating on {place} is {cells['rating']!r}, but must be a number from 1 to 5."
            )
        if (golden := _GOLDEN.get(cells["golden"].lower())) is None:
            raise FileError(f"golden on {place} is {cells['golden']!r}, but must be empty, good or bad.")
        rater = rater_name(cells["rater"])
        rows.append(cells | {"rater": rater, "rating": value, "golden": golden, "place": place})
    if blank:
        lines = ", ".join(blank[:10]) + (" and more" if len(blank) > 10 else "")
        warn(f"{path} has no rating on line {lines}, which is left out.")
    return rows


@dataclass(frozen=True, eq=False)
class Cleaned:
    raters: pd.DataFrame  # a row a rater: videos, kept, reason
    ratings: pd.DataFrame  # the kept raters' answers without the golden ones, each marked as `outlier` or not

    @property
    def means(self) -> pd.DataFrame:
        """By video, a row for each question: the mean `rating` without outliers, `sd` and `raters`."""
        groups = by_rater(self.ratings[~self.ratings["outlier"]]).groupby(["video", "question"])
        return groups.agg(rating="mean", sd="std", raters="size").reset_index("question")

    def means_of(self, question: str | None = None) -> pd.Series:
        """Each video's mean rating on one question, which must be named where there are several."""
        means = self.means
        questions = sorted(set(means["question"]))
        if question is None and len(questions) <= 1:
            return means["rating"]
        check_choice("question", question, questions)
        return means.loc[means["question"] == question, "rating"]

    def __repr__(self) -> str:
        return (
            f"Kept {self.raters['kept'].sum():,} of {len(self.raters):,} raters, with {len(self.ratings):,} "
            f"ratings of {self.ratings['video'].nunique():,} videos. "
            f"Outliers: {self.ratings['outlier'].sum():,}."
        )


def by_rater(ratings: pd.DataFrame) -> pd.Series:
    """A rating for each video, question and rater. One who met a video in several pairs counts once."""
    return ratings.groupby(["video", "question", "rater"])["rating"].mean()


def clean_ratings(
    ratings: pd.DataFrame | Paths, *, min_videos: int = 1, outlier_points: float = OUTLIER_POINTS
) -> Cleaned:
    """Discard the raters who fail a golden check or rated under `min_videos`, and mark the outliers.

    A golden video must get at least 4, and the good video of a golden pair more than the bad one. An outlier
    is over `outlier_points` from its video's median, among at least three ratings.
    """
    check_range("outlier_points", outlier_points, 1, 4)
    table = complete(ratings) if isinstance(ratings, pd.DataFrame) else read_ratings(ratings)
    if table.empty:
        raise OptionError("There are no ratings yet. Collect some, or check the path.")
    checked = table["golden"].isin(["good", "bad"]).any()
    raters = pd.DataFrame(
        [
            (name, own["video"].nunique(), _fault(own, checked, min_videos))
            for name, own in table.groupby("rater")
        ],
        columns=["rater", "videos", "reason"],
    ).set_index("rater")
    raters.insert(1, "kept", raters["reason"] == "")
    kept = table[table["rater"].map(raters["kept"]) & (table["golden"] == "")].reset_index(drop=True)
    videos = kept.groupby(["video", "question"])["rating"]
    far = (kept["rating"] - videos.transform("median")).abs() > outlier_points
    return Cleaned(raters, kept.assign(outlier=far & (videos.transform("size") >= 3)))


def complete(ratings: pd.DataFrame) -> pd.DataFrame:
    """A table made in Python, checked and given the columns that it lacks."""
    if missing := [name for name in ["rater", "video", "rating"] if name not in ratings]:
        raise OptionError(f"The ratings have no column {', '.join(missing)}. Give a row to each answer.")
    table = ratings.reindex(columns=COLUMNS).astype(object).fillna("").reset_index(drop=True)
    table["rating"] = pd.to_numeric(table["rating"], errors="coerce")
    table["golden"] = table["golden"].map(lambda cell: _GOLDEN.get(str(cell).lower()))
    if not table["rating"].between(1, 5).all() or table["golden"].isna().any():
        raise OptionError("Every rating must be a number from 1 to 5, and golden empty, good or bad.")
    if table.duplicated(_KEY).any():
        raise OptionError("A rater answers the same question on the same video twice. Keep one answer.")
    return table


def _fault(own: pd.DataFrame, checked: bool, min_videos: int) -> str:
    good, bad = (own[own["golden"] == kind] for kind in ["good", "bad"])
    singles = good.loc[good["pair"] == "", "rating"]
    pairs = good.merge(bad[bad["pair"] != ""], on=["pair", "question"], suffixes=("", "_bad"))
    if singles.min() < GOLDEN_FLOOR:
        return f"gave a golden video {singles.min():g}"
    if (pairs["rating"] <= pairs["rating_bad"]).any():
        return "did not prefer the good video of a golden pair"
    if checked and singles.empty and pairs.empty:
        return "stopped before any golden check"
    return f"rated fewer than {min_videos} videos" if own["video"].nunique() < min_videos else ""
