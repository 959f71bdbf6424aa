"""A place for a video."""

import ipywidgets as ui

from skaldkit import display


class Screen(ui.Box):
    """Each video gets a new player, so that one asked for twice starts again, and the last is freed."""

    children: tuple[ui.Video, ...]

    def __init__(self) -> None:
        super().__init__()
        self.add_class("skald-screen")

    @property
    def video(self) -> bytes:
        """The MP4 on show, which is empty if there is none."""
        return bytes(self.children[0].value) if self.children else b""

    def show(self, mp4: bytes, *, autoplay: bool = True) -> None:
        self._replace(display.player(mp4, autoplay=autoplay))

    def clear(self) -> None:
        self._replace()

    def _replace(self, *players: ui.Video) -> None:
        old, self.children = self.children, players
        for player in old:
            player.layout.close()
            player.close()
