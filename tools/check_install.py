"""Install the committed package outside the checkout, from a wheel and from a git URL, and run its demo.

The environment is new and has no extra, so a dependency or a data file that the package forgets fails here.
"""

import os
import subprocess
import sys
import tempfile
from pathlib import Path

import av

CHECKOUT = Path(__file__).resolve().parent.parent


def check(folder: Path) -> None:
    def run(*command: object, **settings: str) -> None:
        subprocess.run(list(map(str, command)), cwd=folder, env=os.environ | settings, check=True)

    run(sys.executable, "-m", "build", "--quiet", "--wheel", "--outdir", folder, CHECKOUT)
    run(sys.executable, "-m", "venv", "environment")
    programs = folder / "environment" / ("Scripts" if os.name == "nt" else "bin")
    for name, package in {"wheel": next(folder.glob("*.whl")), "git": f"git+{CHECKOUT.as_uri()}"}.items():
        run(programs / "python", "-m", "pip", "install", "-qq", package)
        run(programs / "skaldkit", "demo", "-o", f"{name}.mp4", SKALDKIT_CACHE=str(folder / name))
        with av.open(str(folder / f"{name}.mp4")) as video:
            frames = sum(1 for _ in video.decode(video=0))
            if frames < 400 or not video.streams.audio:
                sys.exit(
                    f"The demo from the {name} has {frames} frames and {len(video.streams.audio)} sound tracks."
                )
        print(f"The demo works from the {name}: {frames} frames.")
        run(programs / "python", "-m", "pip", "uninstall", "-qq", "--yes", "skaldkit")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        check(Path(scratch))
