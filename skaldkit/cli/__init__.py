"""The command line. Each module registers its commands, and imports what they need only when they run."""

import argparse
import atexit
import gc
import io
import os
import sys
import warnings
from collections.abc import Sequence
from contextlib import redirect_stdout
from importlib import import_module
from pathlib import Path
from typing import TextIO

from skaldkit import __version__
from skaldkit.errors import OptionError, SkaldError, SkaldWarning
from skaldkit.files import as_input, check_target, one_command

OUTPUTS = ["output", "merged", "plot", "save"]  # every argument that names a file to write
GROUPS = ["editing", "output", "footage", "cmve", "research", "ratings"]


def main(arguments: Sequence[str] | None = None) -> int:
    parser = argparse.ArgumentParser(
        prog="skaldkit", description="Turn footage and a script into an edited video."
    )
    parser.add_argument("--version", action="version", version=f"skaldkit {__version__}")
    commands = parser.add_subparsers(title="commands", metavar="COMMAND", required=True)
    for group in GROUPS:
        import_module(f"skaldkit.cli.{group}").register(commands)
    options = parser.parse_args(arguments)
    # As a program, much of its time would go to sweeping the objects that imports make.
    if arguments is None:
        gc.set_threshold(100_000)
        atexit.register(gc.freeze)
    with warnings.catch_warnings(), redirect_stdout(_Output(sys.stdout)), one_command():
        warnings.simplefilter("always", SkaldWarning)
        warnings.showwarning = lambda message, *_, **__: print(f"Warning: {message}", file=sys.stderr)
        try:
            _check_outputs(options)
            return options.run(options) or 0
        except (SkaldError, OSError) as error:
            print(f"Error: {error}", file=sys.stderr)
            return 1
        except KeyboardInterrupt:
            print("Interrupted. What was finished is saved.", file=sys.stderr)
            return 130


def _check_outputs(options: argparse.Namespace) -> None:
    """Before any slow work: no output may replace another, or a file that any other argument names."""
    given = vars(options)
    for name in given.keys() - {*OUTPUTS, "run_folder"}:
        for value in given[name] if isinstance(given[name], list) else [given[name]]:
            if isinstance(value, str | Path):
                as_input(os.path.expanduser(value))  # noqa: PTH111  (it need not be a path)
    outputs = [Path(given[name]).expanduser() for name in OUTPUTS if given.get(name)]
    if len({path.resolve() for path in outputs}) < len(outputs):
        raise OptionError(f"Two outputs are both named {outputs[0]}. Give each its own file.")
    for path in outputs:
        check_target(
            path, videos="any" if given.get("overwrite") else "ours" if "overwrite" in given else "none"
        )


class _Output(io.TextIOBase):
    """Standard output that never fails a command: not over a file's name, nor when `head` has read enough."""

    def __init__(self, stream: TextIO) -> None:
        self._stream = stream
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="backslashreplace")

    def write(self, text: str) -> int:
        try:
            self._stream.write(text)
            self._stream.flush()
        except BrokenPipeError:
            os.dup2(os.open(os.devnull, os.O_WRONLY), self._stream.fileno())
        return len(text)
