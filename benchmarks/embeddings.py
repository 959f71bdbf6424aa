"""Stored embeddings beside those of open_clip in fp32, with its own preprocessing and all five frames of a shot.

The mixed library takes half of its clips from each, as one does that an earlier version began.
"""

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
    library = real_library("msrvtt-more")
    shots = library.shots.assign(row=range(len(library))).query("kind == 'picture'")
    shots = shots.groupby("path").sample(frac=1, random_state=0).groupby("path").head(2)
    ours = library.embeddings[shots["row"]]
    theirs = np.stack(
        [reference(*shot) for shot in zip(shots["path"], library.frame_times_s(shots.index), strict=True)]
    )
    cosines = (ours * theirs).sum(axis=1)
    catalogue = pd.read_csv(data_folder("msrvtt-more") / "catalogue.csv")
    queries = library.encoder.embed_texts(list(catalogue["description"]))
    names = shots["path"].str.rpartition("/")[2].to_numpy()
    is_new = np.isin(names, np.unique(names)[::2])
    libraries = {
        "skaldkit": ours,
        "open_clip in fp32": theirs,
        "mixed": np.where(is_new[:, None], ours, theirs),
    }
    best = {tool: (queries @ rows.T).argmax(axis=1) for tool, rows in libraries.items()}
    outcomes = {
        "a caption finds its clip": {
            tool: names[own] == catalogue["file"].to_numpy() for tool, own in best.items()
        },
        "the best match is in the newer half": {tool: is_new[own] for tool, own in best.items()},
    }
    rows = [
        (f"cosine of {len(shots)} shots", "mean, lowest", f"{cosines.mean():.4f}, {cosines.min():.4f}", "")
    ]
    for work, tools in outcomes.items():
        for tool, own in tools.items():
            paired = 1.0 * own - tools["open_clip in fp32"]
            rows.append((work, tool, with_interval(1.0 * own[:, None]), with_interval(paired[:, None])))
    return pd.DataFrame(rows, columns=["work", "tool", "result", "less open_clip"])


if __name__ == "__main__":
    print(run().to_string(index=False))
