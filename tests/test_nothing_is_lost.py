"""No output replaces footage, a library or an input, and nothing private outlives its footage."""

import errno
import os
import shutil
import signal
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import pytest
from sounds import read_samples, scripted, tone, write_film
from videos import drifting, read_frames, write_video

import skaldkit as sk
from skaldkit import experiments
from skaldkit.cli import main
from skaldkit.errors import FileError, OptionError

QUIET = {"progress": False}


@pytest.fixture(scope="module")
def made(tmp_path_factory):
    folder = tmp_path_factory.mktemp("project")
    (folder / "footage").mkdir()
    for name in ("rocket", "towers"):
        write_video(folder / f"footage/{name}.mp4", drifting(name, 12), rate=4)
    library = sk.Library(folder / "LIB")
    library.add(folder / "footage", **QUIET)
    sk.assemble(library, "A rocket.", folder=folder / "footage/rocket.mp4").export(folder / "e.otio")
    (folder / "s.xml").write_text("A rocket.")
    data = experiments.simulated(12, 20)
    data.save(folder / "d")
    experiments.make_tasks(data, "own", 2).save(folder / "t.jsonl")
    (folder / "run").mkdir()
    sk.load_scorer().save(folder / "run/scorer.safetensors")
    return folder


@pytest.fixture
def project(made, tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(made, tmp_path / "project"))
    monkeypatch.setenv("SKALDKIT_CACHE", str(tmp_path / "cache"))
    return Path.cwd()


@pytest.fixture
def film(tmp_path):
    return write_film(tmp_path / "source.mp4", 50, tone(300, 2))


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


@pytest.mark.parametrize(
    "command",
    [
        "render e.otio -o footage/towers.mp4",
        "render e.otio -o footage/rocket.mp4 --overwrite",
        "assemble LIB s.xml -o footage/towers.mp4 --overwrite --folder footage/rocket.mp4",
        "curate LIB -o LIB/library.sqlite",
        "curate LIB -o footage/towers.mp4",
        "evaluate --data d --task t.jsonl -o t.jsonl",
        "evaluate run --data d --task t.jsonl -o run/scorer.safetensors",
        "tasks --data d -o ./d",
        "render e.otio --as-saved -o e.otio",
        "assemble LIB s.xml -o s.xml",
        "train relational --quick --data d --start-from run -o run",
    ],
)
def test_no_command_replaces_footage_a_library_or_its_input(project, capsys, command):
    before = contents(project)
    assert main(command.split()) == 1
    assert "would overwrite" in capsys.readouterr().err
    assert contents(project) == before


@pytest.mark.parametrize("name", ["a.mp4", "a.MOV"])
def test_our_own_video_is_replaced_and_another_only_when_asked(film, tmp_path, name):
    target = write_film(tmp_path / name, 9)
    with pytest.raises(FileError, match="overwrite=True"):
        sk.Edit.from_cuts([(film, 0, 0.2)]).render(target, **QUIET)
    assert len(read_frames(target)) == 9
    sk.Edit.from_cuts([(film, 0, 0.2)]).render(target, overwrite=True, **QUIET)
    with pytest.raises(FileError, match="would overwrite a video"):
        sk.Style().save(target)
    assert len(read_frames(sk.Edit.from_cuts([(film, 0, 0.4)]).render(target, **QUIET))) == 10


def test_a_render_that_became_footage_is_safe_from_a_saved_edit(project):
    library = sk.Library("LIB")
    sk.assemble(library, "A rocket.").save("mine.otio")
    library.add(sk.Edit.load("mine.otio").render("footage/earlier.mp4", **QUIET), **QUIET)
    with pytest.raises(FileError, match="its library"):
        sk.Edit.load("mine.otio").render("footage/earlier.mp4")


def test_clearing_the_cache_costs_neither_the_voice_nor_the_right_to_our_subtitles(project, tmp_path):
    edit = sk.assemble("LIB", "A rocket.", voice="en_US-ljspeech-medium")
    sk.assemble("LIB", "Towers at night.").render("a.mp4", subtitles=True, **QUIET)
    shutil.rmtree(tmp_path / "cache")
    assert np.abs(read_samples(edit.render("a.mp4", subtitles=True, **QUIET))).max() > 0.1
    assert "A rocket." in Path("a.srt").read_text()
    assert sk.Edit.load(edit.save("a.otio")) == edit


def test_old_subtitles_go_with_the_old_video_unless_they_were_edited(film, tmp_path):
    edit, target = scripted([(film, 0, 0.2)], ["One."]), tmp_path / "a.mp4"

    def beside(**options):
        edit.render(target, **options, **QUIET)
        return sorted(path.suffix for path in tmp_path.glob("a.*"))

    assert beside(subtitles="srt") == [".mp4", ".srt"]
    assert beside(subtitles="vtt") == [".mp4", ".vtt"]
    assert beside() == [".mp4"]
    (tmp_path / "a.srt").write_text("My own.")
    with pytest.warns(sk.SkaldWarning, match="Players may show it"):
        assert beside() == [".mp4", ".srt"]


def test_a_render_is_kept_when_a_player_holds_the_target_open(film, tmp_path, monkeypatch):
    def refuse(*_):
        raise PermissionError(errno.EACCES, "Access is denied")

    target = sk.Edit.from_cuts([(film, 0, 0.2)]).render(tmp_path / "a.mp4", **QUIET)
    monkeypatch.setattr(Path, "replace", refuse)
    with pytest.raises(FileError, match=r"kept as .*a \(2\)\.mp4"):
        sk.Edit.from_cuts([(film, 0, 0.4)]).render(target, **QUIET)
    assert [len(read_frames(path)) for path in (target, tmp_path / "a (2).mp4")] == [5, 10]


def test_the_next_write_removes_a_killed_renders_draft_and_no_live_one(film, tmp_path):
    code = "import skaldkit as sk, sys; sk.Edit.from_cuts([(sys.argv[1], 0, 2)] * 5000).render(sys.argv[2])"
    with subprocess.Popen([sys.executable, "-c", code, film, tmp_path / "a.mp4"]) as process:
        while not list(tmp_path.glob(".*")):
            assert process.poll() is None
            time.sleep(0.02)
        sk.Style().save(tmp_path / "style.json")
        assert len(list(tmp_path.glob(".*"))) == 1
        process.send_signal(signal.SIGKILL)
    sk.Style().save(tmp_path / "style.json")
    assert not list(tmp_path.glob(".*"))


def test_an_export_holds_only_what_plays_and_a_save_the_rest(project):
    edit = sk.assemble("LIB", "A rocket.")
    exported = edit.export("theirs.otio").read_text()
    assert "towers" not in exported and "LIB" not in exported and "/9j/" not in exported  # a JPEG in base64
    assert sk.Edit.load("theirs.otio").clips.equals(edit.clips)
    assert sk.Edit.load(edit.save("mine.otio")).swap(0).clips["path"][0].endswith("towers.mp4")
    with pytest.raises(OptionError, match="otio"):
        edit.save("mine.xml")
    with pytest.raises(FileError, match="would lose its runners-up"):
        edit.export("mine.otio")


@pytest.mark.parametrize("forget", ["overwrite", "remove"])
def test_nothing_of_forgotten_footage_stays_in_the_library_or_the_cache(project, forget):
    library = sk.Library("LIB")
    shot = library.select(folder="footage/towers.mp4").index[0]
    [jpeg], proxy = library.thumbnails([shot]), library.proxy(shot)
    library.put_features("note", "1", {shot: b"a private note"})
    if forget == "overwrite":
        write_video("footage/towers.mp4", drifting("cockatoo", 12), rate=4)
        library.add("footage", **QUIET)
    else:
        library.remove("footage/towers.mp4")
    stored = Path("LIB/library.sqlite").read_bytes()
    assert not any(trace in stored for trace in (jpeg[-64:], jpeg[800:864], b"a private note"))
    assert not proxy.exists()


def test_a_full_temporary_folder_is_not_blamed_on_the_target(film, tmp_path, monkeypatch):
    def full():
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    monkeypatch.setattr(tempfile, "TemporaryFile", full)
    with pytest.raises(FileError, match=r"temporary folder .*No space.*TMPDIR"):
        sk.Edit.from_cuts([(film, 0, 0.2)]).render(tmp_path / "a.mp4", **QUIET)


def test_a_cache_or_a_run_folder_that_cannot_be_written_is_named(project, monkeypatch, capsys):
    assert main(["train", "relational", "--quick", "--data", "d", "-o", "s.xml/run"]) == 1
    assert "Cannot write s.xml/run" in capsys.readouterr().err
    monkeypatch.setenv("SKALDKIT_CACHE", "s.xml/cache")
    assert main(["demo"]) == 1
    assert "Set SKALDKIT_CACHE" in capsys.readouterr().err


def test_a_command_finishes_quietly_when_its_reader_has_gone(project):
    command = [sys.executable, "-m", "skaldkit", "assemble", "LIB", "s.xml", "-o", "new.otio"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True) as process:
        process.stdout.close()
        assert "Error" not in process.stderr.read()
    assert process.returncode == 0 and Path("new.otio").exists()
