"""The form that raters fill in."""

from functools import partial

import ipywidgets as ui

from skaldkit import display
from skaldkit.experiments.studies.design import Trial
from skaldkit.experiments.studies.study import Study
from skaldkit.files import PathLike
from skaldkit.widgets.base import Panel, row
from skaldkit.widgets.screen import Screen


class RatingForm(Panel):
    """A study's videos, one at a time or blind side by side, each rated on its own from 1 to 5.

    Every click is saved at once, and a rater who gives the same name again carries on where they stopped.
    Nothing that reaches the page names a video, its editor or its being golden.
    """

    def __init__(self, study: Study | PathLike, rater: str = "") -> None:
        self.study = study if isinstance(study, Study) else Study(study)
        super().__init__()
        self._trials: list[Trial] = []
        self._at, self._rater = 0, ""
        self.name = ui.Text(rater, placeholder="Your name or code")
        self.start = self.button("Start", self._start, button_style="primary")
        self.back = self.button("Back", partial(self._move, -1), icon="chevron-left")
        self.next = self.button("Next", partial(self._move, 1), icon="chevron-right")
        self._progress = ui.HTML()

        design = self.study.design
        self.screens = [Screen() for _ in range(2 if design.items[0].pair else 1)]
        self.choices: dict[tuple[int, str], list[ui.Button]] = {}  # by side and question
        columns = []
        for side, screen in enumerate(self.screens):
            parts = [screen]
            for question in design.questions:
                self.choices[side, question] = [
                    self.button(f"{rating} {word}".strip(), partial(self._answer, side, question, rating))
                    for rating, word in enumerate(design.scale, 1)
                ]
                parts += [ui.HTML(display.text(question)), row(*self.choices[side, question])]
            columns.append(
                ui.VBox(parts, layout={"flex": "1 1 0", "max_width": "500px", "padding": "0 8px 0 0"})
            )
        self._greeting, self._stage = row(self.name, self.start), ui.HBox(columns)
        self._steps = row(self.back, self.next, self._progress)
        self._stage.layout.display = self._steps.layout.display = "none"
        self.lay_out(self._greeting, self._stage, self._steps)
        if rater:
            self.guarded(self._start)()

    def _start(self) -> None:
        self._rater = self.name.value
        self._trials, left = self.study.design.trials(self._rater), self.study.unfinished(self._rater)
        self._show(self._trials.index(left[0]) if left else len(self._trials))
        self._greeting.layout.display, self._steps.layout.display = "none", None

    def _move(self, by: int) -> None:
        # The second click of a double click arrives before its button is disabled.
        if self._at + by >= 0 and (by < 0 or not self.next.disabled):
            self._show(self._at + by)

    def _show(self, at: int) -> None:
        trial = self._trials[at] if at < len(self._trials) else ()
        videos = [self.study.video(item.video).read_bytes() for item in trial]
        self._at, self._trial = at, trial
        for side, screen in enumerate(self.screens):
            # Two sound tracks at once would be heard as neither.
            screen.show(
                videos[side], autoplay=len(trial) == 1 or not self.study.sound
            ) if trial else screen.clear()
        self._stage.layout.display = None if trial else "none"
        done = "All done, and saved. Thank you!"
        self._progress.value = f"{at + 1} of {len(self._trials)}" if trial else f"<b>{done}</b>"
        self._mark()

    def _answer(self, side: int, question: str, rating: int) -> None:
        self.study.answer(self._rater, self._trial[side].video, rating, question)
        self._mark()

    def _mark(self) -> None:
        """Light up what is on disk, so that an answer that could not be saved does not look given."""
        given = self.study.given(self._rater)
        chosen = {
            (side, question): given.get((self._trial[side].video, question)) if self._trial else None
            for side, question in self.choices
        }
        for place, buttons in self.choices.items():
            for rating, button in enumerate(buttons, 1):
                button.button_style = "primary" if rating == chosen[place] else ""
        self.back.disabled, self.next.disabled = self._at == 0, None in chosen.values()

    def still(self) -> str:
        design = self.study.design
        scale = display.text(
            " · ".join(button.description for button in self.choices[0, design.questions[0]])
        )
        return "".join(f"<p><b>{display.text(question)}</b> {scale}</p>" for question in design.questions)
