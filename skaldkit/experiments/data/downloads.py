"""Published files, read from SKALDKIT_DATA or downloaded on request, and checked either way."""

import os
from collections.abc import Mapping
from pathlib import Path

import pooch
from tqdm.auto import tqdm

from skaldkit.cache import cache_folder
from skaldkit.errors import FileError


def given_folders(name: str) -> list[Path]:
    """The user's own copy of a data set: $SKALDKIT_DATA/NAME, and any NAME-SOMETHING beside it."""
    root = os.environ.get("SKALDKIT_DATA")
    found = [Path(root, name), *sorted(Path(root).glob(f"{name}-*"))] if root else []
    return [folder for folder in found if folder.is_dir() and found[0].is_dir()]


def checked_files(name: str, checksums: Mapping[str, str | None], url: str, download: bool) -> list[Path]:
    """The path of each file of a data set. The user's own folders are never written to.

    `checksums` are SHA-256 by file name, or None where the caller checks the content.
    """
    given = given_folders(name)
    folders = given or [cache_folder(name)]

    def whole(path: Path) -> bool:
        return path.is_file() and checksums[path.name] in {None, pooch.file_hash(str(path))}

    found = {file: next(filter(whole, (folder / file for folder in folders)), None) for file in checksums}
    faulty = [file for file, path in found.items() if path is None]
    if faulty and (given or not download):
        raise FileError(
            f"{len(faulty)} of the {len(found)} files of {name} are missing from {folders[0]} or differ, "
            f"{faulty[0]} among them. Set SKALDKIT_DATA to a folder with a complete {name}/, or unset it and "
            "pass download=True (--download on the command line)."
        )
    fetcher = pooch.create(folders[0], url, registry=dict(checksums))
    for file in tqdm(faulty, f"Downloading {name}", unit="file", disable=not faulty, leave=False):
        try:
            fetcher.fetch(file)
        except (OSError, ValueError) as error:
            cause = "its checksum differs" if type(error) is ValueError else type(error).__name__
            raise FileError(
                f"Cannot download {file} of {name} ({cause}). Check the connection to "
                f"raw.githubusercontent.com, or set SKALDKIT_DATA to a folder that holds {name}/."
            ) from error
    return [path or folders[0] / file for file, path in found.items()]
