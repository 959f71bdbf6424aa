"""Libraries to measure on: real ones that are kept between runs, and simulated ones of any size."""

import os
from pathlib import Path

import numpy as np

import skaldkit as sk
from skaldkit.cache import cache_folder
from skaldkit.footage.record import SHOT, Record
from skaldkit.footage.store import Store
from skaldkit.media.source import stamp_of

SHOTS_PER_VIDEO = 50


def data_folder(name: str) -> Path:
    """msrvtt, films or cuts, under the folder in SKALDKIT_DATA."""
    folder = Path(os.environ.get("SKALDKIT_DATA", "."), name)
    if not folder.is_dir():
        raise SystemExit(f"There is no folder {folder}. Set SKALDKIT_DATA, as docs/speed.md describes.")
    return folder


def real_library(*names: str) -> sk.Library:
    library = sk.Library(cache_folder("benchmarks") / f"{'-'.join(names)}.library")
    library.add([data_folder(name) for name in names])
    return library


def simulated_library(folder: Path, shots: int) -> sk.Library:
    """Noisy copies of the sample's embeddings, 50 to a source. Every source is a link to one sample video."""
    library = sk.Library(folder)
    if len(library) >= shots:
        return library
    sample, store = sk.sample_library(progress=False), Store(library.path, None, create=False)
    real = sample.shots.query("kind == 'picture'")
    centres, thumbnails = sample.frame_embeddings(real.index).mean(axis=1), sample.thumbnails(real.index)
    meadow = sample.source(real[real["path"].str.endswith("meadow.mp4")].index[0])
    bounds = np.zeros(SHOTS_PER_VIDEO, SHOT)
    bounds["start_s"] = np.linspace(0, 25, SHOTS_PER_VIDEO)
    bounds["end_s"], bounds["take"] = bounds["start_s"] + 4, np.arange(SHOTS_PER_VIDEO)
    times_s = bounds["start_s"][:, None] + np.linspace(0.4, 3.6, 5)
    links = library.path.with_suffix(".footage")
    links.mkdir(exist_ok=True)
    for video in range(len(library) // SHOTS_PER_VIDEO, -(-shots // SHOTS_PER_VIDEO)):
        rng = np.random.default_rng(video)
        picks = rng.integers(len(real), size=SHOTS_PER_VIDEO)
        rows = centres[picks] + 0.025 * rng.standard_normal((SHOTS_PER_VIDEO, centres.shape[1]), np.float32)
        frames = np.repeat((rows / np.linalg.norm(rows, axis=1, keepdims=True))[:, None], 5, axis=1)
        path = links / f"{video:06d}.mp4"
        path.unlink(missing_ok=True)
        path.symlink_to(meadow.path)
        record = Record(
            meadow.info, bounds, times_s, frames.astype(np.float16), [thumbnails[at] for at in picks]
        )
        store.put(path, rng.bytes(16).hex(), stamp_of(path), record)
    return library
