"""`msrvtt`: web clips with real cuts, pictures and captions. Its card is datasets/msrvtt.md.

The registry fixes each clip's checksum, series and shots. A detector may find a doubtful cut on one
processor and not on another, so frozen tasks could not rest on what it finds.
"""

import re
from pathlib import Path

import numpy as np
import pandas as pd

from skaldkit.cache import cache_folder
from skaldkit.data import FOLDER
from skaldkit.errors import FileError, check_whole
from skaldkit.experiments.data.captions import with_captions
from skaldkit.experiments.data.dataset import Dataset
from skaldkit.experiments.data.downloads import checked_files, given_folders
from skaldkit.experiments.data.views import embedded_groups
from skaldkit.experiments.digests import digest
from skaldkit.files import fingerprint
from skaldkit.footage.features import Feature
from skaldkit.footage.library import Library
from skaldkit.tables import read_table

URL = (
    "https://raw.githubusercontent.com/TranPhu1999/HCMUS-NLPS-AIChallenge/"
    "7372303e81c6c6dcf15c482292a4be236cb48fcc/"
)
CLIPS_FOLDER, CAPTIONS_FILE = "test_1k_compress/", "MSRVTT_JSFUSION_test.csv"
# A row a clip: file, sha256, caption (a digest), series, and shots: the second at the middle of each, with
# a bar where a flash or a black frame was left out, so that no run crosses it.
REGISTRY = FOLDER / "msrvtt.csv"
TEST_SERIES = "unseen"  # the others are "fitting" and "validation"


def msrvtt(
    *, download: bool = False, feature: Feature | None = None, views: int = 0, clips: int | None = None
) -> Dataset:
    """400 clips of MSR-VTT, split by video. Each shot has the caption that a person wrote for its clip.

    The files are read from $SKALDKIT_DATA/msrvtt if that exists, else from the cache. `download=True` fetches
    the ones that the cache lacks (87 MB). The first call indexes them into `msrvtt_library()`.

    feature, views: as for `Curation.dataset`. The paper's recipe wants `views=2`.
    clips: only so many of them, for a quick look. The frozen tasks need all.
    """
    registry = read_table(REGISTRY, ["file", "sha256", "caption", "series", "shots"])
    if clips is not None:
        check_whole("clips", clips, 1, len(registry))
        registry = registry.head(clips)
    checksums = dict(zip(registry.file, registry.sha256, strict=True))
    paths = checked_files("msrvtt", checksums, URL + CLIPS_FOLDER, download)
    captions = _captions(dict(zip(registry.file, registry.caption, strict=True)), download)

    library = msrvtt_library()
    if skipped := library.add(paths).skipped:
        raise FileError(f"{len(skipped)} clips of msrvtt cannot be used: {next(iter(skipped.values()))}")
    shots, rows, groups = library.shots, [], []
    for clip, path in zip(registry.itertuples(), paths, strict=True):
        own = shots[shots.source == fingerprint(path)]
        for stretch in str(clip.shots).split("|"):
            for place, time_s in enumerate(map(float, stretch.split())):
                nearest = np.maximum(own.start_s - time_s, time_s - own.end_s).idxmin()
                groups.append(list(own.index[own["take"] == own["take"][nearest]]))
                split = "test" if clip.series == TEST_SERIES else "train"
                rows.append((clip.file, clip.series, split, place > 0, groups[-1][0]))
    table = pd.DataFrame(rows, columns=["video", "series", "split", "follows", "shot_id"])
    embeddings, extras = embedded_groups(library, groups, views, feature)
    data = Dataset("msrvtt", table, embeddings, feature.label if feature else library.encoder_name, extras)
    if feature:  # it knows no words
        return data
    by_shot = dict(zip(table.shot_id, table.video.map(captions), strict=True))
    return with_captions(data, shots=by_shot, videos=captions)


def msrvtt_library() -> Library:
    """The library in the cache that `msrvtt` fills. It has the pictures of `data.shots.shot_id`."""
    return Library(cache_folder("datasets") / "msrvtt.library")


def caption_digest(caption: str) -> str:
    """The same for any spelling of spaces and punctuation, since copies of the table differ in those."""
    return digest(re.findall("[a-z0-9]+", caption.lower()))[:8]


def _captions(digests: dict[str, str], download: bool) -> dict[str, str]:
    """From the source's own table, or from any catalogue that lies beside the user's clips."""
    tables = [path for folder in given_folders("msrvtt") for path in sorted(folder.glob("[!.]*.csv"))]
    tables = tables or checked_files("msrvtt", {CAPTIONS_FILE: None}, URL, download)
    aliases, found = {"video_id": "file", "sentence": "description"}, {}
    for path in tables:
        for row in read_table(path, ["file", "description"], aliases=aliases).itertuples():
            found[f"{Path(str(row.file)).stem}.mp4"] = str(row.description)
    if faulty := [file for file, known in digests.items() if caption_digest(found.get(file, "")) != known]:
        raise FileError(
            f"{len(faulty)} captions of msrvtt are missing from {tables[0]} or differ, that of {faulty[0]} "
            f"among them. Replace it with {URL}{CAPTIONS_FILE}."
        )
    return {file: found[file] for file in digests}
