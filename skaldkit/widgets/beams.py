"""Beam search, a position at a time."""

from collections.abc import Sequence
from typing import Any

import ipywidgets as ui

from skaldkit.coherence import ScoreFunction, beam_search
from skaldkit.coherence.abilities import Array
from skaldkit.widgets.base import Panel, row
from skaldkit.widgets.drawing import Drawing, labelled, steps

BEAM_SIZES = [1, 2, 3, 5, 10, 20]
TEXT_WEIGHTS = [0, 0.25, 0.5, 1, 2, 4, 16]


class BeamViewer(Panel):
    """Step through `beam_search(scorer, candidates, **options)`. `result` is the search on show.

    text: `[positions, k]` similarities, which times `text_weight` are the search's bonus.
    pictures, truth, sentences: as for `plots.beam`.
    """

    def __init__(
        self,
        scorer: ScoreFunction,
        candidates: Array,
        *,
        beam_size: int = 5,
        text: Array | None = None,
        text_weight: float = 4,
        pictures: Sequence[Sequence[bytes]] | None = None,
        truth: Sequence[int] | None = None,
        sentences: Sequence[str] | None = None,
        **options: Any,
    ) -> None:
        super().__init__()
        self._scorer, self._candidates, self._text, self._options = scorer, candidates, text, options
        self._shown: dict[str, Any] = {
            "pictures": pictures,
            "truth": truth,
            "sentences": sentences,
            "text": text,
        }
        self.drawing, count = Drawing(), len(candidates)
        position = ui.IntSlider(count, 1, count, **labelled("shots chosen", continuous_update=False))
        self.position = self.watch(position, self._draw)
        self.beam_size = self.watch(steps("beam size", BEAM_SIZES, beam_size), self._search)
        self.text_weight = self.watch(steps("text weight", TEXT_WEIGHTS, text_weight), self._search)
        self.text_weight.disabled = text is None
        self.next = self.button("Next shot", self._step, icon="step-forward")
        self.lay_out(row(self.beam_size, self.text_weight), row(self.position, self.next), self.drawing)
        self._search()

    def still(self) -> str:
        return self.drawing.still()

    def _search(self) -> None:
        self.result = beam_search(
            self._scorer,
            self._candidates,
            beam_size=self.beam_size.value,
            bonus=None if self._text is None else self.text_weight.value * self._text,
            history=True,
            **self._options,
        )
        self._draw()

    def _step(self) -> None:
        self.position.value = self.position.value % self.position.max + 1

    def _draw(self) -> None:
        from skaldkit.widgets import plots

        self.next.description = "Start again" if self.position.value == self.position.max else "Next shot"
        self.drawing.show(plots.beam(self.result, self.position.value, **self._shown))
