"""The form that raters fill in."""

from collections.abc import Callable
from functools import partial

import ipywidgets as ui

from skaldkit import display
from skaldkit.experiments.studies.sitting import Sitting
from skaldkit.experiments.studies.study import Study
from skaldkit.files import PathLike
from skaldkit.widgets.base import Panel, row
from skaldkit.widgets.screen import Screen


class RatingForm(Panel):
    """A study's videos, one at a time or blind side by side, each rated on its own from 1 to 5.

    Every click is saved at once, and a rater who gives the same name again carries on where they stopped.
    Nothing that reaches the page names a video, its editor or its being golden.

    Each page has buttons of its own, so a click that arrives late still tells whose it is and what it is about.
    """

    def __init__(self, study: Study | PathLike, rater: str = "") -> None:
        self.study = study if isinstance(study, Study) else Study(study)
        super().__init__()
        self.screens: list[Screen] = []
        self.choices: dict[tuple[int, str], list[ui.Button]] = {}  # by side and question
        self._page, self._before, self._stage = ui.VBox(), ui.VBox(), ui.VBox()
        self.lay_out(self._stage)
        self._greet(rater)
        if rater:
            self.start.click()

    def _greet(self, rater: str = "") -> None:
        page = ui.VBox()
        # Sent whole: letter by letter, a click on Start overtakes those that wait for a busy kernel.
        self.name = ui.Text(rater, placeholder="Your name or code", continuous_update=False)
        self.start = self._step(page, "Start", self._start, button_style="primary")
        self._turn(page, [], row(self.name, self.start))

    def _start(self) -> None:
        sitting = Sitting(self.study, self.name.value)
        self._show(sitting, sitting.at)

    def _show(self, sitting: Sitting, at: int) -> None:
        trial = sitting.trials[at] if at < len(sitting.trials) else ()
        videos = [self.study.video(item.video).read_bytes() for item in trial]
        if at != sitting.at:
            sitting.go(at)
        page, design = ui.VBox(), self.study.design
        self.next_rater = self._step(page, "Next rater", self._greet, icon="user")
        # Above and below, since either end of the form may be out of sight.
        heading, foot = (ui.HTML(f"Rating as <b>{display.text(sitting.name)}</b>") for _ in range(2))
        if sitting.finished:
            self._turn(
                page, [], ui.HTML("<b>All done, and saved. Thank you!</b>"), row(foot, self.next_rater)
            )
            return

        def answer(side: int, question: str, rating: int) -> None:
            sitting.answer(at, side, question, rating)
            mark()

        def mark() -> None:
            """Light up what is on disk, so that an answer that could not be saved does not look given."""
            for (side, question), buttons in choices.items():
                for rating, button in enumerate(buttons, 1):
                    button.button_style = "primary" if rating == sitting.rating(at, side, question) else ""
            forward.disabled = not sitting.answered(at)

        choices = self.choices = {}
        screens, columns = [Screen() for _ in trial], []
        for side, screen in enumerate(screens):
            # Two sound tracks at once would be heard as neither.
            screen.show(videos[side], autoplay=len(trial) == 1 or not self.study.sound)
            parts = [screen]
            for question in design.questions:
                choices[side, question] = [
                    self.button(label, partial(answer, side, question, rating))
                    for rating, label in enumerate(self._labels(), 1)
                ]
                parts += [ui.HTML(display.text(question)), row(*choices[side, question])]
            columns.append(
                ui.VBox(parts, layout={"flex": "1 1 0", "max_width": "500px", "padding": "0 8px 0 0"})
            )
        show = partial(self._show, sitting)
        self.back = self._step(page, "Back", partial(show, at - 1), icon="chevron-left", disabled=at == 0)
        self.next = forward = self._step(page, "Next", partial(show, at + 1), icon="chevron-right")
        mark()
        last = ". After Next, your answers are final." if at + 1 == len(sitting.trials) else ""
        progress = ui.HTML(f"{at + 1} of {len(sitting.trials)}{last}", layout={"flex": "1"})
        steps = row(self.back, forward, progress, foot, self.next_rater)
        self._turn(page, screens, heading, ui.HBox(columns), steps)

    def _step(self, page: ui.VBox, label: str, action: Callable[[], None], **options: object) -> ui.Button:
        """A button that leaves `page`. The second click of a double click finds it gone, and does nothing."""
        button, act = ui.Button(description=label, layout={"width": "auto"}, **options), self.guarded(action)
        button.on_click(lambda _: act() if page is self._page and not button.disabled else None)
        return button

    def _turn(self, page: ui.VBox, screens: list[Screen], *parts: ui.Widget) -> None:
        """Swap videos and buttons in one go. The page before stays open for clicks that are on their way."""
        page.children = parts
        self._stage.children = [page]
        for screen in self.screens:
            screen.clear()
        _close(self._before)
        self._before, self._page, self.screens = self._page, page, screens

    def _labels(self) -> list[str]:
        return [f"{rating} {word}".strip() for rating, word in enumerate(self.study.design.scale, 1)]

    def still(self) -> str:
        scale, questions = display.text(" · ".join(self._labels())), self.study.design.questions
        return "".join(f"<p><b>{display.text(question)}</b> {scale}</p>" for question in questions)


def _close(widget: ui.Widget) -> None:
    for part in [
        *getattr(widget, "children", ()),
        *(getattr(widget, name, None) for name in ["layout", "style"]),
    ]:
        if part is not None:
            _close(part)
    widget.close()
