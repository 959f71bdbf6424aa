"""Take an exported timeline through Kdenlive, and compare its frames with our render: python tools/check_kdenlive.py

It needs melt, which is Kdenlive's renderer, and otioconvert with otio-kdenlive-adapter, which is its importer.
"""

import subprocess
import sys
import tempfile
from pathlib import Path

import av
import numpy as np

import skaldkit as sk

# Files at the timeline's rate and at another, of three sizes, with and without sound.
CUTS = [("rabbit", 1, 3), ("towers", 2.2, 3.4), ("street", 4, 5), ("launch", 4, 5.5), ("rabbit", 0, 1)]


def frames(path: Path) -> np.ndarray:
    with av.open(path) as video:
        return np.array(
            [frame.to_ndarray(width=96, height=54, format="gray") for frame in video.decode(video=0)], float
        )


if __name__ == "__main__":
    folder = Path(sys.argv[1] if sys.argv[1:] else tempfile.mkdtemp())
    edit = sk.Edit.from_cuts((sk.sample.footage / f"{name}.mp4", *times_s) for name, *times_s in CUTS)
    ours = frames(edit.render(folder / "ours.mp4", progress=False))
    project, video = folder / "film.kdenlive", folder / "theirs.mp4"
    subprocess.run(["otioconvert", "-i", edit.export(folder / "film.otio"), "-o", project], check=True)
    ends = f"out={len(ours) - 1}"  # the project's black background has no end
    subprocess.run(
        ["melt", "-silent", project, ends, "-consumer", f"avformat:{video}", "preset=ultrafast"], check=True
    )
    theirs = frames(video)
    errors = np.abs(theirs[:, None] - ours).mean(axis=(2, 3))
    offsets = errors.argmin(axis=1) - np.arange(len(theirs))
    print(f"{len(theirs)} frames beside our {len(ours)}. How far each is from our most alike:\n{offsets}")
    print(
        f"Its grey levels differ from ours by at most {errors.diagonal().max():.1f} of 255, on average over a frame."
    )
