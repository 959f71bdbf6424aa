"""Commands that make, search and prune a library."""

import sys
from argparse import ArgumentParser, Namespace, _SubParsersAction
from contextlib import ExitStack
from pathlib import Path
from typing import TYPE_CHECKING, Any

from skaldkit.errors import FootageError, OptionError, needs_extra

if TYPE_CHECKING:
    from skaldkit.footage.library import Library


def register(commands: _SubParsersAction) -> None:
    parser = commands.add_parser("index", help="add footage to a library")
    parser.add_argument("footage", nargs="+", type=Path, metavar="FOLDER", help="folders, videos or photos")
    parser.add_argument(
        "--library", required=True, type=Path, metavar="LIB", help="made if it does not exist"
    )
    parser.add_argument("--photos", action="store_true", help="also take the photos in a folder")
    parser.add_argument("--transcribe", action="store_true", help="also keep what is said in the footage")
    _add_encoder_option(parser)
    parser.add_argument("--detector", help="default, or transnetv2:WEIGHTS; also for footage that is indexed")
    parser.add_argument("--search-model", metavar="NAME", help="siglip2: a second, stronger model for search")
    parser.add_argument(
        "--scheduler", metavar="ADDRESS", help="a Dask scheduler whose workers see the same paths"
    )
    parser.set_defaults(run=index)

    parser = commands.add_parser("search", help="find the shots that show something")
    add_library_options(parser)
    parser.add_argument("text", help="what to look for")
    parser.add_argument("--speech", action="store_true", help="look among what is said, not what is shown")
    parser.add_argument("-k", type=int, default=10, help="how many shots to list (default: 10)")
    add_selection_options(parser)
    parser.set_defaults(run=search)

    parser = commands.add_parser("remove", help="make a library forget some footage; no video is deleted")
    add_library_options(parser)
    parser.add_argument("footage", nargs="+", type=Path, metavar="FOLDER", help="folders or video files")
    parser.set_defaults(run=remove)


def add_library_options(parser: ArgumentParser) -> None:
    parser.add_argument("library", type=Path, metavar="LIB", help="a library made by skaldkit index")
    _add_encoder_option(parser)


def open_library(options: Namespace) -> Library:
    from skaldkit.footage.library import Library

    return Library(options.library, encoder=options.encoder, create=False)


def add_selection_options(parser: ArgumentParser) -> None:
    group = parser.add_argument_group("which footage")
    group.add_argument("--folder", type=Path, action="append", help="only footage from here; may be repeated")
    group.add_argument("--since", metavar="YYYY-MM-DD", help="only footage recorded on this day or later")
    group.add_argument("--until", metavar="YYYY-MM-DD", help="only footage recorded on this day or earlier")


def selection(options: Namespace) -> dict[str, Any]:
    return {"folder": options.folder, "since": options.since, "until": options.until}


def index(options: Namespace) -> None:
    from skaldkit.footage.finding import find_videos
    from skaldkit.footage.library import Library

    found = find_videos(options.footage, photos=options.photos)
    if not (found.footage or found.unreadable):  # before a library is made for nothing
        advice = "Add --photos for its photos." if found.passed_over else "Check the path."
        raise FootageError(f"There is no video in {', '.join(map(str, options.footage))}. {advice}")
    with ExitStack() as stack:
        executor = stack.enter_context(cluster_client(options.scheduler)) if options.scheduler else None
        library = Library(options.library, encoder=options.encoder)
        report = library.add(
            options.footage,
            photos=options.photos,
            detector=options.detector,
            search_model=options.search_model,
            executor=executor,
        )
    print(report)
    if not (report.added or report.recognised or report.unchanged):
        raise FootageError("None of the videos could be indexed.")
    print(f"{options.library} holds {len(library):,} shots.")
    if options.transcribe:
        print(f"Files with speech: {len(library.transcribe()):,}.")


def search(options: Namespace) -> None:
    from skaldkit.display import clock

    if options.speech:
        passages = open_library(options).search_speech(options.text, options.k, **selection(options))
        if passages.empty:
            print("Nobody says anything like that.", file=sys.stderr)
        for said in passages.itertuples():
            print(f"{clock(said.start_s)}-{clock(said.end_s)}  {said.path}  {said.text}")
        return
    found = open_library(options).search(options.text, options.k, **selection(options))
    if found.empty:
        print("No shot meets the selection.", file=sys.stderr)
    for shot in found.itertuples():
        print(f"{shot.similarity:.3f}  {shot.Index}  {clock(shot.start_s)}-{clock(shot.end_s)}  {shot.path}")


def remove(options: Namespace) -> None:
    for path in open_library(options).remove(options.footage):
        print(f"Forgot {path}")


def _add_encoder_option(parser: ArgumentParser) -> None:
    parser.add_argument(
        "--encoder", metavar="ARCHITECTURE/WEIGHTS", help="the open_clip model of a new library"
    )


def cluster_client(address: str) -> Any:
    with needs_extra("cluster", "Working on a cluster"):
        from distributed import Client
    try:
        return Client(address, timeout=15)
    except (OSError, ValueError) as error:
        raise OptionError(
            f"No Dask scheduler answers at {address}: {error}. Start one, or check the address."
        ) from error
