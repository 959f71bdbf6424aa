"""A plot inside a widget, and the sliders that change it."""

from base64 import b64encode
from typing import Any

import ipywidgets as ui


class Drawing(ui.Image):
    """Shows the figure that it was last given, and keeps it as `figure`."""

    def __init__(self) -> None:
        super().__init__(format="png", layout={"max_width": "100%", "align_self": "flex-start"})
        self.figure: Any = None

    def show(self, figure: Any) -> None:
        self.figure, self.value = figure, figure.png()

    def still(self) -> str:
        return f'<img alt="" src="data:image/png;base64,{b64encode(self.value).decode()}">'


def labelled(description: str, **options: Any) -> dict[str, Any]:
    """Arguments that line a control up with its neighbours."""
    sizes = {"style": {"description_width": "125px"}, "layout": {"width": "340px"}}
    return {"description": description, **sizes, **options}


def steps(description: str, options: list[Any], value: Any) -> ui.SelectionSlider:
    """A slider over `options` and `value`, which reports when it is let go."""
    ordered = [(f"{each:g}", each) for each in sorted({value, *options})]
    return ui.SelectionSlider(**labelled(description, options=ordered, value=value, continuous_update=False))
