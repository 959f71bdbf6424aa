"""What a draft was started with, so that the same call finds its work again."""

import glob
import hashlib
import os
from pathlib import Path
from typing import Any

import pandas as pd

from skaldkit.editing.history import move
from skaldkit.files import PathLike, fingerprint
from skaldkit.footage.finding import absolute
from skaldkit.footage.library import Library
from skaldkit.script import ScriptLike, as_typed, read_script
from skaldkit.timeline.edit import Edit

Start = ScriptLike | Edit | None
FOLDER = "skaldkit-drafts"


def is_saved_edit(script: object) -> bool:
    return isinstance(script, os.PathLike) and Path(script).suffix.lower() == ".otio"


def usual_file(output: PathLike, library: Library, script: Start, options: dict[str, Any]) -> Path:
    """Where to keep a draft so that the same call finds it again: the saved edit itself, or a file near the output.

    The name tells the options, so that two editors can have one script. A new name takes over the latest work on it.
    """
    folder = absolute(output).parent / FOLDER
    # An export names no library, and is not worked on in place.
    if isinstance(script, os.PathLike) and is_saved_edit(script) and Edit.load(script).library:
        return absolute(script)
    if isinstance(script, Edit):
        clips = [(c.shot.source.fingerprint, c.start_s, c.end_s, c.transition) for c in script.timeline]
        start: object = script.sentences, clips, [own.fingerprint for own in script.sounds], script.style
    elif isinstance(script, os.PathLike):
        start = os.path.relpath(absolute(script), folder), is_saved_edit(script) and fingerprint(script)
    else:
        start = script and as_typed(script)
    inside = (
        library.path.relative_to(folder.parent)
        if library.path.is_relative_to(folder.parent)
        else library.path
    )
    work = f"{Path(output).stem}-{_digest((inside, start))}"
    path = folder / f"{work}-{_digest(sorted(origin_of(None, options).items()))[:4]}.otio"
    earlier = sorted(folder.glob(f"{glob.escape(work)}-????.otio"), key=os.path.getmtime)
    if earlier and not path.exists():
        move(earlier[-1], path)
    return path


def origin_of(script: Start, options: dict[str, Any]) -> dict[str, str]:
    """A digest of the script, if one is given, and of each option that an edit keeps."""
    given = {name: sorted(value) if isinstance(value, set) else value for name, value in options.items()}
    if script is not None and not isinstance(script, Edit) and not is_saved_edit(script):
        given["script"] = list(map(str, read_script(script)))
    left_out = {"pins", *unsaved(options)}
    return {name: _digest(value) for name, value in given.items() if name not in left_out}


def _digest(value: object) -> str:
    return hashlib.sha256(
        os.fsencode(repr(value.to_dict() if isinstance(value, pd.Series) else value))
    ).hexdigest()[:6]


def unsaved(options: dict[str, Any]) -> dict[str, Any]:
    """The options that an edit does not keep."""
    return {name: value for name, value in options.items() if callable(value) or name == "progress"}
