"""A plot inside a widget, and the sliders that change it."""

from base64 import b64encode
from io import BytesIO
from typing import Any

import ipywidgets as ui
from PIL import Image


class Drawing(ui.Image):
    """Shows the figure that it was last given, and keeps it as `figure`."""

    def __init__(self) -> None:
        super().__init__(format="png", layout={"max_width": "100%", "align_self": "flex-start"})
        self.figure: Any = None

    def show(self, figure: Any) -> None:
        self.figure, self.value = figure, figure.png()

    def still(self) -> str:
        """As a JPEG where that is smaller, as it is with photographs in the plot."""
        jpeg = BytesIO()
        Image.open(BytesIO(self.value)).convert("RGB").save(jpeg, "jpeg", quality=85, subsampling=0)
        kind, content = min(("png", self.value), ("jpeg", jpeg.getvalue()), key=lambda each: len(each[1]))
        return f'<img alt="" src="data:image/{kind};base64,{b64encode(content).decode()}">'


def labelled(description: str, **options: Any) -> dict[str, Any]:
    """Arguments that line a control up with its neighbours."""
    sizes = {"style": {"description_width": "145px"}, "layout": {"width": "370px"}}
    return {"description": description, **sizes, **options}


def steps(description: str, options: list[Any], value: Any) -> ui.SelectionSlider:
    """A slider over `options` and `value`, which reports when it is let go."""
    ordered = [(f"{each:g}", each) for each in sorted({value, *options})]
    return ui.SelectionSlider(**labelled(description, options=ordered, value=value, continuous_update=False))
