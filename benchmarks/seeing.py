"""What the models see in msrvtt-more, on which nothing was tuned: the clip of a caption, and text in a frame."""

from os.path import basename

import numpy as np
import pandas as pd

import skaldkit as sk
from benchmarks.libraries import data_folder, real_library
from benchmarks.measuring import with_interval
from skaldkit.data import CLIP
from skaldkit.footage import titles
from skaldkit.footage.calibration import calibration_of
from skaldkit.footage.encoder import load_encoder
from tools.train_titles import labelled_frames


def found(library, captions):
    """For each caption: is the best shot of a search from its clip, and is the first of an edit?"""
    scripts = np.array_split(captions.to_numpy(), len(captions) // 5)
    firsts = {
        "search": [library.search(text, 1) for text in captions],
        "assemble": [
            sk.assemble(library, list(texts)).clips.drop_duplicates("sentence") for texts in scripts
        ],
    }
    return {tool: captions.index == list(map(basename, pd.concat(own).path)) for tool, own in firsts.items()}


def second_model():
    folder, library, results = data_folder("msrvtt-more"), real_library("msrvtt-more"), []
    captions = pd.read_csv(folder / "catalogue.csv", index_col="file").description.sample(
        frac=1, random_state=0
    )
    for model in ("none", "siglip2"):
        library.add(folder, search_model=model)
        results.append(found(library, captions))
    for tool in results[0]:
        clip, both = (result[tool].astype(float) for result in results)
        for name, values in {"CLIP": clip, "with siglip2": both, "difference": both - clip}.items():
            yield f"{tool} finds the clip of {len(captions)} captions", name, with_interval(values[:, None])


def lettering():
    pictures, table = labelled_frames("test")
    embeddings, probe = load_encoder().embed_images(pictures), calibration_of(CLIP).title_probe
    table = table.assign(
        card=titles.title_chance(embeddings, pictures, probe) >= 0.5,
        text=titles.chances(embeddings, probe)[:, titles.TEXT] >= 0.5,
    )
    for label, own in table.groupby("label"):
        for taken in ("card", "text"):
            clips = [group for _, group in own.groupby("file")[taken]]
            yield f"{len(own)} frames labelled {label}", f"taken for {taken}", with_interval(clips)


def run():
    return pd.DataFrame([*second_model(), *lettering()], columns=["work", "tool", "share"])


if __name__ == "__main__":
    print(run().to_string(index=False))
