"""Each feature through Python, the shell and a widget, beside its plain peer, at one size and at ten times it.

Only the shell's times include starting Python and loading the models. python -m benchmarks.features [WORK]
"""

import subprocess
import sys
import tempfile
import warnings
from contextlib import chdir
from itertools import cycle, islice
from pathlib import Path

import numpy as np
import pandas as pd
from PIL import Image

import skaldkit as sk
from benchmarks import plain
from benchmarks.libraries import data_folder, simulated_library
from benchmarks.measuring import isolated, seconds
from skaldkit.cache import cache_folder
from skaldkit.footage.matching import encoder_feature
from skaldkit.media.video import Video
from skaldkit.widgets import ShotBrowser, StoryboardEditor

FOLDER = cache_folder("benchmarks")
SENTENCES = list(pd.read_csv(Path(__file__).parents[1] / "datasets/stories/recaps.csv")["sentence"].dropna())


def shell(*arguments):
    command = [sys.executable, "-m", "skaldkit", *map(str, arguments)]
    return lambda: subprocess.run(command, check=True, capture_output=True)


def checked(panel):
    """A callback that failed would look quick."""
    if panel.error:
        raise panel.error
    return panel


def library_of(footage, **options):
    library = sk.Library("test.library")
    library.add(footage, progress=False, **options)
    return library


def film():
    return data_folder("films") / "big_buck_bunny_720p.mp4"


def photos(count):
    """Simulated: frames of the film, scaled up to 12 megapixels, with grain."""
    folder, grain = (
        FOLDER / f"photos-{count}",
        np.random.default_rng(0).integers(0, 12, (3000, 4000, 1), np.uint8),
    )
    if len(list(folder.glob("*.jpg"))) < count:
        folder.mkdir(exist_ok=True)
        with Video(film()) as video:
            for at, time_s in enumerate(np.linspace(12, 148, count)):
                picture = np.asarray(video.frame_at(time_s).pixels.to_image().resize((4000, 3000)))
                Image.fromarray(picture.clip(max=243) + grain).save(folder / f"{at:03d}.jpg", quality=90)
    return sorted(folder.glob("*.jpg"))


def rendering(edit, peer, **options):
    edit.save("edit.otio")

    def in_the_editor():
        editor = StoryboardEditor(sk.Library("test.library"), edit, output="out.mp4")
        for name, value in options.items():
            editor.exporter.choices[name].value = value
        editor.exporter.export.click()
        checked(editor)

    flags = [own for name, value in options.items() for own in (f"--{name}", value)]
    return {
        "Python": lambda: edit.render("out.mp4", **options, progress=False),
        "shell": shell("render", "edit.otio", "-o", "out.mp4", *flags),
        "widget": in_the_editor,
        "plain": peer,
    }


def second_model(clips):
    library = library_of(paths := sorted(data_folder("msrvtt-more").glob("*.mp4"))[:clips])
    shots = library.shots
    return {
        "Python": lambda: library.add(paths, search_model="siglip2", progress=False),
        "shell": shell("index", *paths, "--library", library.path, "--search-model", "siglip2"),
        "plain": lambda: plain.middles(shots, plain.SIGLIP),
    }


def two_models(shots):
    """A library whose embeddings are simulated. They are also saved for the peer."""
    library = simulated_library(FOLDER / f"second-{shots}.library", shots)
    edition = encoder_feature("siglip2", 1).edition
    rows = np.random.default_rng(0).standard_normal((shots, 768), np.float32) / 768**0.5
    if library.search_model is None:
        library.put_features(
            "siglip2", edition, dict(zip(library.shots.index, map(bytes, rows.astype("<f2")), strict=True))
        )
        library.add([], search_model="siglip2", progress=False)
    np.savez("rows.npz", library.embeddings, rows)
    return library


def stored_rows():
    return dict(zip([plain.CLIP, plain.SIGLIP], np.load("rows.npz").values(), strict=True))


def first_search(shots):
    """Of a library that is opened anew."""
    library = two_models(shots)

    def in_the_browser():
        browser = ShotBrowser(sk.Library(library.path))
        browser.query.value = "a dog"
        checked(browser)

    return {
        "Python": lambda: sk.Library(library.path).search("a dog"),
        "shell": shell("search", library.path, "a dog"),
        "widget": in_the_browser,
        "plain": lambda: plain.search("a dog", stored_rows()),
    }


def later_search(shots):
    """Of a library that is open, beside a peer that has its embeddings in memory."""
    library, rows = two_models(shots), stored_rows()
    browser = ShotBrowser(library)
    browser.query.value = "a cat"

    def in_the_browser():
        browser.query.value = "a dog"
        checked(browser)

    return {
        "Python": lambda: library.search("a dog"),
        "widget": in_the_browser,
        "plain": lambda: plain.search("a dog", rows),
    }


def transcription(sentences):
    """Of a synthetic narrator."""
    if not (path := FOLDER / f"talk-{sentences}.mp4").exists():
        edit = sk.assemble(
            sk.sample_library(progress=False), SENTENCES[:sentences], narrate=True, allow_repeats=True
        )
        edit.render(path, size=(320, 180), source_sound=False, progress=False)
    library = library_of(path)
    return {
        "Python": lambda: library.transcribe(progress=False),
        "shell": shell("index", path, "--library", library.path, "--transcribe"),
        "plain": lambda: plain.transcribe(path),
    }


def following(length_s):
    edit = sk.assemble(library_of(film()), f"[clip: {film().name} 50-{50 + length_s}]")
    return rendering(
        edit, lambda: plain.follow(film(), 50, 50 + length_s, "out.mp4"), aspect="9:16", fit="follow"
    )


def adding_photos(count):
    paths = photos(count)
    return {
        "Python": lambda: library_of(paths),
        "shell": shell("index", *paths, "--library", "test.library"),
        "plain": lambda: plain.embed(map(Image.open, paths)),
    }


def showing_photos(count):
    """For a second each."""
    paths = photos(count)
    edit = sk.assemble(library_of(paths), [f"[clip: {path.name} 0-1]" for path in paths])
    lengths_s = [clip.duration_s for clip in edit.timeline]
    return rendering(edit, lambda: plain.slideshow(paths, lengths_s, *edit.format(), "out.mp4"))


def story(sentences):
    """Among 500 simulated shots for each sentence."""
    library = simulated_library(FOLDER / f"simulated-{500 * sentences}.library", 500 * sentences)
    Path("script.txt").write_text("\n".join(script := list(islice(cycle(SENTENCES), sentences))))
    embeddings = library.embeddings
    return {
        "Python": lambda: sk.assemble(library, script),
        "shell": shell("assemble", library.path, "script.txt", "-o", "edit.otio"),
        "widget": lambda: checked(StoryboardEditor(library, script)),
        "plain": lambda: plain.story(script, embeddings),
    }


# Each with its sizes: one that only loads the models, and the two that are timed.
WORKS = {
    "add a second model, clips": (second_model, 1, 2, 20),
    "open and search with both models, shots": (first_search, 1000, 10_000, 100_000),
    "search again with both models, shots": (later_search, 1000, 10_000, 100_000),
    "transcribe, sentences": (transcription, 1, 4, 40),
    "follow the subject, seconds": (following, 1, 2, 20),
    "add photos": (adding_photos, 1, 2, 20),
    "render photos": (showing_photos, 1, 1, 10),
    "assemble a story, sentences": (story, 4, 20, 200),
}


def timed(work, tool):
    warnings.simplefilter("ignore")
    make, warming, *sizes = WORKS[work]

    def once(size):
        with tempfile.TemporaryDirectory() as folder, chdir(folder):
            action = make(size).get(tool)
            return seconds(action) if action else np.nan

    if np.isnan(once(warming)):
        return [np.nan] * len(sizes)
    return [np.median([once(size) for _ in range(3)]) for size in sizes]


def run(only="", tools=("Python", "shell", "widget", "plain")):
    rows = []
    for work in (work for work in WORKS if only in work):
        times = {tool: isolated(timed, work, tool)[0] for tool in tools}
        rows += [
            {"work": f"{work}: {size:,}"} | {tool: own[at] for tool, own in times.items()}
            for at, size in enumerate(WORKS[work][2:])
        ]
    return pd.DataFrame(rows)


if __name__ == "__main__":
    print(
        run(*sys.argv[1:2], *([sys.argv[2:]] if sys.argv[2:] else [])).to_string(
            index=False, float_format="{:.2f}".format
        )
    )
