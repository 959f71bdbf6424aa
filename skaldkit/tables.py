"""Tables as people save them, and as spreadsheets open them."""

import csv
import io
import json
import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from functools import partial
from pathlib import Path

import pandas as pd

from skaldkit.errors import FileError
from skaldkit.files import PathLike, as_path, read_text, replacing

_FORMULA = r"'*[=+\-@\t\r]"  # what a spreadsheet would run, behind any apostrophes that already guard it


def read_table(
    path: PathLike, required: Sequence[str], *, aliases: Mapping[str, str] | None = None
) -> pd.DataFrame:
    """A CSV or JSON Lines file, indexed by line number, with columns in snake_case and renamed by `aliases`.

    CSV cells are stripped strings. The header is the first row that names every `required` column under
    some separator, so a title above it does no harm. Empty rows are dropped, and empty cells are "".
    """

    def column(name: str) -> str:
        name = re.sub(r"[\s_-]+", "_", name.strip().lower())
        return (aliases or {}).get(name, name)

    text = read_text(path)
    if Path(path).suffix.lower() in {".jsonl", ".ndjson", ".json"}:
        rows = {
            line: {column(name): value for name, value in row.items()}
            for line, row in _json_rows(text, path).items()
        }
        table = pd.DataFrame(list(rows.values()), index=list(rows), dtype=object).fillna("")
        if set(required) <= set(table.columns):
            return table
    else:
        for separator in ",;\t|":
            rows_left, header = _csv_rows(text, separator, path), None
            with suppress(FileError):  # under another separator, quotes may make no sense
                names = ([column(name) for name in row] for _, row in rows_left)
                header = next((row for row in names if set(required) <= set(row)), None)
            if header:
                return _under(header, dict(rows_left), path)
        dict(_csv_rows(text, ",", path))  # an open quote may be what hides the header
    raise FileError(
        f"{path} has no header with the columns {', '.join(required)}. Name them in its first row."
    )


def write_csv(table: pd.DataFrame, path: PathLike, *, index: bool = False) -> Path:
    """Write `table` so that a spreadsheet shows text as text. `read_table` takes the guard off again."""

    def guarded(cell: object) -> object:
        return f"'{cell}" if isinstance(cell, str | Path) and re.match(_FORMULA, str(cell)) else cell

    table = table.reset_index() if index else table
    with replacing(path) as draft:
        table.map(guarded).rename(columns=guarded).to_csv(draft, index=False, encoding="utf-8-sig")
    return as_path(path)


def _json_rows(text: str, path: PathLike) -> dict[int, dict[str, object]]:
    rows = {}
    for line, content in enumerate(text.split("\n"), 1):
        if content.strip():
            try:
                rows[line] = json.loads(content)
            except json.JSONDecodeError, RecursionError:
                rows[line] = None
            if not isinstance(rows[line], dict):
                raise FileError(f"Line {line} of {path} is not a JSON object. Write one {{...}} a line.")
    return rows


def _csv_rows(text: str, separator: str, path: PathLike) -> Iterator[tuple[int, list[str]]]:
    """Each row that is not empty, with the line on which it starts."""
    lines = io.StringIO(f"{text}\n\n").readlines()  # so that even the last row's open quote runs on
    read = partial(csv.reader, delimiter=separator, skipinitialspace=True)
    reader, start = read(lines), 0
    try:
        for row in reader:
            if reader.line_num > start + 1:  # only a properly quoted cell may hold a line break
                next(read((re.sub('" +', '"', line) for line in lines[start : reader.line_num]), strict=True))
            if any(cells := [re.sub(f"^'(?={_FORMULA})", "", cell.strip()) for cell in row]):
                yield start + 1, cells
            start = reader.line_num
    except csv.Error as error:
        raise FileError(
            f"Line {start + 1} of {path} opens a quote that is not closed, or has too long a cell ({error}). "
            'Close the quote, and write one inside a cell as "".'
        ) from error


def _under(header: list[str], rows: dict[int, list[str]], path: PathLike) -> pd.DataFrame:
    named = [name for name in header if name]
    if twice := {name for name in named if named.count(name) > 1}:
        raise FileError(f"{path} has more than one column for {', '.join(sorted(twice))}. Keep one.")
    for line, row in rows.items():
        if any(row[len(header) :]):
            raise FileError(
                f"Line {line} of {path} has {len(row)} cells under a header of {len(header)}. "
                "Put quotes around text that holds the separator."
            )
    cells = [(row + [""] * len(header))[: len(header)] for row in rows.values()]
    return pd.DataFrame(cells, index=list(rows), columns=header, dtype=object)[named]
