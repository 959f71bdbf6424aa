"""From a Library to a data set, through the paper's filters."""

import os
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from skaldkit.errors import LibraryError, check_choice, check_range
from skaldkit.experiments.data.dataset import Dataset, split_by_video
from skaldkit.experiments.data.views import embedded_groups
from skaldkit.footage.features import Feature
from skaldkit.footage.library import Library

FILTERS = ["single take", "talking head", "short", "static", "text", "low variance"]  # in the order applied
TALKING = [
    "a person talking to the camera",
    "a news anchor at a desk",
    "a close-up of a person being interviewed",
    "a vlogger speaking into a webcam",
]
NOT_TALKING = [
    *(f"a photo of {thing}" for thing in ["a landscape", "an animal", "an object", "a vehicle", "food"]),
    *(f"a photo of {thing}" for thing in ["a street", "a crowd", "people doing something", "hands at work"]),
    *(f"a scene from {kind}" for kind in ["a film", "a cartoon", "a video game", "a concert", "a match"]),
    "a slide with text",
]


@dataclass(frozen=True, eq=False, repr=False)
class Curation:
    """`shots` is `library.shots` with what each filter measured, and `dropped_by`: the first that objected."""

    library: Library
    shots: pd.DataFrame

    @property
    def takes(self) -> pd.DataFrame:
        """A row for each take, which is what the filters judge: that of its first part."""
        return self.shots.drop_duplicates("take")

    @property
    def report(self) -> pd.DataFrame:
        """For each filter, the takes that it dropped, the videos that those were in, and the takes left."""
        takes = self.takes
        counts = takes.groupby("dropped_by").agg(dropped=("take", "size"), videos=("source", "nunique"))
        counts = counts.reindex(FILTERS, fill_value=0).rename_axis("filter")
        return counts.assign(left=len(takes) - counts.dropped.cumsum())

    def examples(self, name: str, count: int = 6) -> pd.DataFrame:
        """Some takes that a filter dropped, or some of those "kept". A notebook shows them as pictures."""
        check_choice("The filter", name, [*FILTERS, "kept"])
        takes = self.takes[self.takes.dropped_by == ("" if name == "kept" else name)]
        return self.library.pictured(takes.sample(min(count, len(takes)), random_state=0))

    def dataset(
        self, *, feature: Feature | None = None, views: int = 2, test_share: float = 0.1, seed: int = 0
    ) -> Dataset:
        """The kept takes, split by video. The parts of a long take become one shot again.

        `feature` takes the place of the library's embeddings, as unit rows.
        `views` is the number of pixel augmentations of each shot, for the paper's positives. They take
        about as long as indexing did and are kept in the library; pass 0 if you will not train the LCA.
        """
        takes = self.takes
        kept = (takes.dropped_by == "").to_numpy()
        if not kept.any():
            raise LibraryError(
                f"The filters leave no shot of {self.library.path.name}. Loosen them:\n{self.report}"
            )
        follows = (takes.source == takes.source.shift()).to_numpy() & np.roll(kept, 1)
        root = os.path.commonpath([Path(path).parent for path in takes.path.unique()])
        videos = pd.Series([Path(path).relative_to(root).as_posix() for path in takes.path[kept]])
        name = self.library.path.stem
        table = {
            "video": videos,
            "series": [Path(video).parent.name or name for video in videos],
            "split": split_by_video(videos, test_share, seed),
            "follows": follows[kept],
            "shot_id": takes.index[kept],
        }
        parts = self.shots[self.shots.dropped_by == ""]
        groups = [list(group.index) for _, group in parts.groupby("take", sort=False)]
        embeddings, extras = embedded_groups(self.library, groups, views, feature)
        return Dataset(
            name,
            pd.DataFrame(table),
            embeddings,
            feature.label if feature else self.library.encoder_name,
            extras,
        )

    def __repr__(self) -> str:
        return repr(self.report)

    def _repr_html_(self) -> str:
        return self.report.to_html()


def curate(
    library: Library,
    *,
    fewest_takes: int = 2,
    most_talking: float = 0.5,
    shortest_s: float = 2.0,
    least_motion: float = 0.003,
    most_text: float = 0.5,
    low_variance_share: float = 0.25,
) -> Curation:
    """Apply the paper's filters to a library, which is not changed.

    Videos go if they have under `fewest_takes`, or if over `most_talking` of their time shows someone speaking
    to the camera, by CLIP's zero-shot guess. Takes go if they last under `shortest_s`, have less `motion` than
    `least_motion`, or more `text_share` than `most_text`. Of the videos left, the `low_variance_share` whose
    shots vary least go last.
    """
    shares = {"most_talking": most_talking, "least_motion": least_motion, "most_text": most_text}
    for name, value in (shares | {"low_variance_share": low_variance_share}).items():
        check_range(name, value, 0, 1)
    check_range("shortest_s", shortest_s, 0, 86_400)
    contents = library.stocked()
    shots, embeddings = contents.shots.copy(), contents.all_embeddings
    lengths_s = shots.end_s - shots.start_s

    def over(level: str, values: Any) -> pd.Series:
        """The mean over the time of each take or source."""
        return (lengths_s * values).groupby(shots[level]).transform("sum") / total_s[level]

    total_s = {level: lengths_s.groupby(shots[level]).transform("sum") for level in ["take", "source"]}
    best = (embeddings @ library.encoder.embed_texts(TALKING + NOT_TALKING).T).argmax(axis=1)
    shots["take_s"], shots["talking"] = total_s["take"], over("source", best < len(TALKING))
    shots["take_motion"], shots["take_text"] = over("take", shots.motion), over("take", shots.text_share)
    objections = [
        shots.groupby("source")["take"].transform("nunique") < fewest_takes,
        shots.talking > most_talking + 1e-9,
        shots.take_s < shortest_s,
        shots.take_motion < least_motion,
        shots.take_text > most_text,
    ]
    shots["dropped_by"] = np.select(objections, FILTERS[:-1], "")
    left = (shots.dropped_by == "").to_numpy()
    means = pd.DataFrame(embeddings[left]).groupby(shots.source[left].to_numpy()).mean()
    variances = 1 - (means**2).sum(axis=1)  # the total variance of unit rows
    shots["variance"] = shots.source.map(variances)
    dullest = variances.nsmallest(int(low_variance_share * len(variances))).index
    shots.loc[left & shots.source.isin(dullest), "dropped_by"] = FILTERS[-1]
    return Curation(library, shots.sort_values(["path", "source", "start_s"]))


NO_FILTERS: dict[str, Any] = {
    "fewest_takes": 1,
    "most_talking": 1,
    "shortest_s": 0,
    "least_motion": 0,
    "most_text": 1,
    "low_variance_share": 0,
}


def from_library(
    library: Library,
    *,
    feature: Feature | None = None,
    filters: bool = True,
    views: int = 2,
    test_share: float = 0.1,
    seed: int = 0,
    **limits: Any,
) -> Dataset:
    """`curate(library, **limits).dataset(...)`. With `filters=False`, only the `limits` given apply."""
    curation = curate(library, **(limits if filters else NO_FILTERS | limits))
    return curation.dataset(feature=feature, views=views, test_share=test_share, seed=seed)
