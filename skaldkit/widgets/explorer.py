"""The ablation explorer: change a setting, and see what `experiments.sweep` makes of it."""

from __future__ import annotations

from collections.abc import Mapping
from concurrent.futures import Future, ThreadPoolExecutor
from functools import partial
from threading import Event, main_thread
from typing import TYPE_CHECKING

import ipywidgets as ui
import pandas as pd

from skaldkit import display
from skaldkit.coherence import ScoreFunction, load_scorer
from skaldkit.coherence.configs import LCAConfig
from skaldkit.coherence.negatives import KINDS
from skaldkit.errors import OptionError
from skaldkit.experiments.data.dataset import Dataset
from skaldkit.experiments.evaluation import evaluate
from skaldkit.experiments.exploring import READY, RECIPE, TRAINED, Choice, Exploration, Note, position
from skaldkit.experiments.sweeps import Stopped
from skaldkit.experiments.tasks import TEXTS, Tasks
from skaldkit.files import PathLike
from skaldkit.widgets.base import Panel, row
from skaldkit.widgets.beams import TEXT_WEIGHTS
from skaldkit.widgets.drawing import Drawing, labelled, steps

if TYPE_CHECKING:
    from skaldkit.coherence.fitting import Progress

OPENING_BEAMS = [1, 5, 20]  # so that it opens on a curve
STYLE = "<style>.skald-stale { opacity: 0.35; }</style>"  # a plot that does not yet show the settings


class AblationExplorer(Panel):
    """Controls for the search and for the paper's recipe, over a plot of the setting that was moved last.

    Search settings need no training. A new training setting trains `config` on `data` in the background,
    so that the notebook stays usable. What is finished or stopped is kept in `cache`, and is there
    again after a restart. A kernel trains for one explorer at a time: using another stops the run.

    tasks: one set, or several by name. The text weight counts only in those that have captions.
    scorer: the ready-made scorer; the default one if left out.
    """

    # Shared, since the explorer of a cell that is run again lives on with no Stop button in sight.
    _worker, _latest = ThreadPoolExecutor(1), Event()

    def __init__(
        self,
        tasks: Tasks | Mapping[str, Tasks],
        data: Dataset,
        *,
        scorer: ScoreFunction | None = None,
        config: LCAConfig | None = None,
        cache: PathLike | None = None,
    ) -> None:
        super().__init__()
        self._tasks = {tasks.kind: tasks} if isinstance(tasks, Tasks) else dict(tasks)
        if not self._tasks or not all(isinstance(each, Tasks) for each in self._tasks.values()):
            raise OptionError("The explorer needs tasks from experiments.make_tasks: one set, or a dict.")
        config = config or LCAConfig.quick()
        self._exploration = Exploration(self._tasks, data, scorer or load_scorer(), config, cache)
        self._chance: dict[str, float] = {}
        self._x = "beam_size"

        self.controls = {
            "tasks": ui.Dropdown(**labelled("tasks", options=list(self._tasks))),
            "scorer": ui.Dropdown(**labelled("scorer", options=[READY, RECIPE])),
            "beam_size": steps("beam size", [1, 2, 5, 10, 20, 50], OPENING_BEAMS[-1]),
            "text_weight": steps("text weight", TEXT_WEIGHTS, 4),
            "replacement": steps("replacement", [0.2, 0.4, 0.6, 0.8], config.replacement),
            "decorrelation": steps("decorrelation", [0, 0.5, 1, 5], config.decorrelation),
            "scheme": _dropdown("scheme", ["two-stage", "end-to-end"], config.scheme),
            "negative": _dropdown("negatives", [*dict.fromkeys([*KINDS, config.negative])], config.negative),
        }
        for name, control in self.controls.items():
            self.watch(control, partial(self._ask, name))
        self.bar = ui.FloatProgress(max=1, layout={"width": "200px", "display": "none"})
        self.stop = self.button("Stop", lambda: self._halt.set(), icon="stop", disabled=True)
        self.resume = self.button("Resume", self._ask, icon="play", disabled=True)
        self.summary, self.drawing = ui.HTML(), Drawing()
        self.drawing.layout.display = "none"  # until it has a picture
        self.unfinished = ui.VBox()
        controls = list(self.controls.values())
        self.lay_out(
            row(
                ui.VBox([ui.HTML("<b>Search</b>: needs no training"), *controls[:4]]),
                ui.VBox([ui.HTML(f"<b>Training</b>: for the scorer “{RECIPE}”"), *controls[4:]]),
            ),
            row(self.stop, self.resume, self.bar, self.summary),
            self.status,
            ui.HTML(STYLE, layout={"display": "none"}),
            self.drawing,
            self.unfinished,
        )
        self._take_over()
        self._worker.submit(self._open).result()
        self._ask()
        self.wait()

    @property
    def results(self) -> pd.DataFrame:
        """Everything answered so far, as `sweep` returns it. A setting that did not apply is left empty."""
        return pd.concat([*self._exploration.answers.values()] or [pd.DataFrame()], ignore_index=True)

    def wait(self) -> None:
        """Return once the current settings are answered, stopped or failed."""
        self._pending.result()

    def close(self) -> None:
        """Stop training too, keeping its checkpoint."""
        if hasattr(self, "_halt"):
            self._halt.set()
        super().close()

    def still(self) -> str:
        plot = "" if self.drawing.figure is None else self.drawing.still()
        return f"<p>{self.summary.value}</p>{self.status.value}{plot}"

    def _take_over(self) -> None:
        """Stop whatever this explorer, or another, has under way."""
        before = AblationExplorer._latest
        self._halt = AblationExplorer._latest = Event()
        before.set()

    def _choice(self) -> Choice:
        values = {name: control.value for name, control in self.controls.items()}
        for name in TRAINED:
            self.controls[name].disabled = values["scorer"] != RECIPE
        self.controls["text_weight"].disabled = self._tasks[values["tasks"]].kind not in TEXTS
        return {name: value for name, value in values.items() if not self.controls[name].disabled}

    def _open(self) -> None:
        try:
            for beam_size in OPENING_BEAMS:
                self._exploration.answer(self._choice() | {"beam_size": beam_size})
            self._exploration.recall()
        except Exception as error:
            self.fail(error)

    def _ask(self, moved: str = "") -> None:
        """Drop what is under way, and queue the settings as they now stand."""
        choice = self._choice()
        x = moved if moved not in {"", "tasks", "scorer"} else self._x
        self._x = x if x in choice else "beam_size"
        self._take_over()
        self.resume.disabled = True
        self._pending: Future[None] = self._worker.submit(self._answer, choice, self._x, self._halt)

    def _go_on(self, note: Note) -> None:
        with self.quietly():
            for name, value in {"scorer": RECIPE, **note.settings}.items():
                self.controls[name].value = value
        self._ask()

    def _answer(self, choice: Choice, x: str, halt: Event) -> None:
        if halt is not self._halt:
            return
        try:
            self.summary.value = "Searching…"
            self.drawing.add_class("skald-stale")
            self._list_unfinished(but=choice)
            table = self._exploration.answer(choice, partial(self._progress, halt))
            if halt is self._halt:
                self._draw(table, choice, x)
        except Stopped:
            if halt is self._halt:
                self.summary.value = "Stopped. The steps so far are kept."
                self.resume.disabled = False
        except Exception as error:
            self.summary.value = ""
            self.fail(error)
        finally:
            self.stop.disabled, self.bar.layout.display = True, "none"

    def _list_unfinished(self, but: Choice) -> None:
        """The run of the present settings has the summary and Resume to speak for it."""
        rows = []
        for note in self._exploration.unfinished:
            if not note.settings.items() <= but.items():
                settings = ", ".join(f"{name} {value}" for name, value in note.settings.items())
                state = f"stopped in the {note.reached}" if note.reached else "not finished"
                button = self.button("Go on", partial(self._go_on, note), icon="play")
                rows.append(row(button, ui.HTML(display.text(f"{settings}: {state}"))))
        self.unfinished.children = rows

    def _progress(self, halt: Event, progress: Progress) -> bool:
        self.stop.disabled, self.bar.layout.display = False, None
        if progress.step <= 10 or progress.step % 5 == 0:  # fast steps would flood the page with messages
            self.bar.value = progress.step / progress.steps
            self.summary.value = f"Training, {position(progress)}"
        return halt.is_set() or not main_thread().is_alive()  # a kernel that is closing waits for no run

    def _draw(self, table: pd.DataFrame, choice: Choice, x: str) -> None:
        from skaldkit.widgets import plots

        if (name := choice["tasks"]) not in self._chance:
            random = evaluate(self._tasks[name], {}, baselines=["random"])
            self._chance[name] = random.set_index("metric").loc["IoU", "value"]
        alike = self._exploration.along(choice, x)
        self.drawing.show(plots.sweep(alike, x, chance=self._chance[name], paper=True))
        self.drawing.remove_class("skald-stale").layout.display = None
        self.summary.value = " · ".join(
            f"<b>{each.Index} {each.value:.3f}</b> ({each.low:.3f} to {each.high:.3f})"
            for each in table.set_index("metric").loc[["R@1", "IoU"]].itertuples()
        )


def _dropdown(description: str, options: list[str], value: str) -> ui.Dropdown:
    return ui.Dropdown(**labelled(description, options=options, value=value))
