"""An edit as pictures under their sentences: HTML for a notebook, and text for a terminal."""

from collections.abc import Iterator, Sequence
from itertools import groupby

import numpy as np

from skaldkit import display
from skaldkit.media.photo import open_footage
from skaldkit.media.pictures import THUMBNAIL_BOX, thumbnail, to_rgb
from skaldkit.timeline.parts import Clip, Sentence

MOST_CLIPS = 4 * display.MOST_PICTURES


def as_html(clips: Sequence[Clip], sentences: Sequence[Sentence]) -> str:
    blocks = []
    for said, fault, own in _by_sentence(clips[:MOST_CLIPS], sentences):
        cards = [
            display.card(picture_of(clip), *captions(at, clip), alert=bool(fault) or clip.shot.weak)
            for at, clip in own
        ]
        words = display.text(said)
        words += f'<br><b style="color:{display.ALERT}">{display.text(fault)}</b>' if fault else ""
        within = "width:0;min-width:100%;padding:0 3px"  # the sentence wraps to the width of its pictures
        blocks.append(f'<div>{display.grid(cards, 4)}<div style="{within}">{words}</div></div>')
    more = f"<p>The first {MOST_CLIPS} clips are shown.</p>" if len(clips) > MOST_CLIPS else ""
    return display.grid(blocks, 14) + more


def as_text(clips: Sequence[Clip], sentences: Sequence[Sentence]) -> str:
    lines = []
    for said, fault, own in _by_sentence(clips, sentences):
        lines.append(f"{said}  <- {fault}" if fault else said)
        lines += ["    " + "  ".join(captions(at, clip)) for at, clip in own]
    return "\n".join(filter(None, lines))


def _by_sentence(
    clips: Sequence[Clip], sentences: Sequence[Sentence]
) -> Iterator[tuple[str, str, list[tuple[int, Clip]]]]:
    """Each sentence as it was typed, what is wrong with its pictures, and its clips with their numbers."""
    for number, own in groupby(enumerate(clips), key=lambda item: item[1].sentence):
        sentence = Sentence() if number is None else sentences[number]
        cause = f"{sentence.missing} would show this, but is missing" if sentence.missing else None
        fault = f"weak match: {cause or 'nothing in the footage shows this well'}"
        yield str(sentence), fault if sentence.weak_match else "", list(own)


def captions(number: int, clip: Clip) -> tuple[str, str]:
    """Which clip this is, and where it comes from."""
    similarity = "" if clip.shot.similarity is None else f" · match {clip.shot.similarity:.2f}"
    similarity += " · weak" if clip.shot.weak else ""
    return (
        f"{number} · {clip.shot.source.path.name or 'card'}",
        f"{display.clock(clip.start_s)}–{display.clock(clip.end_s)}{similarity}",
    )


def picture_of(clip: Clip) -> bytes:
    """A JPEG of a clip's shot. That of a card is black, and so is that of a file that is gone."""
    if not (clip.shot.thumbnail or clip.shot.source.path.is_file()):
        return thumbnail(np.zeros((9, 16, 3), np.uint8))
    if clip.shot.thumbnail:
        return clip.shot.thumbnail
    clip.shot.source.check()
    with open_footage(clip.shot.source.path) as video:
        return thumbnail(to_rgb(video.frame_at((clip.start_s + clip.end_s) / 2), THUMBNAIL_BOX))
