import pytest
from hypothesis import given, strategies as st

from skaldkit.errors import ScriptError
from skaldkit.script import Line, as_typed, read_script, without_line


def quote(words, **more):
    return Line(words, words, quoted=True, **more)


@pytest.mark.parametrize(
    ("script", "expected"),
    [
        (
            "[title: The *long* [dark] night]\nDawn.",
            [Line(title="The *long* [dark] night"), Line("Dawn.", "Dawn.")],
        ),
        ("[title: Dr. No] [a crowd] It ended.", [Line("It ended.", "a crowd", title="Dr. No")]),
        ("[a crowd] [Name : Bo] It ended.", [Line("It ended.", "a crowd", name="Bo")]),
        ("[name: Bo]\n[quote: We left.\nAll of us.]", [quote("We left. All of us.", name="Bo")]),
        ("[QUOTE: “hi there”] [name: Bo]\nNext.", [quote("hi there", name="Bo"), Line("Next.", "Next.")]),
        (
            "She said [quote: no] and left.",
            [Line("She said", "She said"), quote("no"), Line("and left.", "and left.")],
        ),
        (
            "[clip: take 2.mp4 0:12–0:17,5]\nNext.",
            [Line(clip="take 2.mp4", clip_s=(12, 17.5)), Line("Next.", "Next.")],
        ),
        (
            "[clip: 2026-03.jpg] Look. [pause: 1.5 s]",
            [Line("Look.", "Look.", clip="2026-03.jpg"), Line(pause_s=1.5)],
        ),
        (
            "[title card] Hi. [wide shot: a clip of a dog]",
            [Line("Hi.", "title card"), Line("", "wide shot: a clip of a dog")],
        ),
        (
            ["[title: A] One. Two.", "[pause: 2]"],
            [Line("One. Two.", "One. Two.", title="A"), Line(pause_s=2)],
        ),
    ],
)
def test_a_direction_goes_with_its_sentence(script, expected):
    assert read_script(script) == expected


@pytest.mark.parametrize(
    "typed",
    [
        *[
            "[qoute: hello]",
            "[titel: Dawn]",
            "[puase: 2]",
            "[quote we never did]",
            "[pause 2]",
            "[title The end]",
        ],
        *[
            "[clip a.mp4 0:01-0:02]",
            "[title:]",
            "[name: Jane",
            "[pause: two]",
            "[pause: -1]",
            "[pause: 9999]",
        ],
        *["[clip: a.mp4 0:17-0:12]", "[clip: a.mp4 0:12]", f"[title: {'x' * 301}]", "[name: Nobody]"],
    ],
    ids=lambda typed: typed[:24],
)
def test_a_bad_direction_is_refused_with_its_line(typed):
    with pytest.raises(ScriptError, match=r"^Line 4 of the script: "):
        read_script(f"# Heading\nIt began.\n\n{typed}\n")


words = st.sampled_from(["Dawn", "Dr. Lee, mayor", "50% *off*", "a: b", "東京"])
shown = st.sampled_from(
    [
        "It ended.",
        "[a crowd] Go on.",
        "[the sea]",
        "[quote: we won]",
        "[clip: a b.mov 1:02-1:03.25]",
        "[pause: 2]",
    ]
)
lines = st.builds(
    lambda title, name, rest: f"{title}{name}{rest}",
    st.just("") | words.map("[title: {}] ".format),
    st.just("") | words.map("[name: {}] ".format),
    shown,
)


@given(st.lists(lines, min_size=2, max_size=6), st.data())
def test_lines_are_written_as_they_are_read_and_one_can_be_taken_out(typed, data):
    script = "\n\n".join(typed)
    read = read_script(script)
    assert len(read) == len(typed)
    assert read_script(as_typed(read)) == read
    gone = data.draw(st.integers(0, len(read) - 1))
    assert read_script(without_line(script, gone)) == read[:gone] + read[gone + 1 :]
