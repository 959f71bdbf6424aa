"""Run notebooks in place, and leave their outputs fit to commit.

    python tools/run_notebooks.py notebooks/00_quickstart.ipynb ...

Pictures, tables and text stay. Widgets, video, progress bars and this machine's paths go. A notebook is
replaced only if it runs to its end and passes `faults`, which the tests also apply.
"""

import argparse
import re
import sys
from pathlib import Path

import nbformat
from nbclient import NotebookClient
from nbformat import NotebookNode

from skaldkit.cache import cache_folder
from skaldkit.files import replacing

ROOT = Path(__file__).resolve().parent.parent
MAX_BYTES = 1_000_000
WIDGET = "application/vnd.jupyter.widget-view+json"
KERNEL = {"display_name": "Python 3 (ipykernel)", "language": "python", "name": "python3"}
MACHINE_PATH = re.compile(
    r"(?<![\w.~/<])/(?:home|Users|root|work|tmp|var|usr|opt|mnt|private)/[\w./-]*|\b[A-Z]:\\\w+"
)
PROGRESS_BAR = re.compile(r"\r(?!\n)|\d+%\|")


def run(path: Path, timeout_s: int) -> NotebookNode:
    """The notebook at `path`, run from a fresh kernel in its own folder and tidied."""
    notebook = nbformat.read(path, as_version=4)
    NotebookClient(
        notebook,
        kernel_name="python3",
        timeout=timeout_s,
        record_timing=False,
        store_widget_state=False,
        coalesce_streams=True,
    ).execute(cwd=path.parent)
    notebook.metadata = nbformat.from_dict({"kernelspec": KERNEL, "language_info": {"name": "python"}})
    for cell in notebook.cells:
        if cell.cell_type == "code":
            cell.outputs = [output for output in cell.outputs if tidy(output)]
    return notebook


def tidy(output: NotebookNode) -> bool:
    """Clean an output in place, and say whether anything worth keeping is left of it."""
    if output.output_type == "stream":
        lines = [line for line in output.text.split("\n") if not PROGRESS_BAR.search(line)]
        output.text = portable("\n".join(lines))
        return bool(output.text.strip())
    was_widget = output.data.pop(WIDGET, None) is not None
    for kind in output.data:
        if kind.startswith("text/"):
            output.data[kind] = portable(output.data[kind])
    return not was_widget or set(output.data) != {"text/plain"}  # a widget's still picture stays


def portable(text: str) -> str:
    """`text` with paths as they might be on any machine."""
    folders = {
        f"{ROOT}/notebooks/": "",
        f"{ROOT}/": "",
        str(cache_folder("")): "~/.cache/skaldkit",
        f"{Path.home()}/": "~/",
    }
    for folder, name in folders.items():
        text = text.replace(folder, name)
    return re.sub(
        r"(?<!\S)\S*ipykernel_\d+[/\\]\d+\.py", "<cell>", text
    )  # where a warning says that it arose


def faults(notebook: NotebookNode) -> list[str]:
    """Why a notebook should not be committed as it is."""
    cells = [cell for cell in notebook.cells if cell.cell_type == "code"]
    outputs = [output for cell in cells for output in cell.outputs]
    saved = nbformat.writes(notebook)
    words = [cell.source for cell in notebook.cells]
    for output in outputs:
        words += [text for kind, text in output.get("data", {}).items() if kind.startswith("text/")]
        words.append(output.get("text", ""))
    paths = MACHINE_PATH.findall(re.sub(r"base64,[\w+/=]+", "", "\n".join(words)))
    compared = [
        cell
        for cell in cells
        if re.search(r"^# NBVAL_CHECK_OUTPUT", cell.source, re.MULTILINE)
        or "nbval-check-output" in cell.metadata.get("tags", [])
    ]
    checks = {
        f"it is {len(saved.encode()):,} bytes, and the limit is {MAX_BYTES:,}": len(saved.encode())
        >= MAX_BYTES,
        "it has not been run to its end": not outputs or any(not cell.execution_count for cell in cells),
        "a cell raised an error": any(output.output_type == "error" for output in outputs),
        "no output is compared: tag a cell nbval-check-output": not any(cell.outputs for cell in compared),
        "it holds a widget": WIDGET in saved or "widgets" in notebook.metadata,
        "it holds a video": "data:video/" in saved,
        f"it holds a machine's paths: {', '.join(sorted(set(paths)))}": bool(paths),
    }
    return [fault for fault, found in checks.items() if found]


def main() -> None:
    parser = argparse.ArgumentParser(description="Run notebooks in place, for committing.")
    parser.add_argument("notebooks", nargs="+", type=Path)
    parser.add_argument("--timeout", type=int, default=900, help="seconds that one cell may take")
    arguments = parser.parse_args()
    for path in arguments.notebooks:
        notebook = run(path.resolve(), arguments.timeout)
        if found := faults(notebook):
            sys.exit(f"{path} was left as it was, because {'; '.join(found)}.")
        with replacing(path) as draft:
            nbformat.write(notebook, draft)
        print(f"{path}: {path.stat().st_size / 1000:.0f} kB")


if __name__ == "__main__":
    main()
