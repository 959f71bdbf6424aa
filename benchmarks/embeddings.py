"""Stored embeddings beside those of open_clip's own preprocessing in fp32, on the same frames."""

import numpy as np
import pandas as pd

from benchmarks import plain
from benchmarks.libraries import data_folder, real_library
from benchmarks.measuring import with_interval
from skaldkit.media.video import Video


def reference(path, times_s):
    """PyAV's conversion to RGB, at the shape that a player shows."""
    with Video(path) as video:
        frames = [video.frame_at(time_s) for time_s in times_s]
    mean = plain.embed([frame.pixels.to_image().resize(frame.size) for frame in frames]).mean(axis=0)
    return mean / np.linalg.norm(mean)


def run():
    library = real_library("msrvtt", "films")
    shots = library.shots.assign(row=range(len(library))).query("kind == 'picture'")
    shots = shots.groupby("path").sample(frac=1, random_state=0).groupby("path").head(2)
    ours = library.embeddings[shots["row"]]
    theirs = np.stack(
        [reference(*shot) for shot in zip(shots["path"], library.frame_times_s(shots.index), strict=True)]
    )
    cosines = (ours * theirs).sum(axis=1)
    catalogue = pd.read_csv(data_folder("msrvtt") / "catalogue.csv")
    queries = library.encoder.embed_texts(list(catalogue["description"]))
    names = shots["path"].str.rpartition("/")[2].to_numpy()
    right = np.stack(
        [names[(queries @ rows.T).argmax(axis=1)] == catalogue["file"] for rows in (ours, theirs)], axis=1
    )
    groups = right[:, None].astype(float)
    rows = [
        (f"cosine of {len(shots)} shots", "mean", f"{cosines.mean():.4f}"),
        (f"cosine of {len(shots)} shots", "lowest", f"{cosines.min():.4f}"),
        ("a caption finds its clip", "skaldkit", with_interval(groups, lambda rows: rows[:, 0].mean())),
        (
            "a caption finds its clip",
            "open_clip in fp32",
            with_interval(groups, lambda rows: rows[:, 1].mean()),
        ),
        (
            "a caption finds its clip",
            "difference",
            with_interval(groups, lambda rows: np.subtract(*rows.mean(axis=0))),
        ),
    ]
    return pd.DataFrame(rows, columns=["work", "tool", "result"])


if __name__ == "__main__":
    print(run().to_string(index=False))
