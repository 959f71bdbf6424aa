"""An edit as pictures under their sentences: HTML for a notebook, and text for a terminal."""

from itertools import groupby

from skaldkit import display
from skaldkit.editing.edit import Clip, Edit
from skaldkit.errors import SkaldError
from skaldkit.footage.pictures import THUMBNAIL_BOX, thumbnail, to_rgb
from skaldkit.footage.video import Video

LONGEST_PLAYER_S = 120  # a longer preview would keep the cell waiting
WEAK = "weak match: nothing in the footage shows this well"


def edit_html(edit: Edit) -> str:
    """The storyboard, or the table of clips where their pictures cannot be had."""
    try:
        return storyboard_html(edit)
    except SkaldError as error:
        return f"{edit.clips.to_html()}<p>{display.text(error)}</p>"


def show(edit: Edit) -> None:
    """Display a storyboard, which is saved with the notebook, and under it a player, which is not."""
    from IPython.display import display as output

    from skaldkit.editing.render import preview

    output({"text/plain": repr(edit), "text/html": edit_html(edit)}, raw=True)
    if edit.duration_s > LONGEST_PLAYER_S:
        print("Too long to play here: call edit.render(path).")
        return
    try:
        player = display.player()
        player.value = preview(edit)
    except SkaldError as error:
        print(error)
    else:
        output(player._repr_mimebundle_() | {"text/plain": "Run this cell to play the edit."}, raw=True)


def storyboard_html(edit: Edit) -> str:
    blocks = []
    shown = list(enumerate(edit.timeline))[: 4 * display.MOST_PICTURES]
    for number, clips in groupby(shown, key=lambda item: item[1].sentence):
        sentence = None if number is None else edit.sentences[number]
        weak = bool(sentence and sentence.weak_match)
        cards = [display.card(picture_of(clip), *captions(at, clip), alert=weak) for at, clip in clips]
        words = display.text(_said(edit, number))
        words += f'<br><b style="color:{display.ALERT}">{WEAK}</b>' if weak else ""
        within = "width:0;min-width:100%;padding:0 3px"  # the sentence wraps to the width of its pictures
        blocks.append(f'<div>{display.grid(cards, 4)}<div style="{within}">{words}</div></div>')
    more = f" The first {len(shown)} are shown." if len(shown) < len(edit.timeline) else ""
    return f"<p><b>{summary(edit)}</b>{more}</p>{display.grid(blocks, 14)}"


def storyboard_text(edit: Edit) -> str:
    lines = []
    for number, clips in groupby(enumerate(edit.timeline), key=lambda item: item[1].sentence):
        if number is not None:
            lines.append(_said(edit, number) + (f"  <- {WEAK}" if edit.sentences[number].weak_match else ""))
        lines += ["    " + "  ".join(filter(None, captions(at, clip))) for at, clip in clips]
    return "\n".join([*lines, summary(edit)])


def summary(edit: Edit) -> str:
    parts = [f"{len(edit.timeline)} clips", f"{edit.duration_s:.1f} s"]
    if edit.rating is not None:
        scale = " (pseudo-label scale)" if edit.rating_scale == "pseudo-label" else ""
        parts.append(f"coherence {edit.rating:.1f} of 5{scale}")
    if len(edit.timeline) > 2 and edit.weakest_cut is not None:
        parts.append(f"weakest cut into clip {edit.weakest_cut}")
    return ", ".join(parts) + "."


def captions(number: int, clip: Clip) -> tuple[str, str]:
    """Which clip this is, and where it comes from."""
    similarity = "" if clip.shot.similarity is None else f" · match {clip.shot.similarity:.2f}"
    return (
        f"{number} · {clip.shot.source.path.name}",
        f"{display.clock(clip.start_s)}–{display.clock(clip.end_s)}{similarity}",
    )


def picture_of(clip: Clip) -> bytes:
    """A JPEG of a clip's shot."""
    if clip.shot.thumbnail:
        return clip.shot.thumbnail
    clip.shot.source.check()
    with Video(clip.shot.source.path) as video:
        return thumbnail(to_rgb(video.frame_at((clip.start_s + clip.end_s) / 2), THUMBNAIL_BOX))


def _said(edit: Edit, number: int | None) -> str:
    if number is None:
        return ""
    sentence = edit.sentences[number]
    return sentence.text if sentence.query == sentence.text else f"[{sentence.query}] {sentence.text}"
