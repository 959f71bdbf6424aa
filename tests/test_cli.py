import subprocess
import sys

import av
import pytest

import skaldkit as sk
from skaldkit.cli import main


def run(capsys, *arguments):
    status = main(list(map(str, arguments)))
    return status, *capsys.readouterr()


def test_from_a_folder_and_a_script_to_a_video(tmp_path, capsys):
    library, script = tmp_path / "trip.library", tmp_path / "script.txt"
    footage = [sk.sample.footage / f"{name}.mp4" for name in ("launch", "towers")]
    script.write_text("A rocket lifts off.\nA chef slices sushi.\n")
    assert "2 added" in run(capsys, "index", *footage, "--library", library)[1]
    assert run(capsys, "search", library, "skyscrapers", "-k", 1)[1].strip().endswith("towers.mp4")
    status, out, _ = run(
        capsys, "assemble", library, script, "-o", tmp_path / "trip.mp4", "--size", "320x180"
    )
    assert status == 0
    assert [line.split("  ")[0] for line in out.splitlines() if "weak match" in line] == [
        "A chef slices sushi."
    ]
    with av.open(str(tmp_path / "trip.mp4")) as video:
        assert video.duration / av.time_base == pytest.approx(4, abs=0.1)
    assert "Forgot" in run(capsys, "remove", library, footage[0])[1]
    assert sk.Library(library).shots["path"].unique().tolist() == [str(footage[1])]


def test_the_demo_has_pictures_sound_and_subtitles(tmp_path, capsys):
    status, out, _ = run(
        capsys, "demo", "-o", tmp_path / "demo.mp4", "--size", "320x180", "--preset", "ultrafast"
    )
    assert status == 0
    assert "weak match" not in out
    with av.open(str(tmp_path / "demo.mp4")) as video:
        assert [stream.type for stream in video.streams] == ["video", "audio", "subtitle"]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("index nowhere --library new", "does not exist"),
        ("index . --library new", "There is no video"),
        ("search new dog", "There is no library"),
        ("assemble empty.library missing.txt -o out.mp4", "No such file"),
        ("assemble empty.library blank.txt -o out.mp4", "blank.txt is empty"),
        ("assemble empty.library script.txt -o out.mp4", "empty.library is empty"),
        ("assemble empty.library script.txt -o out.gif", "must end in"),
    ],
)
def test_bad_input_gets_a_message_and_makes_nothing(tmp_path, monkeypatch, capsys, arguments, message):
    monkeypatch.chdir(tmp_path)
    sk.Library("empty.library")
    (tmp_path / "blank.txt").write_text("\n")
    (tmp_path / "script.txt").write_text("A dog runs.")
    status, _, error = run(capsys, *arguments.split())
    assert (status, len(list(tmp_path.iterdir()))) == (1, 3)
    assert message in error


def loaded_after(code):
    report = "import sys; print(*sorted({'torch', 'pandas', 'av', 'numpy'} & set(sys.modules)))"
    done = subprocess.run(
        [sys.executable, "-c", f"{code}\n{report}"], capture_output=True, text=True, check=True
    )
    return done.stdout.splitlines()[-1].split()


def test_importing_and_asking_for_help_load_nothing_heavy():
    assert loaded_after("from skaldkit.cli import main\ntry: main(['--help'])\nexcept SystemExit: pass") == []


def test_a_second_run_loads_no_model(sample_library):
    code = f"import skaldkit as sk; sk.Library({str(sample_library.path)!r}).add(sk.sample.footage)"
    assert "torch" not in loaded_after(code)
