"""The plain words of a script that was written in Markdown, as subtitles or as RTF."""

import html
import re
from collections.abc import Callable

import pysubs2
from markdown_it import MarkdownIt
from striprtf.striprtf import rtf_to_text

from skaldkit.errors import ScriptError

_SUBTITLES = re.compile(r"\A\W*(WEBVTT|\[Script Info\])|^\s*[\d:]+[,.]\d+ *--> *[\d:]+[,.]\d+", re.MULTILINE)
_NOT_SAID = re.compile(  # word times, sounds, and who speaks
    r"<[\d:.]+>|\u2060|\[[^\]]*\]|^\([A-Z ]+\)|\((?i:laugh|sigh|cough|applau|music|inaud)\w*\)"
    r"|[♪♫]|^\s*(?:-\s|>>\s*|[A-Z][A-Z ]+: )"
)
_REFERENCE = re.compile(r"^ {0,3}\[[^\]\n]+\]: *<?(?:\w+://|[./#])\S*.*$", re.MULTILINE)
_MARKDOWN = MarkdownIt("zero").enable(
    ["emphasis", "strikethrough", "link", "image", "backticks", "reference", "escape"]
)


def plain_text(text: str, name: str) -> str:
    """The text of subtitles or of RTF. Any other stays as it is."""
    try:
        if text.lstrip().startswith("{\\rtf"):
            return rtf_to_text(text)
        if _SUBTITLES.search(text[:2000]):
            # A cue that starts with a number is no list.
            return re.sub(r"\n(?=\d+[.)])", " ", "\n".join(words for _, _, words in subtitle_cues(text)))
    except (pysubs2.Pysubs2Error, ValueError, LookupError) as error:
        raise ScriptError(
            f"{name} looks like subtitles or RTF, but is damaged. Save it as plain text."
        ) from error
    return text


def subtitle_cues(text: str) -> list[tuple[float, float, str]]:
    """Start, end and words of each cue. Where captions roll up, a line counts only when it first shows."""
    # pysubs2 would take a WebVTT cue's name, or a note, for the end of the cue before.
    text = re.sub(r"\n\n+(NOTE\b(.+\n?)+|(?!.*-->).+\n(?=.*-->))", "\n\n", text)
    cues, before, ended_ms = [], [""], 0
    for cue in sorted(pysubs2.SSAFile.from_string(text).get_text_events()):
        rows = [kept for row in cue.plaintext.splitlines() if (kept := _NOT_SAID.sub("", row).strip())]
        rolls = cue.start - ended_ms < 50 and (len(rows) > 1 or cue.duration < 50)
        if words := " ".join(rows[rolls and rows[:1] == before[-1:] :]):
            cues.append((cue.start / 1000, cue.end / 1000, html.unescape(words)))
        before, ended_ms = rows, cue.end
    return cues


def without_markdown(text: str) -> tuple[str, Callable[[str], str]]:
    """The text less its block markup, and a function that takes emphasis and links out of a paragraph of it."""
    known: dict[str, object] = {}
    _MARKDOWN.parse("\n".join(_REFERENCE.findall(text)), known)

    def inline(paragraph: str) -> str:
        starred = re.sub(r"(?<=[A-Za-z\d])\*+(?=[A-Za-z\d])", lambda own: "\ue001" * len(own[0]), paragraph)
        [whole] = _MARKDOWN.parseInline(starred, known)  # 2*3*4 is no emphasis
        words = (token.content for token in whole.children or [] if token.type != "image")
        return " ".join("".join(words).replace("\ue001", "*").split())

    # Footnotes, ticks.
    text = re.sub(r"(?m)^\[\^\w+\]:.*$|\[\^\w+\]|(?<=^[-*+] )\[[ xX]\] ", "", _REFERENCE.sub("", text))
    text = re.sub(r"<https?://(?:www\.)?([^\s/<>]+)[^\s<>]*>", r"\1", text)  # of an address, its site is said
    return re.sub(r"(?m)^ {0,3}(> ?)+|^```.*$|^.+\n={3,}$", "", text), inline


def without_comments(text: str) -> str:
    """Or front matter. Every other line keeps its number."""
    return re.sub(
        r"(?s)\A---\n\w+:.*?\n---$|<!--(?:(?!<!--).)*?-->",
        lambda gone: "\n" * gone[0].count("\n"),
        text,
        flags=re.M,
    )
