"""The code that settings name: importing it, and hashing it so that an edit reruns its users."""

import ast
import hashlib
import sys
from collections.abc import Callable, Iterable
from functools import cache
from importlib import import_module
from pathlib import Path
from typing import Any

from selfbound.errors import InputError
from selfbound.experiments.cache import digest
from selfbound.experiments.locations import PACKAGE

# A workflow hands these to its jobs, so that an edit during a run cannot split it in two.
known_hashes: dict[str, str] = {}
_outside_folders: list[Path] = []


def use_folders(folders: Iterable[str]) -> None:
    """Make the modules in a researcher's own config folders importable."""
    for folder in folders:
        if Path(folder) not in _outside_folders:
            _outside_folders.append(Path(folder))
            sys.path.append(folder)


def module_of(function: str) -> str:
    """The module in ``module.function``, once its source is known to define that name."""
    module, _, name = function.rpartition(".")
    path = _source(module)
    if path is None:
        raise InputError(
            f"Cannot find the module of {function!r}. Write module.function, and put the module "
            "in the config folder that you name with --config-dir."
        )
    if name not in path.read_text(encoding="utf-8"):
        raise InputError(f"{path} does not define {name!r}.")
    return module


def import_function(function: str) -> Callable[..., Any]:
    found: Callable[..., Any] = getattr(import_module(module_of(function)), function.split(".")[-1])
    return found


def code_hash(*modules: str, skip: tuple[str, ...] = (), with_files: bool = False) -> str:
    """Hash ``modules`` and all of our code that they import, ignoring comments and layout.

    Modules whose names start with one of ``skip`` are left out. ``with_files`` adds the templates
    and tables that lie beside the modules.
    """
    key = repr((modules, skip, with_files))
    if key not in known_hashes:
        reached = _reach(modules, skip)
        hashes = {module: _parse(path)[0] for module, path in reached.items()}
        folders = {path.parent for path in reached.values()} if with_files else set()
        known_hashes[key] = digest(hashes, sorted(map(_files_hash, folders)))
    return known_hashes[key]


def file_hash(path: Path) -> str:
    with path.open("rb") as stream:
        return hashlib.file_digest(stream, "sha256").hexdigest()


def _reach(modules: Iterable[str], skip: tuple[str, ...]) -> dict[str, Path]:
    reached: dict[str, Path] = {}
    waiting = list(modules)
    while waiting:
        module = waiting.pop()
        if module not in reached and not module.startswith(skip) and (path := _source(module)):
            reached[module] = path
            waiting.extend(_parse(path)[1])
    return reached


def _source(module: str) -> Path | None:
    """The file of one of our modules or of a researcher's; None for other people's libraries."""
    parts = module.split(".")
    for root in [PACKAGE.parent] if parts[0] == PACKAGE.name else _outside_folders:
        stem = root.joinpath(*parts)
        for path in (stem.with_suffix(".py"), stem / "__init__.py"):
            if path.is_file():
                return path
    return None


@cache
def _parse(path: Path) -> tuple[str, list[str]]:
    """A file's hash, and every name that it imports, inside functions too."""
    try:
        tree = ast.parse(path.read_bytes(), str(path))
    except SyntaxError as error:
        raise InputError(f"{path}, line {error.lineno}: {error.msg}") from None
    imported = []
    for node in ast.walk(tree):
        if isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant):
            node.value.value = None  # a docstring
        elif isinstance(node, ast.Import):
            imported += [alias.name for alias in node.names]
        elif isinstance(node, ast.ImportFrom) and node.module:
            imported += [node.module, *(f"{node.module}.{alias.name}" for alias in node.names)]
    return digest(ast.dump(tree)), imported


def _files_hash(folder: Path) -> str:
    if not folder.is_relative_to(PACKAGE):
        return ""
    paths = sorted([*folder.iterdir(), *folder.glob("templates/*")])
    return digest([file_hash(path) for path in paths if path.is_file() and path.suffix != ".py"])
