"""Static HTML for notebooks, which follows the theme and keeps users' text as text, and a player."""

from __future__ import annotations

from base64 import b64encode
from collections.abc import Callable, Iterable
from html import escape
from pathlib import Path
from typing import TYPE_CHECKING, Self

import pandas as pd

from skaldkit.errors import needs_extra

if TYPE_CHECKING:
    from ipywidgets import Video

MOST_PICTURES = 60
ALERT = "#d9480f"  # readable on light and dark


def text(content: object) -> str:
    """Escaped for HTML, and kept from the notebook's typesetting of $maths$."""
    escaped = escape(str(content)).replace("$", "<span>$</span>")
    return f'<span class="tex2jax_ignore mathjax_ignore">{escaped}</span>'


def clock(seconds: float) -> str:
    minutes, tenths = divmod(round(seconds * 10), 600)
    return f"{minutes}:{tenths / 10:04.1f}"


def count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def card(jpeg: bytes | None, *captions: str, alert: bool = False, width_px: int = 192) -> str:
    """A picture over lines of plain text."""
    frame = f"width:{width_px}px;height:{width_px * 9 // 16}px;object-fit:contain;background:#000"
    frame += ";border-radius:4px;display:block;margin:0 0 2px"
    frame += f";outline:3px solid {ALERT}" if alert else ""
    source = b64encode(jpeg or b"").decode()
    picture = (
        f'<img alt="" width="{width_px}" style="{frame}" src="data:image/jpeg;base64,{source}">'
        if jpeg
        else f'<div style="{frame}"></div>'
    )
    clipped = "overflow:hidden;text-overflow:ellipsis;white-space:nowrap"
    lines = "".join(f'<div style="{clipped}">{text(caption)}</div>' for caption in captions if caption)
    return f'<div style="width:{width_px}px;font-size:12px;line-height:1.35">{picture}{lines}</div>'


def grid(items: Iterable[str], gap_px: int = 8) -> str:
    return f'<div style="display:flex;flex-wrap:wrap;gap:{gap_px}px;padding:3px">{"".join(items)}</div>'


def player(mp4: bytes = b"", *, autoplay: bool = False) -> Video:
    """A widget: its video travels over the kernel's connection, and is not saved in the notebook."""
    with needs_extra("lab", "Playing video in a notebook"):
        from ipywidgets import Video

    layout = {"max_width": "100%", "width": "480px", "max_height": "360px"}
    return Video(value=mp4, format="mp4", autoplay=autoplay, loop=False, layout=layout)


def shot_card(jpeg: bytes | None, shot: pd.Series) -> str:
    """A row of `library.shots` or of a search result."""
    similarity = f" · similarity {shot['similarity']:.2f}" if "similarity" in shot else ""
    kind = f" · {shot['kind']}" if shot.get("kind", "picture") != "picture" else ""
    said = f"“{shot['said']}”" if isinstance(shot.get("said"), str) else ""
    times = f"{clock(shot['start_s'])}–{clock(shot['end_s'])}"
    return card(jpeg, Path(shot["path"]).name + kind, times if said else times + similarity, said)


class ShotTable(pd.DataFrame):
    """Rows of shots that show as pictures. Whatever is derived from it is a plain DataFrame."""

    _internal_names_set = pd.DataFrame._internal_names_set | {"_thumbnails"}
    _thumbnails: Callable[[Iterable[str]], list[bytes]] | None = None

    @classmethod
    def of(cls, shots: pd.DataFrame, thumbnails: Callable[[Iterable[str]], list[bytes]]) -> Self:
        table = cls(shots)
        table._thumbnails = thumbnails
        return table

    def _repr_html_(self) -> str | None:
        if self._thumbnails is None or self.empty or not {"path", "start_s", "end_s"} <= set(self.columns):
            return super()._repr_html_()
        shown = self.head(MOST_PICTURES)
        cards = map(
            shot_card, self._thumbnails(shown.index), (shot for _, shot in shown.iterrows()), strict=True
        )
        more = f"<p>… and {len(self) - len(shown):,} more</p>" if len(self) > len(shown) else ""
        return grid(cards) + more
