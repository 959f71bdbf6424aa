"""What every widget shares. Above all, a callback's error shows in the widget and not in a hidden log."""

import traceback
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

import ipywidgets as ui

from skaldkit import display
from skaldkit.errors import SkaldError, SkaldWarning

STYLE = """<style>
.skald .widget-html-content { line-height: 1.4; min-width: 0; }
.skald-row { flex-flow: row wrap; align-items: center; }
.skald-screen { flex: none; max-width: 100%; }
.skald-waiting { width: 404px; height: 229px; border-radius: 4px; background: #8882; overflow: hidden; }
.skald-waiting:empty::before { content: "Previews play here."; margin: auto; color: #888; }
.skald-waiting video { height: 225px; background: #000; }
.skald .widget-readout { min-width: max-content; padding: 0 6px; box-shadow: none; }
.skald-strip { flex-flow: row nowrap !important; overflow-x: auto !important; padding: 2px; }
.skald-top { align-items: flex-start; }
.skald-tile { position: relative; flex: none; margin: 2px; overflow: visible; }
.skald-tile > .jupyter-button, .skald-tile > .jupyter-button:is(:hover, :active, :focus):enabled {
  position: absolute; inset: 0; width: 100%; height: 100%; margin: 0; border-radius: 4px;
  background: none; color: transparent; box-shadow: none; }
.skald-tile > .jupyter-button:is(:hover, :focus-visible):enabled { outline: 2px solid #90caf9; }
.skald-tile.skald-chosen { box-shadow: 0 0 0 3px #1e88e5; border-radius: 4px; }
</style>"""


class Panel(ui.VBox):
    """The base of our widgets. Make controls with `button` and `watch`, then pass the parts to `lay_out`.

    `error` is what the last callback raised, or None.
    """

    def __init__(self) -> None:
        super().__init__()
        self.error: Exception | None = None
        self.status = ui.HTML().add_class("skald-status")
        self.before_action: list[Callable[[], object]] = []  # whatever the user does next
        self._quiet = False
        self.add_class("skald")

    def lay_out(self, *parts: ui.Widget) -> None:
        """Stack the parts. The status line goes last, unless `self.status` is somewhere among them."""
        status = [] if any(_holds(part, self.status) for part in parts) else [self.status]
        self.children = [ui.HTML(STYLE, layout={"display": "none"}), *parts, *status]

    def button(
        self, label: str, action: Callable[[], object], *, busy: str = "", **options: Any
    ) -> ui.Button:
        """A button that calls `action()`, with `busy` in the status line meanwhile."""
        button = ui.Button(description=label, **{"layout": {"width": "auto"}} | options)
        button.on_click(self.guarded(action, busy))
        return button

    def watch(self, control: Any, action: Callable[[], object], *, busy: str = "") -> Any:
        """Call `action()` whenever the value of `control` changes, except `quietly`. Returns `control`."""
        callback = self.guarded(action, busy)
        control.observe(lambda _: None if self._quiet else callback(), "value")
        return control

    @contextmanager
    def quietly(self) -> Iterator[None]:
        """Move watched controls without that counting as the user's doing."""
        before, self._quiet = self._quiet, True
        try:
            yield
        finally:
            self._quiet = before

    def guarded(self, action: Callable[[], object], busy: str = "") -> Callable[..., None]:
        """`action` as a callback for any event, whose arguments it ignores."""

        def callback(*_: object) -> None:
            with self.reporting(busy):
                action()

        return callback

    @contextmanager
    def reporting(self, busy: str = "") -> Iterator[None]:
        """Put whatever the block raises, or warns of, in the status line."""
        self.error = None
        for call in self.before_action:
            call()
        self.say(busy)
        waiting = self.status.value
        try:
            with warnings.catch_warnings(record=True) as caught:
                warnings.simplefilter("always", SkaldWarning)
                yield
        except Exception as error:
            self.fail(error)
        else:
            notes = [_alert(note.message) for note in caught if issubclass(note.category, SkaldWarning)]
            self.status.value = ("" if self.status.value == waiting else self.status.value) + "".join(notes)

    def say(self, message: str) -> None:
        """Put plain text in the status line."""
        self.status.value = display.text(message) if message else ""

    def fail(self, error: Exception) -> None:
        """Show an error. One that is not the user's to put right comes with its traceback."""
        self.error = error
        if isinstance(error, SkaldError):
            self.status.value = _alert(error)
        else:
            trace = display.text("".join(traceback.format_exception(error)))
            details = f"<details><summary>Traceback</summary><pre>{trace}</pre></details>"
            self.status.value = _alert(f"{type(error).__name__}: {error}") + details

    def still(self) -> str:
        """Static HTML that stands for the widget where there is no kernel, as on GitHub."""
        return ""

    def _repr_mimebundle_(self, **options: Any) -> dict[str, Any]:
        note = f"<p><i>{display.text(self)}</i></p>"
        return super()._repr_mimebundle_(**options) | {"text/html": self.still() + note}

    def __repr__(self) -> str:
        return f"{type(self).__name__} is interactive: run this cell in JupyterLab to use it."


class SearchBox(ui.Text):
    """Calls `action()` on Enter, or when Python sets it. Not on leaving it, or a click would miss its picture."""

    def __init__(self, panel: Panel, action: Callable[[], object], value: str = "", **options: Any) -> None:
        super().__init__(value, **options)
        self._panel, submit = panel, panel.guarded(action, "Searching…")
        panel.watch(self, action, busy="Searching…")
        self.on_msg(lambda _, content, __: submit() if content.get("event") == "submit" else None)

    def set_state(self, state: dict[str, Any]) -> None:
        with self._panel.quietly():
            super().set_state(state)


def row(*parts: ui.Widget, top: bool = False) -> ui.Box:
    """Widgets side by side, wrapping where the page is narrow."""
    box = ui.Box(parts).add_class("skald-row")
    return box.add_class("skald-top") if top else box


def _holds(part: ui.Widget, wanted: ui.Widget) -> bool:
    return part is wanted or any(_holds(child, wanted) for child in getattr(part, "children", ()))


def _alert(message: object) -> str:
    return f'<div role="alert" style="color:{display.ALERT};font-weight:bold">{display.text(message)}</div>'
