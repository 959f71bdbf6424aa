"""Steps 1 to 4 and 6: from a script to the clips worth considering, and their scores for each sentence."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass

import numpy as np
from tqdm.auto import tqdm

from skaldkit.cmve.catalogue import descriptions
from skaldkit.cmve.formulas import Roles, role_counts
from skaldkit.cmve.metadata import Clips, Vision, examine, people_by_face
from skaldkit.cmve.names import Names
from skaldkit.cmve.relevance import Relevance, rank_videos
from skaldkit.cmve.style import Style
from skaldkit.errors import warn
from skaldkit.footage.library import Library
from skaldkit.script import Line

VIDEOS_PER_SCRIPT = 10
VIDEOS_PER_SENTENCE = 2
VIDEOS_PER_PERSON = 5
MOST_VIDEOS_SEARCHED = 200  # for the face of somebody whom no description mentions


@dataclass(frozen=True)
class Shortlist:
    """The clips of the videos that a script selects."""

    clips: Clips
    roles: list[Roles]  # for each sentence
    described: np.ndarray  # [sentences, clips]: how well each clip's video suits each sentence

    def named(self, sentence: int) -> set[str]:
        return set().union(*self.roles[sentence][:3])

    def shows_named(self, sentence: int) -> np.ndarray:
        """Which clips show somebody whom this sentence names."""
        return role_counts(self.roles[sentence][:3], self.clips.people).sum(axis=1) > 0

    def doubtful(self, sentence: int) -> np.ndarray:
        """Which of those rest on a face that only just matched."""
        named = self.named(sentence)
        sure = [any(people.get(name) for name in named) for people in self.clips.people]
        return self.shows_named(sentence) & ~np.array(sure)

    def entity(self, sentence: int, style: Style) -> np.ndarray:
        return role_counts(self.roles[sentence], self.clips.people) @ style.e_w

    def scores(self, sentence: int, reference: int, style: Style) -> np.ndarray:
        """[clips, 4] against a reference clip, given as its row of the library."""
        return self.clips.scores(
            int(np.searchsorted(self.clips.rows, reference)), self.entity(sentence, style)
        )


def shortlist(
    library: Library,
    rows: np.ndarray,
    lines: Sequence[Line],
    queries: np.ndarray,
    vision: Vision,
    *,
    max_videos: int | None = None,
    wanted_shots: int = 1,
    wanted_s: float = 0.0,
    pinned: Collection[int] = (),
) -> Shortlist:
    """Select videos from among some `rows` of a library, and examine their shots.

    With `max_videos` they are the paper's best n. Without, each sentence also brings its own best, and
    more are taken until there are `wanted_shots` and `wanted_s` of footage.
    """
    contents, catalogue = library.contents, descriptions(library)
    rows = np.union1d(rows, np.array(list(pinned), int))
    names = vision.names(catalogue["people"])
    roles = names.roles(
        [line.text if line.query == line.text else f"{line.query}. {line.text}" for line in lines]
    )
    named: set[str] = set().union(*(people for own in roles for people in own))
    relevance = rank_videos(library, catalogue, rows, [line.query for line in lines], queries)
    order, video_of = relevance.order, np.searchsorted(relevance.videos, contents.source_of[rows])

    cast = [set(map(names.one, people)) for people in catalogue["people"].iloc[relevance.videos]]
    kept = [
        at for name in sorted(named) for at in [at for at in order if name in cast[at]][:VIDEOS_PER_PERSON]
    ]
    unseen = named.difference(*cast)
    kept += _search_for_faces(library, rows, video_of, order, unseen, vision, names)
    if max_videos is None:
        kept += _best(relevance, VIDEOS_PER_SCRIPT)
        kept += np.argsort(-relevance.to_sentences, kind="stable")[:, :VIDEOS_PER_SENTENCE].ravel().tolist()
        lengths_s = (contents.columns["end_s"] - contents.columns["start_s"])[rows]
        shots, seconds = (np.bincount(video_of, weights) for weights in (None, lengths_s))
        ranked, least = list(dict.fromkeys([*kept, *order])), len(set(kept))
        enough = (shots[ranked].cumsum() >= wanted_shots) & (seconds[ranked].cumsum() >= wanted_s)
        kept = ranked[: max(least, int((~enough).sum()) + 1)]
    else:
        kept = list(dict.fromkeys([*kept, *(_best(relevance, max_videos) or order)]))[:max_videos]

    chosen = np.isin(video_of, kept) | np.isin(rows, list(pinned))
    clips = examine(library, rows[chosen], vision, names, catalogue["people"].to_dict(), by_face=bool(named))
    if absent := named.difference(*clips.people):
        warn(f"No clip shows {' or '.join(sorted(absent))}.")
    return Shortlist(clips, roles, relevance.to_sentences[:, video_of[chosen]])


def _best(relevance: Relevance, count: int) -> list[int]:
    return relevance.order[: min(count, int(relevance.passes.sum()))].tolist()


def _search_for_faces(
    library: Library,
    rows: np.ndarray,
    video_of: np.ndarray,
    order: np.ndarray,
    people: set[str],
    vision: Vision,
    names: Names,
) -> list[int]:
    """Videos of people who can only be found by looking, from the best down to one that is surely theirs."""
    if vision.gallery is None or not (people := people & set(map(names.one, vision.gallery.names))):
        return []
    found = []
    videos = order[:MOST_VIDEOS_SEARCHED]
    with tqdm(videos, "Looking for faces", unit="video", disable=not vision.progress, delay=1) as bar:
        for video in bar:
            shots = people_by_face(library, rows[video_of == video], vision.gallery, names)
            if any(people & seen.keys() for seen in shots):
                found.append(int(video))
            if not (people := {name for name in people if not any(seen.get(name) for seen in shots)}):
                break
    return found
