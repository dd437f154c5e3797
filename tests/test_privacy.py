"""No module reaches into another's private members."""

import ast
from pathlib import Path

import pytest

import selfbound

SOURCE = Path(selfbound.__file__).parent
# Public despite the underscore: named tuples' methods, and what scikit-learn documents.
DOCUMENTED = {"_replace", "_asdict", "_fields", "_make", "_exit", "_safe_indexing", "_repr_html_"}
# scikit-learn's, whose links are checked before a saved model is used.
FOREIGN = {"_predictors"}


def is_private(name):
    return name.startswith("_") and not name.endswith("__") and name not in DOCUMENTED | FOREIGN


def trespasses(code):
    """The private names that the code uses on other objects or imports, and does not define."""
    own, used = set(), set()
    for node in ast.walk(ast.parse(code)):
        match node:
            case ast.FunctionDef(name=name) | ast.ClassDef(name=name):
                own.add(name)
            case ast.Name(id=name, ctx=ast.Store()):
                own.add(name)
            case ast.Attribute(value=ast.Name(id="self" | "cls"), attr=name):
                own.add(name)
            case ast.Attribute(attr=name):
                used.add(name)
            case ast.Call(
                func=ast.Name(id="getattr" | "setattr"), args=[_, ast.Constant(str(name)), *_]
            ):
                used.add(name)
            case ast.ImportFrom(module=str(module), names=names) if module.startswith("selfbound"):
                used.update(alias.name for alias in names)
    return set(filter(is_private, used - own))


def test_no_module_trespasses():
    found = {str(path): trespasses(path.read_text("utf-8")) for path in SOURCE.rglob("*.py")}
    assert {path: names for path, names in found.items() if names} == {}


@pytest.mark.parametrize(
    "code", ["clf._panel.votes(X)", "getattr(clf, '_panel')", "from selfbound.vote import _panel"]
)
def test_a_trespass_is_found(code):
    assert trespasses(code) == {"_panel"}
