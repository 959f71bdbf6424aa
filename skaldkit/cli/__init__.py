"""The command line. Each module registers its commands, and imports what they need only when they run."""

import argparse
import io
import sys
import warnings
from collections.abc import Sequence
from importlib import import_module

from skaldkit import SkaldError, SkaldWarning, __version__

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
    if isinstance(sys.stdout, io.TextIOWrapper):  # a file's name must not be what fails a command
        sys.stdout.reconfigure(errors="backslashreplace")
    with warnings.catch_warnings():
        warnings.simplefilter("always", SkaldWarning)
        warnings.showwarning = lambda message, *_, **__: print(f"Warning: {message}", file=sys.stderr)
        try:
            return options.run(options) or 0
        except SkaldError as error:
            print(f"Error: {error}", file=sys.stderr)
            return 1
        except KeyboardInterrupt:
            print("Interrupted. What was finished is saved.", file=sys.stderr)
            return 130
