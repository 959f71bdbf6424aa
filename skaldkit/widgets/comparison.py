"""Edits beside each other."""

from collections import Counter
from collections.abc import Iterable, Mapping
from functools import partial

import ipywidgets as ui

from skaldkit import display
from skaldkit.editing.comparing import compare, differences
from skaldkit.editing.scoring import ScorerLike
from skaldkit.errors import OptionError
from skaldkit.footage.library import Library
from skaldkit.timeline.edit import Edit
from skaldkit.timeline.storyboard import picture_of
from skaldkit.widgets.base import Panel, row
from skaldkit.widgets.screen import Screen

SMALL_PX = 104
CHANGED = "#1e88e5"
# The pictures scroll on their own, so that the players and their buttons stay on a laptop's screen.
STYLE = """<style>
.skald-half { width: 50%; margin: 0; padding-right: 8px; }
.skald-half video { height: 225px; width: 400px !important; margin: 0; background: #000; }
.skald-half .skald-screen { height: 225px; width: 400px; margin: 2px; background: #8882; overflow: hidden; }
.skald-half .skald-screen:empty::before { content: "Previews play here."; margin: auto; color: #888; }
.skald-half .skald-clips { max-height: 170px; overflow-y: auto; }
</style>"""


class SideBySide(Panel):
    """Two named edits of one library, with their `scores`, and the `differences` of their clips marked."""

    def __init__(self, library: Library, edits: Mapping[str, Edit], *, scorer: ScorerLike = None) -> None:
        if (
            not isinstance(edits, Mapping)
            or [isinstance(edit, Edit) for edit in edits.values()] != [True] * 2
        ):
            raise OptionError('Pass two edits by name, as in {"before": edit, "after": other}.')
        self.edits, self.scores = dict(edits), compare(library, edits, scorer)
        super().__init__()
        self.differences = dict(zip(edits, differences(*edits.values()), strict=True))
        self.screens = {name: Screen() for name in edits}
        self._columns = {name: self._column(name) for name in edits}
        play = partial(self.button, busy="Rendering…", icon="play")
        self.play_both = play("Play both", partial(self._play, *edits))
        each = [play(f"Play {name}", partial(self._play, name)) for name in edits]
        style = ui.HTML(STYLE, layout={"display": "none"})
        self.lay_out(
            style,
            _halves(ui.VBox([ui.HTML(_title(name)), screen]) for name, screen in self.screens.items()),
            row(self.play_both, *each, self.status),  # whoever has scrolled down to these sees the players
            _halves(map(ui.HTML, self._columns.values())),
        )

    def _column(self, name: str) -> str:
        clips, found = self.edits[name].timeline, self.differences[name]
        cards = []
        for at, (clip, difference) in enumerate(zip(clips[: display.MOST_PICTURES], found, strict=False)):
            alone = difference.other is None
            there = f" ↔ {difference.other}" if difference.moved else ""
            caption = f"{at}{there} · {clip.duration_s:.1f} s"
            card = display.card(picture_of(clip), caption, alert=alone, width_px=SMALL_PX)
            cards.append(f"<div>{card}{_marks(difference.marks, display.ALERT if alone else CHANGED)}</div>")
        if len(clips) > len(cards):
            cards.append(f"… and {len(clips) - len(cards):,} more")
        counts = Counter(mark for difference in found for mark in difference.marks)
        facts = (
            f'<span style="white-space:nowrap">{label} <b>{round(value, 2):g}</b></span>'
            for label, value in [*self.scores.loc[name].dropna().items(), *counts.items()]
        )
        return f'<div>{" · ".join(facts)}</div><div class="skald-clips">{display.grid(cards, 5)}</div>'

    def _play(self, *names: str) -> None:
        videos = {name: self.edits[name].preview() for name in names}  # first, so that they start together
        for name, screen in self.screens.items():
            screen.show(videos[name]) if name in videos else screen.clear()

    def still(self) -> str:
        halves = (
            f'<div style="width:50%">{_title(name)}{each}</div>' for name, each in self._columns.items()
        )
        return f'<div style="display:flex">{"".join(halves)}</div>'


def _halves(parts: Iterable[ui.DOMWidget]) -> ui.HBox:
    return ui.HBox([part.add_class("skald-half") for part in parts])


def _title(name: str) -> str:
    return f"<b>{display.text(name)}</b>"


def _marks(marks: list[str], colour: str) -> str:
    look = f"background:{colour};color:#fff;font-size:11px;border-radius:3px;padding:0 3px;margin-right:2px"
    return "".join(f'<span style="{look}">{mark}</span>' for mark in marks)
