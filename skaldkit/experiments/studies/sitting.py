"""One rater's way through a study."""

from skaldkit.errors import OptionError, check_whole
from skaldkit.experiments.studies.design import rater_name, tidy
from skaldkit.experiments.studies.study import Study


class Sitting:
    """It opens `at` the rater's first trial that lacks an answer. Past the last one it is closed for good."""

    def __init__(self, study: Study, rater: str) -> None:
        study.check_unchanged()
        self.study, self._rater, self.name = study, rater_name(rater), tidy(rater)
        self.trials, self._given = study.design.trials(rater), study.given(rater)
        self.at = self._first_open()

    @property
    def finished(self) -> bool:
        return self.at == len(self.trials)

    def answered(self, at: int) -> bool:
        return self.study.design.answered(self.trials[at], self._given)

    def rating(self, at: int, side: int, question: str) -> float | None:
        """What is saved for a video of trial `at`."""
        return self._given.get((self.trials[at][side].video, question))

    def answer(self, at: int, side: int, question: str, rating: int) -> None:
        """Save an answer about trial `at`. A click can arrive late, so that need not be the present one."""
        self._check_open()
        video = self.trials[at][side].video
        self.study.answer(self._rater, video, rating, question)
        self._given[video, question] = rating

    def go(self, at: int) -> None:
        """Turn to a trial, or to the end, but never past one that lacks an answer."""
        self._check_open()
        check_whole("The trial", at, 0, self._first_open())
        self.at = at

    def _first_open(self) -> int:
        return next((at for at in range(len(self.trials)) if not self.answered(at)), len(self.trials))

    def _check_open(self) -> None:
        if self.finished:
            raise OptionError(f"{self.name} has finished, so the form takes no more changes.")
