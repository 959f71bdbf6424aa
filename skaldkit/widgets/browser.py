"""Looking through a library."""

from html import escape
from pathlib import Path
from typing import Any

import ipywidgets as ui

from skaldkit import display
from skaldkit.errors import check_whole
from skaldkit.footage.library import Library
from skaldkit.widgets.base import Panel, row
from skaldkit.widgets.screen import Screen
from skaldkit.widgets.tiles import Pager, Tiles


class ShotBrowser(Panel):
    """Search a library's shots, page through them, and click one to play it.

    Confine it as for `Library.select`. `shots` are the rows on offer, and `selected` is the id last clicked.
    """

    def __init__(self, library: Library, query: str = "", *, per_page: int = 12, **confinement: Any) -> None:
        check_whole("per_page", per_page, 1, display.MOST_PICTURES)
        library.stocked()
        super().__init__()
        self.library, self._confinement = library, confinement
        self.selected: str | None = None
        self.query = ui.Text(
            query, placeholder="Describe a picture, then press Enter", continuous_update=False
        )
        self.watch(self.query, self._search, busy="Searching…")
        self.tiles = Tiles(self, per_page, "Play shot", self._play, "Preparing the shot…")
        self.pager = Pager(self, per_page, self._draw)
        self.screen, self._count, self._about = Screen(), ui.Label(), ui.HTML()
        self.lay_out(
            row(self.query, self.pager, self._count),
            self.tiles,
            self.status,
            row(self.screen, self._about, top=True),
        )
        self._search()

    def _search(self) -> None:
        if text := self.query.value.strip():
            self.shots = self.library.search(text, len(self.library), **self._confinement)
        else:
            self.shots = self.library.select(**self._confinement)
        self._count.value = display.count(len(self.shots), "shot") + (", best first" if text else "")
        self.pager.reset(len(self.shots))
        self._draw()

    def _draw(self) -> None:
        self._page = self.shots.iloc[self.pager.first : self.pager.first + self.pager.per_page]
        pictures = self.library.thumbnails(self._page.index)
        cards = map(display.shot_card, pictures, (shot for _, shot in self._page.iterrows()))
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
        self.screen.show(self.library.proxy(self.selected).read_bytes())

    def still(self) -> str:
        return display.grid(card.value for card in self.tiles.cards)
