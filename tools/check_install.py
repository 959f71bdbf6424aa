"""Install the package as a user would, for the Python that runs this: python tools/check_install.py [TESTS...]

The environment is new, and at each stage holds only what has been installed so far, in the newest releases
that pip picks, so a dependency or a data file that the package forgets fails here.
"""

import os
import shutil
import subprocess
import sys
import tempfile
import venv
from pathlib import Path

CHECKOUT = Path(__file__).resolve().parent.parent
PLAYS = """
import av, sys
with av.open(sys.argv[1]) as video:
    loudest = max(abs(frame.to_ndarray()).max() for frame in video.decode(audio=0))
    assert video.streams.video[0].frames > 400 and loudest > 0.1, (video.streams.video[0].frames, loudest)
"""


def check(folder: Path, tests: list[str]) -> None:
    programs = folder / "environment" / ("Scripts" if os.name == "nt" else "bin")

    def run(program: str, *arguments: object) -> None:
        settings = {
            "SKALDKIT_CACHE": str(folder / "cache"),
            "VIRTUAL_ENV": str(programs.parent),
            "PATH": f"{programs}{os.pathsep}{os.environ['PATH']}",
        }
        command = [programs / program, *map(str, arguments)]
        subprocess.run(command, cwd=folder, env=os.environ | settings, check=True)

    def install(*packages: object) -> None:
        run("python", "-m", "pip", "install", "-qq", *packages)

    def passed(stage: str) -> None:
        print(f"Python {sys.version.split()[0]}: {stage}: passed.", flush=True)

    venv.create(folder / "environment", with_pip=True, symlinks=os.name != "nt")
    install(f"git+{CHECKOUT.as_uri()}")
    run("skaldkit", "demo", "-o", "demo.mp4")
    run("python", "-c", PLAYS, "demo.mp4")
    passed("the demo, from a git URL with no extra")

    run("python", "-m", "pip", "uninstall", "-qq", "--yes", "skaldkit")
    install(f"{CHECKOUT}[all]")  # these two lines are what `make lab` installs
    run("python", CHECKOUT / "tools/install_models.py")
    sample = CHECKOUT / "skaldkit/data/sample"
    run("skaldkit", "index", sample / "footage", "--library", "sample.library")
    run("skaldkit", "assemble", "sample.library", sample / "script.txt", "--narrate", "-o", "spoken.mp4")
    run("python", "-c", PLAYS, "spoken.mp4")
    for name in ("notebooks", "datasets"):
        shutil.copytree(CHECKOUT / name, folder / name, ignore=shutil.ignore_patterns("output"))
    run("jupyter", "execute", "notebooks/08_editing_style.ipynb")
    passed("indexing, narration and lesson 08, with what `make lab` installs")

    if tests:
        install(f"{CHECKOUT}[test]")
        run("pytest", "-q", "-p", "no:cacheprovider", *(CHECKOUT / path for path in tests))


if __name__ == "__main__":
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as scratch:
        check(Path(scratch), sys.argv[1:])
