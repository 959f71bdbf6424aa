"""The storyboard editor: controls for a `Draft`."""

from dataclasses import replace
from pathlib import Path
from typing import Any

import ipywidgets as ui

from skaldkit import display
from skaldkit.cmve.style import NEWS, Style, as_style
from skaldkit.editing.drafts import Draft
from skaldkit.editing.rules import RUNNERS_UP
from skaldkit.errors import FileError, OptionError, check_whole
from skaldkit.export import timelines
from skaldkit.export.otio import has_runners_up
from skaldkit.files import PathLike
from skaldkit.footage.library import Library
from skaldkit.script import ScriptLike
from skaldkit.timeline import storyboard
from skaldkit.timeline.edit import Edit
from skaldkit.timeline.parts import Shot
from skaldkit.widgets.base import Panel, row
from skaldkit.widgets.screen import Screen
from skaldkit.widgets.sliders import StyleSliders
from skaldkit.widgets.tiles import Pager, Tiles

CARD_PX = 160


class StoryboardEditor(Panel):
    """Type a script, then swap, pin, trim, play and export. `edit` is the result so far.

    `options` are those of `assemble`; with a `style` or CMVE come sliders for it. `output` is the file name
    that Export starts with.
    """

    def __init__(
        self,
        library: Library,
        script: ScriptLike | None = None,
        *,
        output: PathLike = "edit.mp4",
        per_page: int = 12,
        **options: Any,
    ) -> None:
        check_whole("per_page", per_page, 1, display.MOST_PICTURES)
        self.library, self._options = library, options
        self.draft = None if script is None else Draft(library, script, **options)
        super().__init__()
        self.selected = 0
        self._shown = ""  # the box as it read when the draft took its script
        self._may_replace: set[Path] = set()

        hint = "One sentence after another. [What to show] may come before a sentence."
        self.script = ui.Textarea(placeholder=hint, rows=8, layout={"width": "auto"})
        self.assemble = self.button("Assemble", self._search, busy="Searching…", button_style="primary")
        self.assemble.tooltip = "Search again for every clip that is not pinned"
        self.undo = self.button("Undo", self._undo, icon="undo")
        self.play = self.button("Play all", self._play, busy="Rendering a preview…", icon="play")
        self.output = ui.Text(str(output), tooltip=".mp4, .otio, .edl or .xml", layout={"width": "200px"})
        self.export = self.button("Export", self._export, busy="Writing…", icon="download")

        self._summary, self.pager = ui.HTML(), Pager(self, per_page, self._turned)
        self.clips = Tiles(self, per_page, "Select clip", self._select, "")
        self._heading = ui.HTML()
        self.pin = self.button("Pin", self._pin, icon="thumbtack")
        self.play_clip = self.button("Play clip", self._play_clip, busy="Rendering a preview…", icon="play")
        self.trim = ui.FloatRangeSlider(description="Trim (s)", step=0.01, continuous_update=False)
        self.trim.layout.width = "440px"
        self.watch(self.trim, self._trim, busy="Rendering a preview…")
        self._offer = ui.HTML()
        self.runners_up = Tiles(self, RUNNERS_UP, "Swap in runner-up", self._swap, "Scoring…")
        self.screen = Screen().add_class("skald-waiting")
        self._board = ui.VBox(
            [
                row(self._summary, self.pager),
                self.clips,
                row(self._heading, self.pin, self.play_clip, self.trim),
                self._offer,
                self.runners_up,
            ]
        )
        tools = row(self.assemble, self.undo, self.play, self.output, self.export)
        desk = ui.VBox([self.script, tools, self.status], layout={"flex": "1 1 300px"})
        self.sliders = None
        if options.get("style") is not None or options.get("method") == "cmve":
            self.sliders = StyleSliders(self, as_style(options.get("style") or NEWS), self._restyle)
        self.lay_out(row(desk, self.screen, top=True), *filter(None, [self.sliders]), self._board)
        self._show_script()
        self._draw()

    @property
    def edit(self) -> Edit:
        return self._draft.edit

    @property
    def _draft(self) -> Draft:
        if self.draft is None:
            raise OptionError("There is no edit yet. Type a script and press Assemble.")
        return self.draft

    def _search(self, **changes: Any) -> None:
        if self.draft is None:
            self.draft = Draft(self.library, self.script.value, **self._options | changes)
        else:
            before = self.edit
            self.draft.search(self.script.value if self.script.value != self._shown else None, **changes)
            if self.edit == before:
                self.say("The search chose the same clips.")
        self._shown = self.script.value
        self._changed()

    def _restyle(self, style: Style) -> None:
        self._options["style"] = style
        try:
            if self.draft is not None:
                self._search(style=style)
        finally:
            self._show_style()

    def _show_style(self) -> None:
        if self.sliders and self.draft:
            self.sliders.show(as_style(self.draft.options.get("style") or NEWS))

    def _undo(self) -> None:
        before = self._draft.script
        self._draft.undo()
        if self._draft.script != before:  # otherwise keep what is being typed
            self._show_script()
        self._show_style()
        self._changed()

    def _show_script(self) -> None:
        self._shown = self.script.value = self.draft.script if self.draft else ""

    def _select(self, place: int) -> None:
        self.selected = self.pager.first + place
        self._draw()

    def _turned(self) -> None:
        self._select(0)

    def _pin(self) -> None:
        self._draft.pin(self.selected, self.selected not in self._draft.pinned)
        self._draw()

    def _swap(self, runner_up: int) -> None:
        self._draft.swap(self.selected, runner_up)
        self._changed()

    def _trim(self) -> None:
        try:
            self._draft.trim(self.selected, *self.trim.value)
        finally:
            self._changed()  # after a refusal, this puts the handles back
        self._play_clip()

    def _play(self) -> None:
        self.screen.show(self.edit.preview())

    def _play_clip(self) -> None:
        clip = self.edit.timeline[self.selected]
        self.screen.show(Edit(()).with_clips([replace(clip, sentence=None)]).preview())

    def _export(self) -> None:
        edit, path = self.edit, Path(self.output.value.strip()).expanduser()
        if path.is_file() and path not in self._may_replace:
            self._may_replace.add(path)
            raise FileError(f"{path} exists. Press Export again to replace it, or type another name.")
        if has_runners_up(path):  # a saved edit stays a whole one
            edit.save(path, overwrite=True)
        elif path.suffix.lower() in timelines.SUFFIXES:
            edit.export(path, overwrite=True)
        else:
            edit.render(path, overwrite=True, progress=False)
        self._may_replace.add(path)
        self.say(f"Wrote {path}.")

    def _changed(self) -> None:
        self.screen.clear()  # it shows an edit that is no more
        self._draw()

    def _draw(self) -> None:
        self.undo.disabled = not (self.draft and self.draft.can_undo)
        self.play.disabled = self.export.disabled = self.draft is None
        self._board.layout.display = "none" if self.draft is None else None
        if self.draft is None:
            return
        count = len(self.edit.timeline)
        self.selected = min(self.selected, count - 1)
        self._summary.value = f"<b>{self.edit.summary}</b> Click a clip to work on it."
        self.pager.reset(count, self.selected)
        first = self.pager.first
        self.clips.fill(
            [self._card(at) for at in range(first, min(count, first + self.pager.per_page))], first
        )
        self.clips.mark([self.selected - first])
        with self.quietly():
            self._draw_selected()

    def _card(self, at: int) -> str:
        edit, clip = self.edit, self.edit.timeline[at]
        sentence = edit.sentences[clip.sentence or 0]
        notes = [
            "" if clip.coherence is None else f"cut {clip.coherence:+.2f}",
            "weakest" if at == edit.weakest_cut and len(edit.timeline) > 2 else "",
            "pinned" if at in self._draft.pinned else "",
        ]
        continues = at > 0 and edit.timeline[at - 1].sentence == clip.sentence
        words = "…" if continues else display.text(sentence.text or f"[{sentence.query}]")
        if clip.shot.weak:
            words = f'<b style="color:{display.ALERT}">weak match</b> {words}'
        card = display.card(
            storyboard.picture_of(clip),
            f"{at} · {clip.shot.source.path.name}",
            _length_and_match(clip.duration_s, clip.shot),
            " · ".join(filter(None, notes)) or ("plays on" if at else "opening"),
            alert=clip.shot.weak,
            width_px=CARD_PX,
        )
        return f'{card}<div style="width:{CARD_PX}px;margin-top:2px;overflow-wrap:anywhere">{words}</div>'

    def _draw_selected(self) -> None:
        clip = self.edit.timeline[self.selected]
        self._heading.value = f"<b>Clip {self.selected}</b>"
        self.pin.description = "Unpin" if self.selected in self._draft.pinned else "Pin"
        self.trim.min = 0  # at no moment may it pass the maximum
        self.trim.max, self.trim.min = clip.shot.end_s, clip.shot.start_s
        self.trim.value = clip.start_s, clip.end_s
        shots = self.edit.alternatives(self.selected)[:RUNNERS_UP]
        self._offer.value = (
            "Click a runner-up to swap it in." if shots else "No other shot is left for this clip."
        )
        self.runners_up.fill(
            [
                display.card(
                    shot.thumbnail,
                    shot.source.path.name,
                    _length_and_match(shot.end_s - shot.start_s, shot),
                    width_px=CARD_PX,
                )
                for shot in shots
            ]
        )

    def still(self) -> str:
        return display.grid(f"<div>{card.value}</div>" for card in self.clips.cards if card.value)


def _length_and_match(duration_s: float, shot: Shot) -> str:
    return f"{duration_s:.1f} s · match {shot.similarity:.2f}"
