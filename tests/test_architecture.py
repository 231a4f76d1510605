"""Imports point one way, and the quick commands stay free of the slow ones."""

import ast
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
LAYERS = [
    "_errors _deadline",
    "_arguments _arrays _domains _exact _files _head _kernels _network _problem _provenance _stage",
    "_adjacency _check _coefficients _columns _crossing _engine _geometry _locate _maps _partition _pieces "
    "_region _residues _tally _wording",
    "_analyze _cluster _distances _estimate _local _readers _schedule _store _workers _writers",
    "__init__ __main__ _cli _decision _properties _queries _report construct plot theory train",
]
LEVELS = {name: level for level, names in enumerate(LAYERS) for name in names.split()}
# Conveniences on the result types, which hand over to a higher layer when they are called.
HANDOVERS = {"_repr_html_", "save", "export", "table"}


def imported_parts(node):
    if isinstance(node, ast.FunctionDef) and node.name in HANDOVERS:
        return
    if isinstance(node, ast.Import | ast.ImportFrom):
        prefix = f"{node.module}." if isinstance(node, ast.ImportFrom) else ""
        for path in ((prefix + alias.name).split(".") for alias in node.names):
            if path[0] == "regions" and path[1:] != ["__version__"]:
                yield path[1] if path[1:] and path[1] in LEVELS else "__init__"
    for child in ast.iter_child_nodes(node):
        yield from imported_parts(child)


def test_imports_point_down():
    upward = []
    for file in (ROOT / "regions").rglob("*.py"):
        level = LEVELS[file.relative_to(ROOT / "regions").parts[0].removesuffix(".py")]
        upward += [
            (file, part) for part in imported_parts(ast.parse(file.read_text())) if LEVELS[part] > level
        ]
    assert upward == []


@pytest.mark.parametrize(
    ("arguments", "unwanted"),
    [
        (["--help"], {"numpy", "numba"}),
        (
            ["analyze", "examples/rings.onnx", "--box", "-1.5:1.5"],
            {"matplotlib", "shapely", "pyarrow", "torch"},
        ),
    ],
)
def test_heavy_imports_are_lazy(arguments, unwanted):
    command = [sys.executable, "-X", "importtime", "-m", "regions", *arguments]
    log = subprocess.run(command, cwd=ROOT, capture_output=True, text=True, check=True).stderr
    imported = {line.rsplit("|", 1)[-1].strip() for line in log.splitlines()}
    assert "click" in imported and not imported & unwanted
