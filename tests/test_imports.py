"""Imports point down only, and heavy libraries load only where they are needed."""

import ast
import subprocess
import sys
from pathlib import Path

import pytest

import selfbound

SOURCE = Path(selfbound.__file__).parent
BASE = {"_version", "errors", "files", "limits"}
# Each house lists its layers from the bottom up, and makes sense without the houses after it.
HOUSES = {
    "shared": [BASE, {"rendering"}],
    "core": [
        {"bounds"},
        {"votes"},
        {"learners"},
        {"certificate"},
        {"claims"},
        {"vote"},
        {"methods"},
        {"api", "torch", "sample_size"},
        {"verification"},
    ],
    "tool": [{"tables"}, {"estimator"}, {"cli", "voters"}],
    "pipeline": [{"experiments"}, {"reports"}],
    "entry": [{"__main__", "__init__"}],
}
LAYERS = [layer for layers in HOUSES.values() for layer in layers]
HEIGHT = {name: height for height, names in enumerate(LAYERS) for name in names}


def imported(path):
    for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            yield from (f"{node.module}.{alias.name}" for alias in node.names)


def imports_of(part):
    paths = [*SOURCE.glob(f"{part}.py"), *(SOURCE / part).rglob("*.py")]
    assert paths, part
    return {name for path in paths for name in imported(path)}


def parts_imported_by(part):
    names = [name.split(".") for name in imports_of(part) if name.startswith("selfbound.")]
    return {selfbound._HOMES.get(name[1], name[1]).split(".")[0] for name in names} - {part}


def test_every_part_has_a_layer():
    assert {
        path.relative_to(SOURCE).parts[0].removesuffix(".py") for path in SOURCE.rglob("*.py")
    } == set(HEIGHT)


@pytest.mark.parametrize("part", sorted(set(HEIGHT) - BASE))
def test_imports_point_down(part):
    used = parts_imported_by(part) - {"__version__"}
    assert {other for other in used if HEIGHT[other] >= HEIGHT[part]} == set()


@pytest.mark.parametrize("part", sorted(set().union(*HOUSES["core"])))
def test_the_core_knows_nothing_of_pages(part):
    assert "rendering" not in parts_imported_by(part)


def test_bounds_need_numpy_and_scipy_only():
    libraries = {name.split(".")[0] for name in imports_of("bounds")} - sys.stdlib_module_names
    assert libraries == {"numpy", "scipy", "selfbound"}


def test_the_verifier_shares_no_formula_with_the_library():
    assert parts_imported_by("verification").isdisjoint(
        {"bounds", "learners", "claims", "methods", "api"}
    )


@pytest.mark.parametrize(
    "code",
    [
        "import selfbound as sb; sb.learn([[0, 1], [1, 1]], [0, 1], 'lacasse')",
        "import selfbound as sb; sb.learn([[0, 1], [1, 1]], [0, 1])",
        "from selfbound.cli import main; main(['--help'])",
    ],
)
def test_light_paths_load_no_heavy_library(code):
    report = "print(sorted({'torch', 'cvxpy', 'sklearn'} & set(sys.modules)))"
    program = f"import atexit, sys; atexit.register(lambda: {report}); {code}"
    output = subprocess.run(
        [sys.executable, "-c", program], capture_output=True, text=True, check=True
    )
    assert output.stdout.splitlines()[-1] == "[]"
