"""What videos are about and who is in them, from a catalogue or from a text file beside each."""

import json
import os
import re
import unicodedata
from collections import defaultdict
from dataclasses import dataclass, field
from pathlib import Path

import pandas as pd

from skaldkit import errors
from skaldkit.errors import FileError
from skaldkit.files import PathLike, read_text
from skaldkit.footage.contents import Contents
from skaldkit.footage.library import Library
from skaldkit.tables import read_table

MAX_DESCRIPTION = 100_000  # characters
_CATALOGUE, _BESIDE = ("cmve.catalogue", "1"), ("cmve.beside", "1")
_ALIASES = {
    **dict.fromkeys(["filename", "file_name", "path", "file_path", "video", "clip"], "file"),
    **dict.fromkeys(["descriptions", "caption"], "description"),
    **dict.fromkeys(["person", "persons", "names"], "people"),
}
_BETWEEN_NAMES = re.compile(r"[;|\n&]|,(?!\s*[JS]r\b)|\band\b")


@dataclass
class CatalogueReport:
    described: list[Path] = field(default_factory=list)
    unmatched: dict[int, str] = field(default_factory=dict)  # why, by line of the catalogue

    def __repr__(self) -> str:
        count = len(self.described)
        lines = [f"Line {line} was left out: {reason}" for line, reason in self.unmatched.items()]
        return "\n".join([f"Described {count:,} video{'s' * (count != 1)}.", *lines])


def describe(
    library: Library | PathLike, catalogue: PathLike | pd.DataFrame, *, warn: bool = True
) -> CatalogueReport:
    """Keep a catalogue in a library: CSV, JSON Lines or a DataFrame of file, description and, if any, people.

    A file is a path from the catalogue's folder, or the end of a path, with or without its extension.
    Several rows for one video add up, and replace what an earlier catalogue said of it.
    The report lists the rows that name no video, and `warn` draws attention to them.
    """
    library = Library.of(library)
    contents = library.stocked()
    if isinstance(catalogue, pd.DataFrame):
        if not {"file", "description"} <= set(catalogue.columns):
            raise FileError("The catalogue lacks the columns file and description. Name them so.")
        table, folder = catalogue.reset_index(drop=True).astype(object).fillna(""), Path.cwd()
    else:
        table = read_table(catalogue, ["file", "description"], aliases=_ALIASES)
        folder = Path(catalogue).absolute().parent
    files, report = _Files(contents), CatalogueReport()
    texts: dict[str, list[str]] = defaultdict(list)
    people: dict[str, list[str]] = defaultdict(list)
    for line, row in table.to_dict("index").items():
        name, text = str(row["file"]).strip(), " ".join(" ".join(_items(row["description"])).split())
        sources = files.named(name, folder)
        if len(text) > MAX_DESCRIPTION:
            report.unmatched[line] = f"its description is past the limit of {MAX_DESCRIPTION:,} characters."
        elif not sources:
            report.unmatched[line] = f"the library has no video {name!r}. Index it, or correct the name."
        elif len(sources) > 1:
            report.unmatched[line] = f"{len(sources)} videos are called {name!r}. Put its folder before it."
        else:
            [source] = sources
            texts[source].append(text)
            people[source] += _people(row.get("people", ""))
    if "people" not in table:  # a catalogue that is silent about people takes none away
        for source, entry in library.features(*_CATALOGUE, texts).items():
            people[source] = json.loads(entry)["people"]
    entries = {
        source: {"description": _joined(own), "people": list(dict.fromkeys(people[source]))}
        for source, own in texts.items()
    }
    library.put_features(
        *_CATALOGUE, {source: json.dumps(entry).encode() for source, entry in entries.items()}
    )
    report.described = sorted(Path(contents.paths[source]) for source in entries)
    if warn and report.unmatched:
        line, reason = next(iter(report.unmatched.items()))
        errors.warn(
            f"{len(report.unmatched):,} of the catalogue's {len(table):,} rows could not be used. "
            f"Line {line}: {reason}"
        )
    return report


def descriptions(library: Library) -> pd.DataFrame:
    """A row a video, by fingerprint: path, description and people. Text files are read afresh."""
    contents, beside = library.contents, _read_beside(library)
    entries = {source: json.loads(entry) for source, entry in library.features(*_CATALOGUE).items()}
    rows = []
    for source in contents.sources:
        entry = entries.get(source, {"description": "", "people": []})
        text = _joined([entry["description"], beside.get(source, b"").decode()])
        rows.append((contents.paths[source], text, tuple(entry["people"])))
    index = pd.Index(contents.sources, name="source")
    return pd.DataFrame(rows, index, ["path", "description", "people"], dtype=object)


def _read_beside(library: Library) -> dict[str, bytes]:
    """The text of clip.txt or clip.mp4.txt. It is kept, for when the video moves without it."""
    stored, changed = library.features(*_BESIDE), {}
    for source, video in library.contents.paths.items():
        stems = (os.path.splitext(video)[0], video)  # noqa: PTH122  (pathlib is slow on many videos)
        notes = (stem + suffix for stem in stems for suffix in (".txt", ".TXT"))
        if note := next(filter(os.path.isfile, notes), None):
            try:
                text = " ".join(read_text(note, max_bytes=MAX_DESCRIPTION).split()).encode()
            except FileError as error:
                errors.warn(f"A description is left out. {error}")
                continue
            if text != stored.get(source):
                changed[source] = text
    if changed:
        library.put_features(*_BESIDE, changed)
    return stored | changed


class _Files:
    """A library's videos, by every way of writing the end of their paths."""

    def __init__(self, contents: Contents) -> None:
        self._exact: dict[str, set[str]] = defaultdict(set)
        self._endings: dict[tuple[str, ...], set[str]] = defaultdict(set)
        for source, places in contents.places.items():
            for path in (path for place in places for path in place.paths):
                self._exact[path].add(source)
                *folders, name = _parts(path)
                for at in range(len(folders) + 1):
                    for last in (name, Path(name).stem):
                        self._endings[*folders[at:], last].add(source)

    def named(self, name: str, folder: Path) -> set[str]:
        path = os.path.normpath(folder / name.replace("\\", "/"))
        if path in self._exact:
            return self._exact[path]
        parts = _parts(name)
        # A whole path may be from another machine, where only its end is the same.
        starts = range(len(parts) if re.match(r"[/\\~]|\w:[/\\]", name) else 1)
        return next((self._endings[parts[at:]] for at in starts if parts[at:] in self._endings), set())


def _parts(path: str) -> tuple[str, ...]:
    parts = re.split(r"[/\\]", unicodedata.normalize("NFC", path).casefold())
    return tuple(part for part in parts if part not in {"", ".", ".."})


def _items(cell: object) -> list[str]:
    return [str(item) for item in (cell if isinstance(cell, list | tuple) else [cell]) if item is not None]


def _people(cell: object) -> list[str]:
    names = _BETWEEN_NAMES.split(cell) if isinstance(cell, str) else _items(cell)
    names = [" ".join(name.strip(" []'\"").split()) for name in names]
    return [name for name in names if name.casefold() not in {"", "-", "n/a", "none", "null"}]


def _joined(texts: list[str]) -> str:
    return " ".join(dict.fromkeys(filter(None, texts)))
