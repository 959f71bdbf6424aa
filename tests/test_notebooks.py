"""The notebooks are fit to commit. nbval runs them."""

import runpy
from pathlib import Path

import nbformat
import pytest
from nbformat import v4

ROOT = Path(__file__).parent.parent
TOOL = runpy.run_path(str(ROOT / "tools/run_notebooks.py"))
NOTEBOOKS = sorted((ROOT / "notebooks").glob("*.ipynb"))


def notebook_with(*outputs, tags=("nbval-check-output",)):
    cell = v4.new_code_cell("1", execution_count=1, outputs=list(outputs), metadata={"tags": list(tags)})
    return v4.new_notebook(cells=[cell])


def shown(data):
    return v4.new_output("display_data", data=data)


@pytest.mark.parametrize("path", NOTEBOOKS, ids=lambda path: path.stem)
def test_notebook_is_small_has_been_run_and_holds_nothing_of_a_machine(path):
    assert TOOL["faults"](nbformat.read(path, as_version=4)) == []


@pytest.mark.parametrize(
    ("notebook", "fault"),
    [
        (notebook_with(shown({"text/plain": "x" * 1_000_000})), "the limit is"),
        (notebook_with(), "has not been run"),
        (notebook_with(shown({"text/plain": "1"}), tags=()), "no output is compared"),
        (notebook_with(shown({"text/html": '<video src="data:video/mp4;base64,AA">'})), "holds a video"),
        (notebook_with(shown({TOOL["WIDGET"]: {}})), "holds a widget"),
        (notebook_with(shown({"text/html": "<td>/home/ada/a.mp4</td>"})), "/home/ada/a.mp4"),
        (notebook_with(v4.new_output("stream", text="in C:\\Users\\ada")), "C:\\Users"),
    ],
)
def test_each_fault_is_found(notebook, fault):
    assert fault in "; ".join(TOOL["faults"](notebook))


def test_tidying_drops_bars_and_widgets_but_keeps_a_still_picture():
    stream = v4.new_output("stream", text=f"\r 50%|## | 1/2\nsaved {ROOT}/notebooks/output/a.mp4\n")
    assert TOOL["tidy"](stream)
    assert stream.text == "saved output/a.mp4\n"
    assert not TOOL["tidy"](shown({TOOL["WIDGET"]: {}, "text/plain": "Video()"}))
    panel = shown({TOOL["WIDGET"]: {}, "text/plain": "Panel", "text/html": "<img>"})
    assert TOOL["tidy"](panel)
    assert set(panel.data) == {"text/plain", "text/html"}


def tagged(notebook, tag):
    return [cell for cell in notebook.cells if tag in cell.metadata.get("tags", [])]


def printed(cell):
    return "".join(output.get("text", "") for output in cell.outputs)


@pytest.mark.parametrize("path", NOTEBOOKS, ids=lambda path: path.stem)
def test_a_lesson_says_what_it_needs_and_nbval_holds_its_solutions_and_builds(path):
    notebook = nbformat.read(path, as_version=4)
    assert "**You need**" in notebook.cells[0].source
    assert "**Paper" in notebook.cells[0].source
    compared, solutions = tagged(notebook, "nbval-check-output"), tagged(notebook, "solution")
    assert (
        [printed(cell) for cell in tagged(notebook, "exercise")]
        == ["Not answered yet.\n"] * len(solutions)
        != []
    )
    assert all(cell in compared and printed(cell).startswith("Correct.") for cell in solutions)
    assert all(len(cell.source.splitlines()) <= 24 for cell in tagged(notebook, "build"))
    assert bool(tagged(notebook, "build")) == any("agrees with" in printed(cell) for cell in compared)
