"""All that `assemble` can be asked, checked before any slow work."""

import inspect
import os
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, fields
from datetime import date
from functools import cached_property, wraps
from pathlib import Path
from typing import Any, Literal

from skaldkit.cmve import NEWS, Style, Vision
from skaldkit.cmve.scenes import Vocabulary
from skaldkit.cmve.style import MAX_CLIPS_PER_SENTENCE, PACE_RANGE_S, StyleLike, as_style
from skaldkit.coherence.search import MAX_BEAM_SIZE
from skaldkit.editing.scoring import ScorerLike
from skaldkit.errors import OptionError, check_choice, check_range, check_whole, warn_unused
from skaldkit.files import PathLike
from skaldkit.footage.contents import Contents
from skaldkit.footage.finding import Paths, absolute, as_paths
from skaldkit.footage.library import Library
from skaldkit.footage.selection import Moment, Shots, shot_ids
from skaldkit.footage.takes import LONGEST_SHOT_S
from skaldkit.script import MAX_SENTENCES, WORDS_PER_MINUTE, Line, ScriptLike, as_typed, read_script
from skaldkit.timeline.edit import MAX_LENGTH_S, Edit, check_size
from skaldkit.timeline.parts import Transition

MAX_CANDIDATES_PER_SHOT = 200
MAX_VIDEOS = 10_000


@dataclass(frozen=True, eq=False)
class Request:
    """A script is text, a list of sentences, or the Path of a text file.

    A sentence may say what to show apart from what to say: "[a crowd at night] The vote ended late."
    It may hold directions too: [quote: ], [clip: ], [title: ], [name: ] and [pause: ].

    script_folder: where else than in the library a [clip: ] may lie. By default that of the script's file.
    order: "auto" follows the order in which the footage was shot, as far as the script bears it out.
        "footage" insists on that order, and "free" ignores it.
    method, style: "cmve" edits in a `style`: a Style, the path of a saved one, or by default "news".
        Given a style, "skald" combines the two: the style guides the search for coherence.
    candidates: for each position, the shots to choose one from. The script is then optional, and if given
        has a sentence for each position.
    folder, since, until, within: confine the edit to some of the library, as for `Library.select`.
    shots_per_sentence: a fixed number. By default a sentence gets one for every `shot_length_s` it lasts.
    shot_length_s: the pace. By default it is the style's, or else 4 s.
    pins: {(sentence, place in the sentence): shot id}, counted from 0, for shots that must stay.
    scorer: any callable from [batch, shots, dim] to [batch], or a saved scorer's path.
    text_weight: the worth of one standard deviation of text similarity, against the scorer's raw score.
    length_s: the length of the whole edit. Speech keeps its pace, and the pauses take up the difference.
    narrate, voice: speak the script. Naming a Piper voice, or its .onnx file, implies that.
    voice_over: a recording of the script, in which each sentence is found.

    These need a style:
    max_shots_per_sentence: a limit that comes before the pace; "style" is the style's clips per sentence.
    min_shot_s, min_video_s, max_videos: which footage is considered.
    people, face_models, scene_labels, backbone: as for `skaldkit.cmve.Vision`.
    """

    library: Library | PathLike
    script: ScriptLike | None = None
    _: KW_ONLY
    script_folder: PathLike | None = None
    # Rank.
    method: str = "skald"
    order: str = "auto"
    style: StyleLike | None = None
    candidates: Sequence[Shots] | None = None
    folder: Paths | None = None
    since: Moment | None = None
    until: Moment | None = None
    within: Shots | None = None
    # Allocate.
    shots_per_sentence: int | None = None
    shot_length_s: float | None = None
    pins: Mapping[tuple[int, int], str] | None = None
    allow_repeats: bool = False
    # Search.
    scorer: ScorerLike = None
    beam_size: int = 20
    text_weight: float = 4.0
    candidates_per_shot: int = 20
    # Time and sound.
    words_per_minute: float = WORDS_PER_MINUTE
    length_s: float | None = None
    narrate: bool | None = None
    voice: PathLike | None = None
    voice_over: PathLike | None = None
    music: PathLike | None = None
    transition: str = "cut"
    transition_s: float = 0.5
    # In a style.
    max_shots_per_sentence: int | Literal["style"] | None = None
    min_shot_s: float = 0.0
    min_video_s: float = 0.0
    max_videos: int | None = None
    people: PathLike | None = None
    face_models: PathLike | None = None
    scene_labels: Vocabulary | None = None
    backbone: str = "resnet18"
    progress: bool = True

    def __post_init__(self) -> None:
        check_choice("method", self.method, ["skald", "cmve"])
        check_choice("order", self.order, ["auto", "footage", "free"])
        counts = {
            "beam_size": MAX_BEAM_SIZE,
            "candidates_per_shot": MAX_CANDIDATES_PER_SHOT,
            "shots_per_sentence": MAX_CLIPS_PER_SENTENCE,
            "max_shots_per_sentence": MAX_CLIPS_PER_SENTENCE,
            "max_videos": MAX_VIDEOS,
        }
        for name, highest in counts.items():
            by_style = name == "max_shots_per_sentence" and self.max_shots_per_sentence == "style"
            if not by_style and getattr(self, name) is not getattr(Request, name):
                check_whole(name, getattr(self, name), 1, highest)
        check_range("text_weight", self.text_weight, 0, 1000)
        check_range("min_shot_s", self.min_shot_s, 0, LONGEST_SHOT_S)
        check_range("min_video_s", self.min_video_s, 0, MAX_LENGTH_S)
        if self.shot_length_s is not None:
            check_range("shot_length_s", self.shot_length_s, *PACE_RANGE_S)
        Transition(self.transition, self.transition_s)
        self._check_combinations()
        check_size(len(self.lines) * (self.shots_per_sentence or 1), 0)
        for sentence, place in self.pins or {}:
            check_whole("A pin's sentence", sentence, 0, len(self.all_lines) - 1)
            if sentence not in self.searched:
                raise OptionError(
                    f"Sentence {sentence} is pinned, but the script directs what it shows. Unpin it."
                )
            check_whole("A pin's place", place, 0, (self.shots_per_sentence or MAX_CLIPS_PER_SENTENCE) - 1)

    def _check_combinations(self) -> None:
        if self.chosen_style is None:
            if (
                self.limits_footage
                or self.max_shots_per_sentence
                or self.people
                or self.scene_labels is not None
            ):
                raise OptionError(
                    'People, scene labels and film rules need a style. Pass one, such as style="news".'
                )
            warn_unused("without a style", backbone=self._changed("backbone"))
        if not self.people:
            warn_unused("without people", face_models=self.face_models)
        if self.method == "cmve":
            unused = ["beam_size", "text_weight", "candidates_per_shot"]
            warn_unused("in CMVE, which does not search", **{name: self._changed(name) for name in unused})
        if self.narrate is False:
            warn_unused("with narrate=False", voice=self.voice)
        if self.voice_over:
            warn_unused("on a recording", words_per_minute=self._changed("words_per_minute"))
        if self.transition == "cut":
            warn_unused("on cuts", transition_s=self._changed("transition_s") or None)
        if self.order == "footage" and (self.chosen_style or self.candidates is not None):
            raise OptionError(
                'A style or candidates choose their own order. Leave out those, or order="footage".'
            )
        if self.candidates is None:
            if self.script is None:
                raise OptionError(
                    "There is nothing to assemble. Pass a script, or candidates for each position."
                )
            return
        check_range("The number of positions", len(self.candidates), 1, MAX_SENTENCES)
        warn_unused("with candidates", shot_length_s=self.shot_length_s)
        if self.chosen_style is not None:
            raise OptionError("A style finds its own candidates. Confine it with within=, or pass no style.")
        if self.pins or self.shots_per_sentence not in {None, 1}:
            raise OptionError("With candidates, each position is one shot. Pin it by offering it alone.")
        if self.script is None and (self.is_timed or self.music):
            raise OptionError(
                "A length, narration or music needs a script. Pass a sentence for each position."
            )
        if len(self.lines) != len(self.candidates):
            raise OptionError(
                f"There are candidates for {len(self.candidates)} positions, but the script has "
                f"{len(self.lines)} sentences that no direction fills. Give one a position, or no script."
            )

    def _changed(self, name: str) -> object:
        return None if getattr(self, name) == getattr(Request, name) else getattr(self, name)

    @cached_property
    def all_lines(self) -> list[Line]:
        if self.script is None and self.candidates is not None:
            return [Line("", "")] * len(self.candidates)
        return read_script(self._script)  # type: ignore[arg-type]

    @cached_property
    def _script(self) -> ScriptLike | None:
        return list(self.script) if isinstance(self.script, Iterator) else self.script

    @property
    def beside(self) -> Path | None:
        folder = self.script_folder or (isinstance(self.script, os.PathLike) and Path(self.script).parent)
        return absolute(folder) if folder else None

    @property
    def typed(self) -> str:
        return "" if self._script is None else as_typed(self._script)

    def as_data(self, contents: Contents) -> dict[str, Any]:
        """The options that were given, as an edit keeps them. It has its own style and pins, and no scorer's code."""

        def plain(name: str, value: Any) -> Any:
            if name in ("within", "candidates"):
                return (
                    list(shot_ids(contents, value))
                    if name == "within"
                    else [plain("within", own) for own in value]
                )
            if name == "folder" or isinstance(value, os.PathLike):
                return [str(path) for path in as_paths(value)] if name == "folder" else str(absolute(value))
            return value.isoformat() if isinstance(value, date) else value

        own = (
            each
            for each in fields(self)
            if each.name not in ("library", "script", "style", "pins", "progress")
        )
        given = {each.name: value for each in own if (value := getattr(self, each.name)) is not each.default}
        given |= {"script_folder": self.beside} if self.beside else {}
        return {name: plain(name, value) for name, value in given.items() if not callable(value)}

    @cached_property
    def searched(self) -> dict[int, int]:
        """For each sentence whose pictures are searched for, its place among those."""
        numbers = (number for number, line in enumerate(self.all_lines) if not line.directed)
        return {number: place for place, number in enumerate(numbers)}

    @cached_property
    def lines(self) -> list[Line]:
        """Those sentences. The four steps of `assemble` know of no others."""
        return [self.all_lines[number] for number in self.searched]

    @cached_property
    def chosen_style(self) -> Style | None:
        return as_style(self.style) if self.style is not None else NEWS if self.method == "cmve" else None

    @cached_property
    def vision(self) -> Vision:
        return Vision(self.people, self.face_models, self.scene_labels, self.backbone, self.progress)

    @property
    def speaks(self) -> bool:
        return self.voice is not None if self.narrate is None else self.narrate

    @property
    def is_timed(self) -> bool:
        """Whether the sentences' times are exact. Otherwise they bend a little to the footage."""
        return bool(self.length_s or self.speaks or self.voice_over)

    @property
    def limits_footage(self) -> bool:
        return bool(self.min_shot_s or self.min_video_s or self.max_videos)


def called_like[**Arguments](
    kind: Callable[Arguments, Request],
) -> Callable[[Callable[[Request], Edit]], Callable[Arguments, Edit]]:
    """Let a function of one Request be called with its fields, which editors and `help` then show."""

    def decorate(function: Callable[[Request], Edit]) -> Callable[Arguments, Edit]:
        signature = inspect.signature(kind).replace(return_annotation=Edit)

        @wraps(function)
        def call(*arguments: Arguments.args, **options: Arguments.kwargs) -> Edit:
            signature.bind(*arguments, **options)  # so that a mistyped option is not blamed on Request
            return function(kind(*arguments, **options))

        call.__signature__ = signature  # type: ignore[attr-defined]
        call.__doc__ = f"{function.__doc__}\n\n{inspect.getdoc(kind)}"
        return call

    return decorate
