"""Looking through a library."""

from html import escape
from pathlib import Path
from typing import Any

import ipywidgets as ui

from skaldkit import display
from skaldkit.errors import check_whole
from skaldkit.footage.library import Library
from skaldkit.timeline.edit import Edit
from skaldkit.widgets.base import Panel, SearchBox, row
from skaldkit.widgets.screen import Screen
from skaldkit.widgets.tiles import Pager, Tiles


class ShotBrowser(Panel):
    """Search a library's shots, page through them, and click one to play it. Words that were said come first.

    Confine it as for `Library.select`. `shots` are the rows on offer, and `selected` is the id last clicked.
    """

    def __init__(self, library: Library, query: str = "", *, per_page: int = 12, **confinement: Any) -> None:
        check_whole("per_page", per_page, 1, display.MOST_PICTURES)
        library.stocked()
        super().__init__()
        self.library, self._confinement = library, confinement
        self.selected: str | None = None
        self.query = SearchBox(
            self, self._search, query, placeholder="Describe a picture, or type what was said; then Enter"
        )
        self.query.layout.width = "360px"
        self.transcribe = self.button(
            "Transcribe", self._transcribe, busy="Listening to the footage…", icon="microphone"
        )
        self.tiles = Tiles(self, per_page, "Play shot", self._play, "Preparing the shot…")
        self.pager = Pager(self, per_page, self._draw)
        self.screen, self._count, self._about = Screen().add_class("skald-waiting"), ui.Label(), ui.HTML()
        shots = ui.VBox(
            [self.tiles], layout={"flex": "1 1 400px", "max_height": "420px", "overflow": "hidden auto"}
        )
        self.tiles.layout.flex = "none"
        beside = ui.VBox(
            [self.screen, self.status, self._about], layout={"width": "410px", "max_width": "100%"}
        )
        self.lay_out(row(self.query, self.transcribe, self.pager, self._count), row(shots, beside, top=True))
        self._search()

    def _search(self) -> None:
        if text := self.query.value.strip():
            self.shots = self.library.search(text, len(self.library), **self._confinement)
            self.shots = self.library.pictured(self.library.transcripts().first(text, self.shots))
        else:
            self.shots = self.library.select(**self._confinement)
        self._count.value = display.count(len(self.shots), "shot") + (", best first" if text else "")
        self.pager.reset(len(self.shots))
        self._draw()

    def _transcribe(self) -> None:
        files = self.library.transcribe(progress=False, **self._confinement)
        self._search()
        self.say(f"Speech was found in {display.count(len(files), 'file')}.")

    def _draw(self) -> None:
        self._page = self.shots.iloc[self.pager.first : self.pager.first + self.pager.per_page]
        pictures = self.library.thumbnails(self._page.index)
        cards = map(display.shot_card, pictures, (shot for _, shot in self._page.iterrows()), strict=True)
        self.tiles.fill(list(cards), self.pager.first)
        self.tiles.mark([at for at, shot in enumerate(self._page.index) if shot == self.selected])

    def _play(self, place: int) -> None:
        shot = self._page.iloc[place]
        self.selected = str(shot.name)
        self.tiles.mark([place])
        self.screen.clear()
        times = f"{shot['start_s']:.2f} to {shot['end_s']:.2f} s"
        lines = "<br>".join(map(display.text, [Path(shot["path"]).name, times, f"shot id {shot.name}"]))
        self._about.value = f'<div title="{escape(shot["path"])}">{lines}</div>'
        if isinstance(shot.get("said"), str):
            self._about.value += f"<p>“{display.text(shot['said'])}”</p>"
            self.screen.show(Edit.from_cuts([(shot["path"], shot["start_s"], shot["end_s"])]).preview())
        else:
            self.screen.show(self.library.proxy(self.selected).read_bytes())

    def still(self) -> str:
        return display.grid(card.value for card in self.tiles.cards)
