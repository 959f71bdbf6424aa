"""Checks before an edit is written: that its media are as they were, and that none is overwritten."""

from functools import partial
from pathlib import Path

from skaldkit.editing.edit import Edit, Sound
from skaldkit.errors import FileError, FootageError
from skaldkit.files import fingerprint

_SHOWN = 10


def check_media(edit: Edit) -> None:
    """Raise, naming every file that the edit plays and that has changed or gone."""
    checks = [source.check for source in dict.fromkeys(clip.shot.source for clip in edit.timeline)]
    checks += [partial(check_sound, sound) for sound in {sound.path: sound for sound in edit.sounds}.values()]
    problems = []
    for check in checks:
        try:
            check()
        except FootageError as error:
            problems.append(str(error))
    if problems:
        more = [f"And {len(problems) - _SHOWN} more."] if len(problems) > _SHOWN else []
        raise FootageError("\n".join(problems[:_SHOWN] + more))


def check_sound(sound: Sound) -> None:
    if not sound.path.is_file() or fingerprint(sound.path) != sound.fingerprint:
        state = "has changed" if sound.path.is_file() else "is gone"
        raise FootageError(f"{sound.path}, the edit's {sound.role}, {state}. Put it back, or assemble again.")


def check_target(edit: Edit, target: Path) -> None:
    """Refuse to write over one of the edit's own files or its library's footage, under any name or link."""
    if not target.exists():
        return
    inputs = {shot.source.path for clip in edit.timeline for shot in (clip.shot, *clip.runners_up)}
    for path in inputs | {sound.path for sound in edit.sounds} | set(map(Path, edit.other_footage)):
        if path.exists() and target.samefile(path):
            raise FileError(
                f"Writing {target} would overwrite {path}, a source of this edit or its library. Choose another name."
            )
