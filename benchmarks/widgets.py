"""How long the widgets keep a user waiting, from a click until the kernel has sent the answer.

python -m benchmarks.widgets [SHOTS]
"""

import sys
import time
from collections.abc import Callable
from statistics import median

import pandas as pd

import skaldkit as sk
from benchmarks.libraries import simulated_library
from skaldkit.cache import cache_folder
from skaldkit.widgets import Panel, ShotBrowser, StoryboardEditor

QUERIES = ["a rocket", "a white bird", "a street in town", "a green meadow", "skyscrapers at night"]


def run(shots: int = 100_000) -> pd.DataFrame:
    path = simulated_library(cache_folder("benchmarks") / f"simulated-{shots}.library", shots).path
    rows = []

    def measure(work: str, panel: Panel, action: Callable[[int], object], repeats: int = 5) -> None:
        seconds = []
        for repeat in range(repeats):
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
    editor = StoryboardEditor(sk.sample_library(progress=False), sk.sample.script)
    editor.play.click()
    measure("editor: open the cached preview of the demo", editor, lambda _: editor.play.click())
    return pd.DataFrame(rows)


if __name__ == "__main__":
    print(run(*map(int, sys.argv[1:])).to_string(index=False))
