"""How long the widgets keep a user waiting, from a click until the kernel has sent the answer.

python -m benchmarks.widgets [SHOTS]
"""

import os
import sys
import tempfile
import time
from collections.abc import Callable
from statistics import median
from unittest.mock import patch

import pandas as pd

import skaldkit as sk
from benchmarks.libraries import data_folder, real_library, simulated_library
from skaldkit.cache import cache_folder
from skaldkit.widgets import Panel, ShotBrowser, StoryboardEditor

QUERIES = ["a rocket", "a white bird", "a street in town", "a green meadow", "skyscrapers at night"]


def run(shots: int = 100_000) -> pd.DataFrame:
    path = simulated_library(cache_folder("benchmarks") / f"simulated-{shots}.library", shots).path
    rows = []

    def measure(
        work: str,
        panel: Panel,
        action: Callable[[int], object],
        repeats: int = 5,
        before: Callable[[int], object] = id,
    ) -> None:
        seconds = []
        for repeat in range(repeats):
            before(repeat)
            start = time.perf_counter()
            action(repeat)
            seconds.append(time.perf_counter() - start)
            if panel.error:  # a callback that failed would look quick
                raise panel.error
        rows.append({"work": work, "tool": "skaldkit", "seconds": median(seconds)})

    start = time.perf_counter()
    browser = ShotBrowser(sk.Library(path))
    on = f"{shots:,} simulated shots"
    rows.append({"work": f"browser: open {on}", "tool": "skaldkit", "seconds": time.perf_counter() - start})
    measure(f"browser: turn a page of {on}", browser, lambda _: browser.pager.next.click())
    browser.query.value = "a rabbit"  # loads the text encoder and the embeddings
    measure(f"browser: search {on}", browser, lambda at: setattr(browser.query, "value", QUERIES[at]))
    browser.tiles.buttons[0].click()
    measure(f"browser: open a cached preview among {on}", browser, lambda _: browser.tiles.buttons[0].click())

    editor = StoryboardEditor(browser.library, QUERIES)
    measure(f"editor: swap a clip, on {on}", editor, lambda _: editor.runners_up.buttons[0].click())
    library, script = (
        real_library("films"),
        2 * list(pd.read_csv(data_folder("stories") / "bunny.csv")["sentence"])[:17],
    )
    with tempfile.TemporaryDirectory() as folder, patch.dict(os.environ, SKALDKIT_CACHE=folder):
        editor = StoryboardEditor(library, script, allow_repeats=True, output=f"{folder}/edit.mp4")
        whole = f"editor: play {editor.edit.duration_s:.0f} s in {len(editor.edit.timeline)} clips"
        measure(f"{whole}, the first time", editor, lambda _: editor.play.click(), repeats=1)
        measure(f"{whole}, again", editor, lambda _: editor.play.click())
        measure(
            f"{whole}, after a swap",
            editor,
            lambda _: editor.play.click(),
            before=lambda at: editor.draft.swap(7 * at),
        )
    return pd.DataFrame(rows)


if __name__ == "__main__":
    print(run(*map(int, sys.argv[1:])).to_string(index=False))
