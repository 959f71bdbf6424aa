"""Edits beside each other."""

from collections.abc import Mapping
from functools import partial

import ipywidgets as ui

from skaldkit import display
from skaldkit.editing.comparing import compare
from skaldkit.editing.scoring import ScorerLike
from skaldkit.errors import OptionError
from skaldkit.footage.library import Library
from skaldkit.timeline.edit import Edit
from skaldkit.timeline.storyboard import picture_of
from skaldkit.widgets.base import Panel, row
from skaldkit.widgets.screen import Screen

SMALL_PX = 104


class SideBySide(Panel):
    """Two named edits of one library, with their `scores`. Shots that the other edit lacks are framed."""

    def __init__(self, library: Library, edits: Mapping[str, Edit], *, scorer: ScorerLike = None) -> None:
        if (
            not isinstance(edits, Mapping)
            or [isinstance(edit, Edit) for edit in edits.values()] != [True] * 2
        ):
            raise OptionError('Pass two edits by name, as in {"before": edit, "after": other}.')
        self.edits, self.scores = dict(edits), compare(library, edits, scorer)
        super().__init__()
        self.screens = {name: Screen() for name in edits}
        self._columns = [self._column(name) for name in edits]
        columns = [
            ui.VBox([ui.HTML(column), screen], layout={"width": "50%"})
            for column, screen in zip(self._columns, self.screens.values(), strict=True)
        ]
        play = partial(self.button, busy="Rendering…", icon="play")
        self.play_both = play("Play both", partial(self._play, *edits))
        each = [play(f"Play {name}", partial(self._play, name)) for name in edits]
        legend = ui.Label("A framed shot is in one edit only.")
        self.lay_out(row(self.play_both, *each, legend), self.status, ui.HBox(columns))

    def _column(self, name: str) -> str:
        others = {clip.shot.id for key, edit in self.edits.items() if key != name for clip in edit.timeline}
        cards = [
            display.card(picture_of(clip), alert=clip.shot.id not in others, width_px=SMALL_PX)
            for clip in self.edits[name].timeline[: display.MOST_PICTURES]
        ]
        scores = (
            f'<span style="white-space:nowrap">{label} <b>{round(value, 2):g}</b></span>'
            for label, value in self.scores.loc[name].dropna().items()
        )
        return f"<h4>{display.text(name)}</h4>{display.grid(cards)}<div>{' · '.join(scores)}</div>"

    def _play(self, *names: str) -> None:
        videos = {name: self.edits[name].preview() for name in names}  # first, so that they start together
        for name, screen in self.screens.items():
            screen.show(videos[name]) if name in videos else screen.clear()

    def still(self) -> str:
        halves = "".join(f'<div style="width:50%">{column}</div>' for column in self._columns)
        return f'<div style="display:flex">{halves}</div>'
