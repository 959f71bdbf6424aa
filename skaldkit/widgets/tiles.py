"""Pictures that can be clicked, and pages of them."""

from collections.abc import Callable, Collection, Sequence
from functools import partial

import ipywidgets as ui

from skaldkit.widgets.base import Panel, row


class Tiles(ui.Box):
    """Up to `count` cards, each under a transparent button. They are made once and filled again and again.

    A click calls `action(place)`. `name` is what a screen reader calls a card.
    """

    def __init__(
        self, panel: Panel, count: int, name: str, action: Callable[[int], object], busy: str
    ) -> None:
        self._name = name
        self.cards = [ui.HTML() for _ in range(count)]
        self.buttons = [panel.button(name, partial(action, at), busy=busy, layout={}) for at in range(count)]
        tiles = [
            ui.Box(parts).add_class("skald-tile") for parts in zip(self.cards, self.buttons, strict=True)
        ]
        super().__init__(tiles)
        self.add_class("skald-row").add_class("skald-top")
        self.fill([])

    def fill(self, cards: Sequence[str], first: int = 0) -> None:
        """Show `cards`, which are HTML and numbered from `first`."""
        for at, tile in enumerate(self.children):
            self.cards[at].value = cards[at] if at < len(cards) else ""
            self.buttons[at].description = f"{self._name} {first + at}"
            tile.layout.display = None if at < len(cards) else "none"

    def mark(self, places: Collection[int]) -> None:
        for at, tile in enumerate(self.children):
            (tile.add_class if at in places else tile.remove_class)("skald-chosen")


class Pager(ui.Box):
    """Previous, next and a page number. `action()` is called when the user turns a page."""

    def __init__(self, panel: Panel, per_page: int, action: Callable[[], object]) -> None:
        self.per_page, self._panel = per_page, panel
        self.page = ui.BoundedIntText(1, min=1, max=1, layout={"width": "80px"}, tooltip="Page")
        self.page.observe(self._turned, "value")
        panel.watch(self.page, action)
        self.previous = panel.button("Previous", partial(self._turn, -1), icon="chevron-left")
        self.next = panel.button("Next", partial(self._turn, 1), icon="chevron-right")
        self._total = ui.Label()
        super().__init__([row(self.previous, self.page, self._total, self.next)])

    @property
    def first(self) -> int:
        """The number of the first item on the page."""
        return (self.page.value - 1) * self.per_page

    def reset(self, items: int, showing: int = 0) -> None:
        """Page through so many items, from the page that holds item `showing`."""
        with self._panel.quietly():
            self.page.max = max(1, -(-items // self.per_page))
            self.page.value = showing // self.per_page + 1
        self._total.value = f"of {self.page.max:,}"
        self.layout.display = None if self.page.max > 1 else "none"
        self._turned()

    def _turn(self, by: int) -> None:
        self.page.value += by

    def _turned(self, *_: object) -> None:
        self.previous.disabled, self.next.disabled = self.page.value == 1, self.page.value == self.page.max
