"""What a script says in brackets, other than a query: [quote: ], [clip: ], [title: ], [name: ] and [pause: ]."""

import re
from dataclasses import replace

from rapidfuzz.distance import OSA

from skaldkit.script.line import Line, has_words

LONGEST_PAUSE_S = 600
LONGEST_CAPTION = 300  # characters of a title or a name
EXAMPLES = {
    "quote": "[quote: the words that were said]",
    "clip": "[clip: interview.mp4 0:12-0:17.5]",
    "title": "[title: The long night]",
    "name": "[name: Jane Doe, harbour master]",
    "pause": "[pause: 2]",
}
# It may be wrapped over lines, and hold brackets of its own. A link in Markdown is none.
BRACKET = re.compile(
    r"\[(?P<inside>(?:[^\[\]\n]|\n(?![ \t]*[\n\[])|\[(?!\w+:)[^\[\]\n]*\])*+)(?P<closed>\]?)(?!\((?:\w+:|[./#]))"
)
_WITHOUT_A_COLON = re.compile(  # and yet no query, as [title card] and [clip of a dog] are
    r"(?i:quote)\s*([\"“‘';=-]|$|\s(?!(on|in|of|from) ))|(?i:pause)\W*(\d|$)|(?i:clip)[ ;=].*\w\.[a-zA-Z]\w{1,3}\b"
    r"|(?i:title|name)(\s*[\"“‘';=]|\s+-|\s+(?!Card|CARD|Tag)[A-Z])"
)
_TIME = r"(?:\d+:){0,2}\d+(?:[.,]\d+)?"
_CLIP = re.compile(
    rf"(?P<file>.+?)(?:,? (?:from )?(?P<start>{_TIME}) ?s? ?(?:[-–—−]+>?|to) ?(?P<end>{_TIME}) ?s?)?"
)


def read_direction(inside: str, closed: bool, where: str) -> Line | None:
    """What one pair of brackets directs, or None if they hold a query or text."""
    line = Line(where=where)
    word, colon, content = (part.strip() for part in inside.replace("：", ":", 1).partition(":"))
    kind, typed = word.lower(), f"[{inside[:60]}{']' * closed}"
    if not colon or kind not in EXAMPLES:
        meant = [known for known in EXAMPLES if colon and OSA.distance(kind, known) <= 1 + (len(kind) > 6)]
        # "game:" is no slip for "name:".
        meant = [known for known in meant if known[0] == kind[0] or sorted(known) == sorted(kind)]
        meant += [known for known in EXAMPLES if kind.startswith(known) and _WITHOUT_A_COLON.match(inside)]
        if meant:
            raise line.error(
                f"{typed} looks like a direction. Write it as {EXAMPLES[meant[0]]}, or reword the query."
            )
        return None
    advice = f"Write it as {EXAMPLES[kind]}."
    if not closed or not (has_words(content) or (content and kind == "title")):
        raise line.error(f"{typed} {'is empty' if closed else 'has no closing ]'}. {advice}")
    if kind == "quote":
        words = _unquoted(content)
        return replace(line, text=words, query=words, quoted=True)
    if kind == "pause":
        seconds = re.fullmatch(r"(\d*[.,]?\d+) ?(s|secs?|seconds?)?", content, re.IGNORECASE)
        if not seconds or not 0.1 <= _seconds(seconds[1]) <= LONGEST_PAUSE_S:
            raise line.error(f"{typed} needs a number of seconds from 0.1 to {LONGEST_PAUSE_S}. {advice}")
        return replace(line, pause_s=_seconds(seconds[1]))
    if kind == "clip":
        parts = _CLIP.fullmatch(content)
        assert parts is not None
        times_s = (_seconds(parts["start"]), _seconds(parts["end"])) if parts["start"] else None
        if re.search(r"\.\w{2,4}[\"”’']?,? [^.]*\d[^a-zA-Z]*$", parts["file"]) or (
            times_s and times_s[0] >= times_s[1]
        ):
            raise line.error(f"{typed} needs a start, and an end after it. {advice}")
        return replace(line, clip=_unquoted(parts["file"]), clip_s=times_s)
    if len(content) > LONGEST_CAPTION:
        raise line.error(f"A {kind} has at most {LONGEST_CAPTION} characters, and this has {len(content):,}.")
    return replace(line, title=content) if kind == "title" else replace(line, name=content)


def joined(first: Line, second: Line) -> Line | None:
    """The one sentence that two parts make, unless both say what to show, say or write."""

    def roles(line: Line) -> list[object]:
        shows = line.quoted or line.clip or line.pause_s or line.query != line.text
        return [shows, line.text or line.pause_s, line.title, line.name]

    if any(one and other for one, other in zip(roles(first), roles(second), strict=True)):
        return None
    given = {name: value for name, value in second.as_fields().items() if value and not getattr(first, name)}
    return replace(first, **given, where=second.where or first.where)


def _unquoted(text: str) -> str:
    return re.sub(r"^[\"“‘'«„](.+)[\"”’'»“]$", r"\1", text).strip()


def _seconds(time: str) -> float:
    return sum(60**at * float(part) for at, part in enumerate(reversed(time.replace(",", ".").split(":"))))
