import pytest

from skaldkit.errors import FileError, ScriptError
from skaldkit.script import read_script
from skaldkit.speech import piper

PLAIN = ["Dawn breaks.", "A big rabbit.", "See the towers at night."]
FORMS = {
    "a.md": "---\ntitle: x\n---\n**Dawn breaks.** A *big* rabbit. See [the towers](https://example.com) at night.",
    "b.md": "> __Dawn__ breaks.\n\n<!-- cut? -->\n![](a.png)\n\n"
    "1. A `big` rabbit.\n2. [See][1] the towers at night.\n\n[1]: https://example.com",
    "c.md": "<!-- [pause: never] -->\n- [x] Dawn breaks.[^1]\n- [ ] A big rabbit.\n\n"
    "See the towers at night.\n[^1]: Early.",
    "a.srt": "1\n00:00:01,000 --> 00:00:02,000\n<i>Dawn breaks.</i> A big\n\n"
    "2\n00:00:02,000 --> 00:00:04,000\nrabbit. See the towers\nat night.\n",
    "a.vtt": "WEBVTT\n\nNOTE by hand\n\nfirst\n00:01.000 --> 00:02.000 align:start\n<v Jo>Dawn breaks.\n\n"
    "second\n00:02.000 --> 00:04.000\nA big rabbit. See the towers at night.\n",
    "a.rtf": r"{\rtf1\ansi{\fonttbl\f0\fswiss Helvetica;}\f0\fs24 {\b Dawn} breaks.\par "
    "A big rabbit. See the towers at night.}",
}


def texts(script):
    return [line.text for line in read_script(script)]


@pytest.mark.parametrize("name", FORMS)
def test_markup_is_neither_shown_nor_said(tmp_path, name):
    (tmp_path / name).write_text(FORMS[name])
    assert texts(tmp_path / name) == PLAIN


def test_what_only_looks_like_markup_stays(tmp_path):
    assert texts("It is 2*3*4 <b>in</b> my_file_name, AT&amp;T.") == [
        "It is 2*3*4 <b>in</b> my_file_name, AT&amp;T."
    ]
    (tmp_path / "a.docx").write_bytes(b"PK")
    with pytest.raises(ScriptError, match=r"\.docx file"):
        read_script(tmp_path / "a.docx")


def test_other_writing_is_split_and_timed():
    assert read_script("[a meadow] " + "草" * 44)[0].speaking_time_s() == pytest.approx(10, abs=0.5)
    assert texts("朝が来た。「おはよう！」うさぎが起きた。") == [
        "朝が来た。",
        "「おはよう！」",
        "うさぎが起きた。",
    ]
    assert texts("सुबह हुई। खरगोश जागा।") == ["सुबह हुई।", "खरगोश जागा।"]


@pytest.mark.parametrize(
    "content",
    [
        "Świt nad łąką. Królik się budzi.".encode("cp1250"),
        "Příliš žluťoučký kůň běží přes louku.".encode("cp1250"),
        "Рассвет над лугом. Кролик просыпается.".encode("cp1251"),
        "Güneş doğuyor ve tavşan uyanıyor.".encode("cp1254"),
        "Заря над лугом".encode() + b"\xe9",
        "うさぎがおきた。".encode("shift_jis"),
        "天亮了，兔子醒了。".encode("gbk"),
        "It’s dawn. A caf".encode() + b"\xe9 opens.",
    ],
)
def test_letters_that_cannot_be_told_are_not_guessed(tmp_path, content):
    (tmp_path / "a.txt").write_bytes(content)
    with pytest.raises(FileError, match="UTF-8"):
        read_script(tmp_path / "a.txt")


@pytest.mark.parametrize(
    "text",
    [
        "¿Qué pasó? ¡Él llegó tarde!",
        "Über 5 m³ Schnee für £3, größer als Müllers Haus.",
        "Il a été créé à Noël.",
        "Il a dit «\xa0liberté\xa0», «\xa0égalité\xa0» et «\xa0fraternité\xa0».",
    ],
)
def test_western_windows_text_still_reads(tmp_path, text):
    (tmp_path / "a.txt").write_bytes(text.encode("cp1252"))
    assert " ".join(texts(tmp_path / "a.txt")) == text.replace("\xa0", " ")


@pytest.mark.parametrize(
    ("typed", "said"),
    [
        ("It cost $500", "It cost five hundred dollars"),
        ("$4.50 each", "four dollars and fifty cents each"),
        ("£3 million or €2bn", "three million pounds or two billion euros"),
        ("at 8:00 or 9:05", "at eight o'clock or nine oh five"),
        ("World War II and Henry VIII", "World War two and Henry the eighth"),
        ("a $20 million deal for €4,50", "a twenty million dollar deal for four euros and fifty cents"),
        ("from 1920 onwards, 1960s songs", "from nineteen twenty onwards, nineteen sixties songs"),
        ("Then I laughed 😂👍🏽", "Then I laughed"),
    ],
)
def test_the_voice_reads_as_a_person_does(typed, said):
    voice = piper._load(piper._model_file(piper.VOICE))
    sounds = ["".join(filter(str.isalpha, "".join(*piper._phonemes(voice, text)))) for text in (typed, said)]
    assert len({own.replace("ˈ", "").replace("ˌ", "") for own in sounds}) == 1
