"""Imports run one way."""

import ast
import inspect
import subprocess
import sys
from graphlib import TopologicalSorter
from pathlib import Path

import skaldkit as sk
from skaldkit import experiments, widgets

ROOT = Path(sk.__file__).parent
LAYERS = "cli widgets experiments editing render export timeline cmve footage coherence speech media".split()  # noqa: SIM905
DOORS = {
    ("timeline.edit", module)
    for module in ("render.mp4", "render.preview", "export.timelines", "export.otio")
}
FILES = {".".join(path.relative_to(ROOT).with_suffix("").parts): path for path in ROOT.rglob("*.py")}


def imports(path):
    """Every module that a file imports: at its top, in a function, or only for types."""
    for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
        if isinstance(node, ast.Import | ast.ImportFrom):
            for alias in node.names:
                name = ".".join(filter(None, [getattr(node, "module", ""), alias.name]))
                if name.startswith("skaldkit."):
                    own = name.removeprefix("skaldkit.")
                    parent = own.rpartition(".")[0]
                    homes = [own, f"{own}.__init__", parent, f"{parent}.__init__", "__init__"]
                    yield next(home for home in homes if home in FILES)


GRAPH = {
    name: {other for other in imports(path) if (name, other) not in DOORS} for name, path in FILES.items()
}


def depth(module):
    folder = module.partition(".")[0]
    return LAYERS.index(folder) if folder in LAYERS else 0 if folder == "__main__" else len(LAYERS)


def test_a_folder_imports_only_from_those_below_it():
    assert "timeline.edit" in GRAPH["editing.assemble"]
    assert [(name, other) for name in GRAPH for other in GRAPH[name] if depth(other) < depth(name)] == []


def test_no_import_runs_in_a_circle():
    assert len(list(TopologicalSorter(GRAPH).static_order())) == len(FILES)


def test_public_names_complete_and_show_their_arguments():
    assert {"Library", "assemble", "Feature"} <= set(dir(sk))
    assert all(getattr(sk, name) for name in sk.__all__)
    public = [value for package in (sk, experiments, widgets) for _, value in inspect.getmembers(package)]
    methods = [member for kind in public if inspect.isclass(kind) for member in vars(kind).values()]
    for function in filter(inspect.isfunction, public + methods):
        inspect.signature(function)  # fails on a name that is imported only for type checkers
    assert inspect.signature(sk.assemble).parameters["beam_size"].default == 20


def test_every_benchmark_and_tool_still_imports():
    """No test runs them, so they would not notice a name that has moved."""
    checkout = Path(__file__).parents[1]
    names = [
        f"{folder}.{path.stem}"
        for folder in ("benchmarks", "tools")
        for path in (checkout / folder).glob("*.py")
    ]
    subprocess.run([sys.executable, "-c", f"import {', '.join(names)}"], cwd=checkout, check=True)
