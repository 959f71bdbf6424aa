"""The controls that write an edit out."""

from functools import partial
from pathlib import Path
from typing import Any

import ipywidgets as ui

from skaldkit.editing.drafts import Draft
from skaldkit.errors import FileError, warn
from skaldkit.export import timelines
from skaldkit.export.otio import has_runners_up
from skaldkit.export.subtitles import FILE_KINDS
from skaldkit.files import PathLike, as_path
from skaldkit.media.source import Stamp, stamp_of
from skaldkit.timeline.frames import ASPECTS
from skaldkit.widgets.base import Panel

CHOICES: dict[str, dict[str, Any]] = {
    "subtitles": {
        "no subtitles": None,
        "subtitles: .srt": "srt",
        "subtitles: .vtt": "vtt",
        "subtitles: burned in": "burn",
    },
    "aspect": {"shape as shot": None} | {aspect: aspect for aspect in ASPECTS},
    "fit": {
        "black bars": "pad",
        "blurred bars": "blur",
        "crop the middle": "crop",
        "follow the subject": "follow",
    },
}


class Exporter:
    """A file is replaced only by a button of its own, so that no second click on Export answers the question."""

    def __init__(self, panel: Panel, draft: Draft, output: PathLike, font: PathLike | None) -> None:
        self._panel, self._draft, self._font = panel, draft, font
        self._written: dict[Path, Stamp | None] = {}
        self._asked: dict[Path, Stamp | None] = {}
        self.name = ui.Text(str(output), tooltip=".mp4, .otio, .edl or .xml", layout={"width": "150px"})
        self.choices = {
            name: ui.Dropdown(options=list(options.items()), tooltip=name, layout={"width": "auto"})
            for name, options in CHOICES.items()
        }
        self.export = panel.button("Export", partial(self._write, {}), busy="Writing…", icon="download")
        self.replace = panel.button(
            "Replace", lambda: self._write(self._asked), busy="Writing…", button_style="danger"
        )
        panel.before_action.append(lambda: setattr(self.replace.layout, "display", "none"))
        self.replace.layout.display = "none"

    def _write(self, agreed: dict[Path, Stamp | None]) -> None:
        edit, path = self._draft.edit, as_path(self.name.value.strip())
        options: dict[str, Any] = {name: control.value for name, control in self.choices.items()}
        kind = options["subtitles"]
        files = [path, *([path.with_suffix(f".{kind}")] if kind in FILE_KINDS and path.name else [])]
        there = {file: stamp_of(file) for file in files if file.is_file()}
        self._asked = {
            file: stamp
            for file, stamp in there.items()
            if stamp not in (self._written.get(file), agreed.get(file))
        }
        if self._asked:
            self.replace.layout.display = None
            raise FileError(
                f"{' and '.join(map(str, self._asked))} would be replaced. Press Replace, or type another name."
            )
        if path.absolute() == self._draft.path or has_runners_up(path):  # a saved edit stays a whole one
            self._draft.save(path, subtitles=kind, overwrite=True)
        elif path.suffix.lower() in timelines.SUFFIXES:
            edit.export(path, subtitles=kind, aspect=options["aspect"], overwrite=True)
        else:
            font = self._font if edit.lettered or kind == "burn" else None
            edit.render(path, **options, font=font, overwrite=True, progress=False)
        self._written |= {file: stamp_of(file) for file in files}
        self._panel.say(f"Wrote {path}.")
        if not self._draft.assembled:
            warn("The script on screen is not assembled yet, so this is the edit from before you changed it.")
