import textwrap
import warnings
from pathlib import Path

import pytest
from hypothesis import given, strategies as st

from skaldkit.errors import FileError, ScriptError, SkaldWarning
from skaldkit.script import MAX_SENTENCES, Line, read_script

SENTENCES = [
    "Dr. Müller flew to the U.S. on Jan. 5 with J. R. Doe.",
    "The café’s 3.5 million guests asked “why?” and left.",
    "It rained; nobody minded!",
    "She joined the U.S. Navy at 9 a.m. and never looked back.",
]
TYPED = {
    "one line": " ".join(SENTENCES).encode(),
    "byte-order mark": "\n".join(SENTENCES).encode("utf-8-sig"),
    "windows": "\r\n".join(SENTENCES).encode("cp1252"),
    "utf-16": "\r\n".join(SENTENCES).encode("utf-16"),
    "old mac": "\r".join(SENTENCES).encode(),
    "blank lines": ("\n\n" + "  \n\n\t".join(SENTENCES) + "\n\n").encode(),
    "bullets": "".join(f"{bullet} {text}\n" for bullet, text in zip("-*•–", SENTENCES, strict=True)).encode(),
    "numbers": "".join(f"{at}{'.)'[at % 2]} {text}\n" for at, text in enumerate(SENTENCES, 1)).encode(),
    "heading": ("# My film\n\n" + "\n".join(SENTENCES)).encode(),
    **{
        f"wrapped at {width}": textwrap.fill(" ".join(SENTENCES), width).encode()
        for width in (20, 29, 40, 72)
    },
}


def texts(script):
    return [line.text for line in read_script(script)]


@pytest.mark.parametrize("form", TYPED)
def test_a_script_reads_the_same_however_it_was_typed(tmp_path, form):
    (tmp_path / "script.txt").write_bytes(TYPED[form])
    assert texts(tmp_path / "script.txt") == SENTENCES


@pytest.mark.parametrize(
    ("script", "expected"),
    [
        ("He moved to the U.S. The rest stayed.", ["He moved to the U.S.", "The rest stayed."]),
        ("a dog runs\na cat sleeps", ["a dog runs", "a cat sleeps"]),
        ("A dog runs\nA cat sleeps\nA bird sings.", ["A dog runs", "A cat sleeps", "A bird sings."]),
        ("one\ntwo\nthree\nfour\nfive.", ["one", "two", "three", "four", "five."]),
        ("a dog runs. a cat sleeps.", ["a dog runs.", "a cat sleeps."]),
        ("We waited... and waited. Then it came.", ["We waited... and waited.", "Then it came."]),
        ('"Go." He went.', ['"Go."', "He went."]),
        ("He said no. We left.", ["He said no.", "We left."]),
        ("The towers fell at\n10. Nobody saw it.", ["The towers fell at 10.", "Nobody saw it."]),
    ],
)
def test_sentences_end_where_a_reader_ends_them(script, expected):
    assert texts(script) == expected


def test_a_query_is_shown_and_not_spoken():
    script = "[a crowd. At night] The vote ended late. It was close [sic].[a flag]\nWe left.\n\n[the sea]"
    assert read_script(script) == [
        Line("The vote ended late.", "a crowd. At night"),
        Line("It was close [sic].", "It was close [sic]."),
        Line("We left.", "a flag"),
        Line("", "the sea"),
    ]


def test_an_item_of_a_list_is_one_sentence():
    assert texts(["One. Two.", "", "Three"]) == ["One. Two.", "Three"]


def test_speaking_time_follows_the_spoken_words():
    (line,) = read_script("[a very long query that is never said] " + "word " * 10)
    assert line.speaking_time_s(words_per_minute=120) == pytest.approx(5.4)


@pytest.mark.parametrize(
    ("script", "error", "message"),
    [
        (" \n...\n", ScriptError, "is empty"),
        ([], ScriptError, "is empty"),
        ("story.txt", ScriptError, r"Pass Path\('story.txt'\)"),
        (Path("no-such-script.txt"), FileError, "No such file"),
        ("[a dog Runs.", ScriptError, "no closing"),
        ([1, 2], ScriptError, "list of sentences"),
        ("A dog. " * (MAX_SENTENCES + 1), ScriptError, "limit"),
        ("x" * 10_000_000, ScriptError, "limit"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_a_bad_script_names_its_cause(script, error, message):
    with pytest.raises(error, match=message):
        read_script(script)


def test_another_language_is_pointed_out_and_english_is_not(sample_library):
    with pytest.warns(SkaldWarning, match="'de'.*siglip2"):
        sample_library.search("Ein Hund läuft am Strand.")
    with warnings.catch_warnings(action="error", category=SkaldWarning):
        sample_library.search("Angela Merkel in Berlin")


words = st.lists(
    st.sampled_from(["harbour", "Lisbon", "3.5", "Mr. Lee", "it's", "(later)", "café", "e.g. rope"]),
    max_size=14,
)
sentences = st.builds(
    lambda body, stop: " ".join(["The", *body, "sails"]) + stop, words, st.sampled_from(".!?")
)


@given(st.lists(sentences, min_size=1, max_size=8), st.integers(20, 120))
def test_wrapping_never_changes_the_sentences(expected, width):
    assert texts(textwrap.fill(" ".join(expected), width)) == expected


@given(st.text(alphabet='abT .!?"\n,', max_size=80))
def test_splitting_loses_no_letter(text):
    script = f"So {text}"
    assert [c for c in "".join(texts(script)) if c.isalpha()] == [c for c in script if c.isalpha()]


@pytest.mark.parametrize("query", ["?", "...", "…", " ", "🚀"])
def test_a_query_without_words_leaves_its_sentence_to_speak_for_itself(query):
    lines = read_script(f"It began.\n[{query}] Nobody knows why.\nIt ended.")
    assert [(line.text, line.query) for line in lines][1:] == [("Nobody knows why.",) * 2, ("It ended.",) * 2]
