"""Data in the form of VSPD: a folder of one-shot clips, and JSON Lines that put them together."""

import re

import pandas as pd

from skaldkit.cache import cache_folder
from skaldkit.errors import FileError
from skaldkit.experiments.data.captions import with_captions
from skaldkit.experiments.data.dataset import Dataset, split_by_video
from skaldkit.experiments.data.views import embedded_groups
from skaldkit.experiments.digests import digest
from skaldkit.files import PathLike, as_path, fingerprint
from skaldkit.footage.library import Library
from skaldkit.tables import read_table


def from_vspd(
    folder: PathLike,
    *,
    library: Library | None = None,
    views: int = 2,
    test_share: float = 0.1,
    seed: int = 0,
) -> Dataset:
    """`0.mp4`, `1.mp4`, ... and `.jsonl` files with lines of `{"caption": ..., "shots": [0, 1, ...]}`.

    Files with "test" in their name are the test split; without one, the videos are split at random. The clips
    are indexed into `library`, by default one in the cache. `views` is as for `Curation.dataset`.
    """
    folder = as_path(folder).resolve()
    files = sorted(path for path in folder.rglob("[!.]*") if path.suffix.lower() in {".jsonl", ".mp4"})
    clips = {path.stem: path for path in files if path.suffix.lower() == ".mp4"}
    rows, captions = [], {}
    for path in (path for path in files if path.suffix.lower() == ".jsonl"):
        split = "test" if "test" in re.split("[^a-z]+", path.stem.lower()) else "train"
        for line, entry in read_table(path, ["caption", "shots"]).iterrows():
            if not isinstance(entry.shots, list):
                raise FileError(f'Line {line} of {path} has no list of shots. Write "shots": [0, 1, 2].')
            video = f"{path.relative_to(folder).as_posix()}:{line}"
            captions[video] = str(entry.caption).strip()
            for place, clip in enumerate(map(str, entry.shots)):
                if clip not in clips:
                    raise FileError(f"Line {line} of {path} needs {clip}.mp4, which is not in {folder}.")
                rows.append((video, folder.name, split, place > 0, clip))
    if not rows:
        raise FileError(f"{folder} has no .jsonl file that lists shots. See datasets/vspd.md for the layout.")
    table = pd.DataFrame(rows, columns=["video", "series", "split", "follows", "shot_id"])
    if (table.split == "train").all():
        table["split"] = split_by_video(table.video, test_share, seed)

    if library is None:
        library = Library(cache_folder("datasets") / f"vspd-{digest(str(folder))}.library")
    codes, names = table.shot_id.factorize()
    if skipped := library.add([clips[name] for name in names]).skipped:
        path, reason = next(iter(skipped.items()))
        raise FileError(f"{len(skipped)} clips cannot be used, {path} among them: {reason}")
    by_source = library.shots.groupby("source").groups
    embeddings, extras = embedded_groups(
        library, [list(by_source[fingerprint(clips[n])]) for n in names], views
    )
    extras = {name: values[codes] for name, values in extras.items()}
    data = Dataset(folder.name, table, embeddings[codes], library.encoder_name, extras)
    return with_captions(data, videos=captions)
