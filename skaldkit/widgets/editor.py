"""The storyboard editor: controls for a `Draft`."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from html import escape
from pathlib import Path
from typing import Any

import ipywidgets as ui

from skaldkit import display
from skaldkit.cmve.style import NEWS, Style, as_style
from skaldkit.editing.drafts import Draft
from skaldkit.editing.origins import Start, usual_file
from skaldkit.editing.rules import RUNNERS_UP
from skaldkit.errors import OptionError, check_whole
from skaldkit.files import PathLike
from skaldkit.footage.library import Library
from skaldkit.footage.selection import Confinement
from skaldkit.timeline import storyboard
from skaldkit.timeline.edit import Edit
from skaldkit.timeline.parts import Shot
from skaldkit.widgets.base import Panel, SearchBox, row
from skaldkit.widgets.exporter import Exporter
from skaldkit.widgets.screen import Screen
from skaldkit.widgets.sliders import StyleSliders
from skaldkit.widgets.tiles import Pager, Tiles

CARD_PX = 140
PHOTO_S = 20  # how much longer the slider can make a photo
SWAP, ADD = "Swap in", "Add after"


class StoryboardEditor(Panel):
    """Type a script, then mend, play and export its edit. `edit` is the result so far.

    It starts from what a `Draft` does, and takes the options of `assemble`; with a `style` or CMVE come sliders.
    Every change is saved in `path`, so the same call opens the same work. By default that is the file that it
    started from, or else one beside `output`, the name that Export starts with.
    """

    def __init__(
        self,
        library: Library,
        script: Start = None,
        *,
        edit: Edit | PathLike | None = None,
        path: PathLike | None = None,
        output: PathLike = "edit.mp4",
        font: PathLike | None = None,
        per_page: int = 12,
        **options: Any,
    ) -> None:
        check_whole("per_page", per_page, 1, display.MOST_PICTURES)
        if edit is not None and script is not None:
            raise OptionError("An edit has its own script. Pass one or the other.")
        script = (
            list(script)
            if isinstance(script, Iterator)
            else Path(edit)
            if isinstance(edit, str)
            else edit or script
        )
        self.library, self._font = library, font
        self.draft = draft = Draft(
            library, script, path=path or usual_file(output, library, script, options), **options
        )
        super().__init__()
        self.selected = 0
        self._found: list[Shot] | None = None
        self._offered: list[Shot] = []
        button, preview = self.button, "Rendering a preview…"

        hint = "One sentence after another. [What to show] may come before a sentence."
        self.script = self.watch(ui.Textarea(placeholder=hint, rows=7, layout={"width": "auto"}), self._typed)
        self.assemble = button("Assemble", self._search, busy="Searching…", button_style="primary")
        self.assemble.tooltip = "Search again for every clip that is not pinned"
        self.undo = button("Undo", self._doing(draft.undo), icon="undo")
        self.redo = button("Redo", self._doing(draft.redo), icon="repeat")
        self.play = button("Play all", lambda: self._play(self.edit), busy=preview, icon="play")
        self.exporter = exporter = Exporter(self, draft, output, font)
        self.output, self.export = exporter.name, exporter.export
        self._state, self._summary, self._heading, self._offer = (ui.HTML() for _ in range(4))

        self.pin = button("Pin", self._pin, icon="thumbtack")
        self.play_clip = button("Play clip", self._play_clip, busy=preview, icon="play")
        self.trim = ui.FloatRangeSlider(description="Trim (s)", step=0.01, continuous_update=False)
        self.trim.layout.width, self.trim.style.description_width = "380px", "55px"
        self.watch(self.trim, self._trim, busy=preview)
        self.split = button("Split", self._doing(lambda: draft.split(self.selected)), icon="cut")
        self.earlier = button("Earlier", self._doing(partial(self._move, -1)), icon="arrow-left")
        self.later = button("Later", self._doing(partial(self._move, 1)), icon="arrow-right")
        self.remove = button("Remove", self._doing(self._remove), icon="trash")
        self.pager = Pager(self, per_page, lambda: self._select(0))
        self.clips = Tiles(self, per_page, "Select clip", self._select, "").add_class("skald-strip")
        self.find = SearchBox(self, self._find, placeholder="Find another shot, then press Enter")
        self.taking = ui.ToggleButtons(options=[SWAP, ADD], style={"button_width": "auto"})
        self.runners_up = Tiles(self, RUNNERS_UP, "Swap in runner-up", self._take, "Scoring…")
        self.screen = Screen().add_class("skald-waiting")

        changes = self.split, self.earlier, self.later, self.remove
        self._board = ui.VBox(
            [
                row(self._heading, self.pin, self.play_clip, self.trim, *changes),
                self.clips,
                row(self.taking, self._offer, self.find, self.pager),
                self.runners_up,
            ]
        )
        tools = row(self.assemble, self.undo, self.redo, self.play, self._state)
        exporting = row(self.export, self.output, *exporter.choices.values())
        desk = ui.VBox([self.script, tools, exporting, self._summary], layout={"flex": "1 1 300px"})
        self.sliders = None
        if draft.options.get("style") is not None or draft.options.get("method") == "cmve":
            self.sliders = StyleSliders(self, as_style(draft.options.get("style") or NEWS), self._restyle)
        messages = row(self.status, exporter.replace)
        self.lay_out(row(desk, self.screen, top=True), messages, self._board, *filter(None, [self.sliders]))
        self._changed()

    @property
    def edit(self) -> Edit:
        return self.draft.edit

    def _doing(self, change: Callable[[], object]) -> Callable[[], None]:
        def action() -> None:
            change()
            self._changed()

        return action

    def _typed(self) -> None:
        self.draft.script = self.script.value
        self._draw_state()

    def _search(self) -> None:
        before = self.draft.started and self.edit
        self.draft.search(None, **({"style": self.sliders.value} if self.sliders and not before else {}))
        if self.edit == before:
            self.say("The search chose the same clips.")
        self._changed()

    def _restyle(self, style: Style) -> None:
        try:
            if self.draft.started:
                self.draft.search(style=style)
        finally:
            self._changed()

    def _select(self, place: int) -> None:
        self.selected = self.pager.first + place
        self._draw()

    def _pin(self) -> None:
        self.draft.pin(self.selected, self.selected not in self.draft.pinned)
        self._draw()

    def _find(self) -> None:
        options, self._found = self.draft.options, None
        if text := self.find.value.strip():
            confinement = {name: options.get(name) for name in Confinement.__annotations__}
            found = self.library.search(text, RUNNERS_UP, **confinement).similarity
            self._found = [
                replace(Shot.in_library(self.library, id_), similarity=own) for id_, own in found.items()
            ]
        self._draw()

    def _take(self, place: int) -> None:
        shot = self._offered[place]
        if self.taking.value == ADD:
            self.draft.insert(self.selected + 1, shot)
            self.selected += 1
        else:
            self.draft.swap(self.selected, shot)
        self._changed()

    def _move(self, by: int) -> None:
        places = self.edit.movable
        if self.selected in places and 0 <= (to := places.index(self.selected) + by) < len(places):
            self.draft.move(self.selected, places[to])
            self.selected = places[to]

    def _remove(self) -> None:
        before = self.edit
        self.draft.remove(self.selected)
        if len(self.edit.sentences) < len(before.sentences):
            self.say("That was the only clip of its sentence, which has gone with it.")

    def _trim(self) -> None:
        try:
            self.draft.trim(self.selected, *self.trim.value)
        finally:
            self._changed()  # after a refusal, this puts the handles back
        self._play_clip()

    def _play_clip(self) -> None:
        self._play(self.edit.excerpt(self.selected))

    def _play(self, edit: Edit) -> None:
        self.screen.show(edit.preview(self._font))

    def _changed(self) -> None:
        self.screen.clear()  # it shows an edit that is no more
        with self.quietly():
            self.script.value = self.draft.script
        if self.sliders and self.draft.started:
            self.sliders.show(as_style(self.draft.options.get("style") or NEWS))
        self._draw()

    def _draw_state(self) -> None:
        draft, path = self.draft, self.draft.path
        saved = (
            f'<span title="{escape(str(path))}">Saved in {display.text(path.name)}</span>'
            if path and draft.saved
            else ""
        )
        saved = saved or (f'<b style="color:{display.ALERT}">Not saved</b>' if draft.can_undo else "")
        self._state.value = (
            saved if draft.assembled else f'<b style="color:{display.ALERT}">Not assembled yet</b>'
        )
        self.undo.disabled, self.redo.disabled = not draft.can_undo, not draft.can_redo
        self.play.disabled = self.export.disabled = not draft.started
        self._board.layout.display = None if draft.started else "none"

    def _draw(self) -> None:
        self._draw_state()
        if not self.draft.started:
            return
        count = len(self.edit.timeline)
        self.selected = min(self.selected, count - 1)
        self._summary.value = f"<b>{self.edit.summary}</b>"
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
        notes = [
            "" if clip.coherence is None else f"cut {clip.coherence:+.2f}",
            "weakest" if at == edit.weakest_cut and len(edit.timeline) > 2 else "",
            "pinned" if clip.pinned else "",
        ]
        continues = at > 0 and edit.timeline[at - 1].sentence == clip.sentence
        sentence = edit.sentence_of(clip)
        words = "…" if continues else display.text(sentence.text if sentence.narrated else sentence)
        if clip.shot.weak:
            words = f'<b style="color:{display.ALERT}">weak match</b> {words}'
        card = display.card(
            storyboard.picture_of(clip),
            storyboard.captions(at, clip)[0],
            _length_and_match(clip.duration_s, clip.shot),
            " · ".join(filter(None, notes))
            or ("cut" if at in edit.cuts else "plays on" if at else "opening"),
            alert=clip.shot.weak,
            width_px=CARD_PX,
        )
        two_lines = "display:-webkit-box;-webkit-line-clamp:2;-webkit-box-orient:vertical;overflow:hidden"
        look = f"width:{CARD_PX}px;overflow-wrap:anywhere;{two_lines}"
        return f'{card}<div title="{escape(str(sentence))}" style="{look}">{words}</div>'

    def _draw_selected(self) -> None:
        edit, clip = self.edit, self.edit.timeline[self.selected]
        self._heading.value = f"<b>Clip {self.selected}</b>"
        self.pin.description = "Unpin" if clip.pinned else "Pin"
        places = edit.movable
        self.split.disabled = directed = self.selected not in places
        self.earlier.disabled = directed or self.selected == places[0]
        self.later.disabled = directed or self.selected == places[-1]
        self.trim.disabled = bool(edit.sentence_of(clip).pause_s)
        self.trim.min = 0  # at no moment may it pass the maximum
        self.trim.max = clip.end_s + PHOTO_S if clip.shot.source.info.still else clip.shot.end_s
        self.trim.min, self.trim.value = clip.shot.start_s, (clip.start_s, clip.end_s)
        self._offered = edit.alternatives(self.selected)[:RUNNERS_UP] if self._found is None else self._found
        kind = "a runner-up" if self._found is None else "a shot that was found"
        self._offer.value = (
            f"{kind}, by a click on it." if self._offered else "No runner-up is left for this clip."
        )
        self.runners_up.fill(
            [
                display.card(
                    shot.thumbnail,
                    shot.source.path.name,
                    _length_and_match(None if shot.source.info.still else shot.end_s - shot.start_s, shot),
                    width_px=CARD_PX,
                )
                for shot in self._offered
            ]
        )

    def still(self) -> str:
        return display.grid(f"<div>{card.value}</div>" for card in self.clips.cards if card.value)


def _length_and_match(duration_s: float | None, shot: Shot) -> str:
    length = "photo" if duration_s is None else f"{duration_s:.1f} s"
    return length if shot.similarity is None else f"{length} · match {shot.similarity:.2f}"
