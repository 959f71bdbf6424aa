"""A library and a script become an Edit."""

from collections.abc import Mapping, Sequence
from typing import Literal

from skaldkit.cmve import NEWS, Vision
from skaldkit.cmve.scenes import Vocabulary
from skaldkit.cmve.style import StyleLike, as_style
from skaldkit.coherence.search import MAX_BEAM_SIZE
from skaldkit.editing.building import build_edit
from skaldkit.editing.casting import Casting, Needs
from skaldkit.editing.choosing import MAX_CANDIDATES_PER_SHOT, Search
from skaldkit.editing.matching import KIN_AMONG, Pool, rank_by_text
from skaldkit.editing.offered import offered_edit
from skaldkit.editing.scoring import ScorerLike, scored, scorer_for
from skaldkit.editing.styling import Rules, styled_edit
from skaldkit.editing.timing import Timing, time_script
from skaldkit.errors import LibraryError, OptionError, check_choice, check_range, check_whole
from skaldkit.files import PathLike
from skaldkit.footage.finding import Paths
from skaldkit.footage.library import Library
from skaldkit.footage.selection import Moment, Shots, rows_of
from skaldkit.script import PAUSE_S, WORDS_PER_MINUTE, ScriptLike, read_script
from skaldkit.speech.piper import VOICE
from skaldkit.timeline.edit import Edit
from skaldkit.timeline.parts import Transition

METHODS = ("skald", "cmve")
SHOT_LENGTH_S = 4.0
MAX_SHOTS_PER_SENTENCE = 200
MAX_CLIPS = 10_000


def assemble(
    library: Library | PathLike,
    script: ScriptLike | None = None,
    *,
    method: str = "skald",
    style: StyleLike | None = None,
    candidates: Sequence[Shots] | None = None,
    shots_per_sentence: int | None = None,
    shot_length_s: float | None = None,
    pins: Mapping[tuple[int, int], str] | None = None,
    allow_repeats: bool = False,
    scorer: ScorerLike = None,
    beam_size: int = 20,
    text_weight: float = 4.0,
    candidates_per_shot: int = 20,
    folder: Paths | None = None,
    since: Moment | None = None,
    until: Moment | None = None,
    within: Shots | None = None,
    words_per_minute: float = WORDS_PER_MINUTE,
    length_s: float | None = None,
    narrate: bool = False,
    voice: PathLike = VOICE,
    voice_over: PathLike | None = None,
    music: PathLike | None = None,
    transition: str = "cut",
    transition_s: float = 0.5,
    max_shots_per_sentence: int | Literal["style"] | None = None,
    min_shot_s: float = 0.0,
    min_video_s: float = 0.0,
    max_videos: int | None = None,
    people: PathLike | None = None,
    face_models: PathLike | None = None,
    scene_labels: Vocabulary | None = None,
    backbone: str = "resnet18",
    progress: bool = True,
) -> Edit:
    """Choose shots for each sentence of `script`: text, a list of sentences, or the Path of a text file.

    A sentence may say what to show apart from what to say: "[a crowd at night] The vote ended late."

    method, style: "cmve" edits in a `style`: a Style, the path of a saved one, or by default "news".
        Given a style, "skald" combines the two: the style guides the search for coherence.
    shot_length_s: the pace. By default it is the style's, or else 4 s.
    candidates: for each position, the shots to choose one from. The script is then optional, and if given
        has a sentence for each position.
    shots_per_sentence: a fixed number. By default a sentence gets one for every `shot_length_s` it lasts.
    pins: {(sentence, place in the sentence): shot id}, counted from 0, for shots that must stay.
    scorer: any callable from [batch, shots, dim] to [batch], or a saved scorer's path.
    text_weight: the worth of one standard deviation of text similarity, against the scorer's raw score.
    folder, since, until, within: confine the edit to some of the library, as for `Library.select`.
    words_per_minute, length_s, narrate, voice, voice_over, music: see `skaldkit.editing.timing.time_script`.

    These need a style:
    max_shots_per_sentence: a limit that comes before the pace; "style" is the style's clips per sentence.
    min_shot_s, min_video_s, max_videos: which footage is considered.
    people, face_models, scene_labels, backbone: as for `skaldkit.cmve.Vision`.
    """
    check_choice("method", method, METHODS)
    style = as_style(style) if style is not None else NEWS if method == "cmve" else None
    rules = Rules(max_shots_per_sentence, min_shot_s, min_video_s, max_videos)
    if style is None and (rules != Rules() or people or scene_labels is not None):
        raise OptionError('People, scene labels and film rules need a style. Pass one, such as style="news".')
    if style is not None and candidates is not None:
        raise OptionError("A style finds its own candidates. Confine it with within=, or pass no style.")
    vision = Vision(people, face_models, scene_labels, backbone, progress)
    if shot_length_s is None:
        shot_length_s = style.shot_length_s if style else SHOT_LENGTH_S
    check_whole("beam_size", beam_size, 1, MAX_BEAM_SIZE)
    check_whole("candidates_per_shot", candidates_per_shot, 1, MAX_CANDIDATES_PER_SHOT)
    check_range("text_weight", text_weight, 0, 1000)
    check_range("shot_length_s", shot_length_s, 0.25, 60)
    if shots_per_sentence is not None:
        check_whole("shots_per_sentence", shots_per_sentence, 1, MAX_SHOTS_PER_SENTENCE)
    Transition(transition, transition_s)
    if script is None and candidates is None:
        raise OptionError("There is nothing to assemble. Pass a script, or candidates for each position.")
    if candidates is not None and (pins or shots_per_sentence not in {None, 1}):
        raise OptionError("With candidates, each position is one shot. Pin it by offering it alone.")
    lines = [] if script is None else read_script(script)
    check_range("The number of clips", len(lines) * (shots_per_sentence or 1), 0, MAX_CLIPS)

    library = library if isinstance(library, Library) else Library(library, create=False)
    pool = Pool(library, folder=folder, since=since, until=until, within=within)
    search = Search(scorer_for(library, scorer), beam_size, text_weight, candidates_per_shot)
    narrate = narrate or voice != VOICE
    exact = bool(length_s or narrate or voice_over)
    if not lines and (exact or music):
        raise OptionError("A length, narration or music needs a script. Pass a sentence for each position.")
    queries, timing = None, Timing(())
    if lines:
        timing = time_script(
            lines,
            words_per_minute=words_per_minute,
            length_s=length_s,
            narrate=narrate,
            voice=voice,
            voice_over=voice_over,
            music=music,
        )
        check_range("The number of clips", round(sum(timing.durations_s) / shot_length_s), 0, MAX_CLIPS)
        queries = library.embed_queries([line.query for line in lines])

    slack_s = 0.0 if exact else PAUSE_S
    needs = Needs(timing.durations_s, shot_length_s, shots_per_sentence, slack_s, allow_repeats)
    pinned = _pinned_rows(pool, pins or {}, len(lines), shots_per_sentence)
    if candidates is not None or queries is None:
        edit = offered_edit(
            pool,
            () if candidates is None else candidates,
            lines,
            queries,
            timing,
            search,
            allow_repeats=allow_repeats,
            exact=exact,
        )
    elif style is not None:
        edit = styled_edit(
            *(pool, lines, queries, timing, needs, pinned),
            style=style,
            rules=rules,
            vision=vision,
            search=None if method == "cmve" else search,
            exact=exact,
        )
    else:
        depth = needs.most_clips + len(pinned) + candidates_per_shot + KIN_AMONG
        rankings = rank_by_text(pool, [line.query for line in lines], queries, depth)
        casting = Casting(pool, rankings, needs, pinned)
        search.improve(casting)
        edit = build_edit(pool, lines, queries, rankings, casting.rows, timing, exact=exact)
    return scored(edit, library, search.scorer).with_transitions(transition, transition_s)


def _pinned_rows(
    pool: Pool, pins: Mapping[tuple[int, int], str], sentences: int, shots_per_sentence: int | None
) -> dict[tuple[int, int], int]:
    for sentence, place in pins:
        check_whole("A pin's sentence", sentence, 0, sentences - 1)
        check_whole("A pin's place", place, 0, (shots_per_sentence or MAX_SHOTS_PER_SENTENCE) - 1)
    rows = rows_of(pool.contents, pins.values())
    if len(set(rows)) < len(rows):
        raise OptionError("A shot is pinned in two places. Pin it once.")
    if not pool.present[rows].all():
        raise LibraryError("A pinned shot is missing or outside the selection. Unpin it.")
    return dict(zip(pins, rows.tolist(), strict=True))
