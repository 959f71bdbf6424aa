import os

import pandas as pd
import pytest
from hypothesis import given, strategies as st

from skaldkit.cache import cached
from skaldkit.cli import main
from skaldkit.cmve import NEWS, Style
from skaldkit.errors import FileError
from skaldkit.files import fingerprint, one_command, read_text, replacing
from skaldkit.tables import read_table, write_csv


def test_an_interrupted_write_leaves_the_old_file_and_nothing_else(tmp_path):
    target = tmp_path / "film.mp4"
    target.write_text("old")
    with pytest.raises(KeyboardInterrupt), replacing(target) as draft:
        draft.write_text("half")
        raise KeyboardInterrupt
    assert [(path.name, path.read_text()) for path in tmp_path.iterdir()] == [("film.mp4", "old")]


def test_a_binary_file_is_not_taken_for_text(tmp_path):
    (tmp_path / "script.docx").write_bytes(b"PK\x03\x04\x14\0\x06\0" + bytes(range(256)))
    with pytest.raises(FileError, match="not plain text"):
        read_text(tmp_path / "script.docx")


@pytest.mark.parametrize(
    "content",
    [
        b'file,description\na.mp4,"caf\xc3\xa9, at night"\n',
        "My clips\r\n\r\n FILE ;Description;\r\n;;\r\na.mp4; café, at night;\r\n".encode("cp1252"),
        "description\tfile\ncafé, at night\ta.mp4".encode("utf-16"),
    ],
)
def test_a_table_reads_the_same_however_it_was_saved(tmp_path, content):
    (tmp_path / "table.csv").write_bytes(content)
    table = read_table(tmp_path / "table.csv", ["file", "description"])
    assert table.to_dict("records") == [{"file": "a.mp4", "description": "café, at night"}]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("name,text\na,b", "no header with the columns file"),
        ("file,text\na,b,c", "Line 2 .* 3 cells"),
        ("file,File\na,b", "more than one column"),
    ],
)
def test_an_ambiguous_table_names_its_cause(tmp_path, content, message):
    (tmp_path / "table.csv").write_text(content)
    with pytest.raises(FileError, match=message):
        read_table(tmp_path / "table.csv", ["file"])


@given(st.lists(st.text(alphabet="='+-@a,\";1", min_size=1, max_size=6), min_size=1, max_size=5))
def test_exported_text_is_no_formula_and_reads_back(tmp_path_factory, cells):
    path = write_csv(pd.DataFrame({"n": -1, "text": cells}), tmp_path_factory.mktemp("csv") / "out.csv")
    raw = pd.read_csv(path, dtype=str)
    assert not raw["text"].str.startswith(tuple("=+-@")).any()
    assert set(raw["n"]) == {"-1"}
    assert read_table(path, ["n", "text"])["text"].tolist() == cells


def test_the_cache_keeps_to_its_limit_by_dropping_what_was_used_longest_ago(tmp_path, monkeypatch):
    monkeypatch.setenv("SKALDKIT_CACHE", str(tmp_path))
    monkeypatch.setenv("SKALDKIT_CACHE_MB", "0.0025")

    def get(key):
        return cached("test", key, ".bin", lambda path: path.write_bytes(bytes(1000)))

    first, second = get("first"), get("second")
    for age, path in enumerate([first, second]):
        os.utime(path, (age, age))
    get("first")
    assert [path.exists() for path in (get("third"), first, second)] == [True, True, False]


@pytest.mark.parametrize("separator", ",;")
@pytest.mark.parametrize("later", ["b.mp4,two\n", 'b.mp4,"two, too"\nc.mp4,three\n', ""])
def test_an_unclosed_quote_names_its_line(tmp_path, separator, later):
    (tmp_path / "table.csv").write_text(f'"file","text"\na.mp4,"one\n{later}'.replace(",", separator))
    with pytest.raises(FileError, match=r"Line 2 .* quote that is not closed"):
        read_table(tmp_path / "table.csv", ["file", "text"])


def test_a_quoted_cell_may_span_lines(tmp_path):
    (tmp_path / "table.csv").write_text('file;text\na.mp4;"one\n""two"""\nb.mp4;a 12" record')
    assert read_table(tmp_path / "table.csv", ["file"])["text"].to_dict() == {
        2: 'one\n"two"',
        4: 'a 12" record',
    }


@pytest.fixture
def home(tmp_path, monkeypatch):
    """The home folder, with another, which must stay empty, as the working one."""
    for name in ["HOME", "USERPROFILE"]:
        monkeypatch.setenv(name, str(tmp_path / "home"))
    (tmp_path / "work").mkdir()
    monkeypatch.chdir(tmp_path / "work")
    yield tmp_path / "home"
    assert os.listdir() == []  # noqa: PTH208


def test_a_tilde_is_the_home_folder_for_whatever_is_written_or_read(home):
    assert NEWS.save("~/x.json") == home / "x.json"
    assert Style.load("~/x.json") == NEWS
    assert fingerprint("~/x.json") == fingerprint(home / "x.json")
    answers = pd.DataFrame({"rater": ["ada"], "video": "a", "rating": 4})
    assert write_csv(answers, "~/answers/ada.csv") == home / "answers/ada.csv"
    assert main(["ratings", "~/answers", "-o", "~/means.csv"]) == 0
    assert read_table("~/means.csv", ["rating"])["rating"].tolist() == ["4.0"]


def test_an_input_is_kept_however_its_path_is_spelled(home):
    NEWS.save(home / "x.json")
    with one_command(), pytest.raises(FileError, match="which this command reads"):
        Style.load("~/x.json").save(home / "x.json")


def test_a_name_may_begin_with_a_tilde(home):
    path = NEWS.save("~my draft.json")
    assert Style.load("~my draft.json") == NEWS
    path.unlink()
