"""Finding and importing the functions that settings name."""

import ast
import sys
import sysconfig
from collections.abc import Callable, Iterable
from functools import cache
from importlib import import_module
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from selfbound.errors import InputError
from selfbound.experiments.locations import PACKAGE

_outside_folders: list[Path] = []


def use_folders(folders: Iterable[str | Path]) -> None:
    """Make the modules in a researcher's own config folders importable."""
    for folder in map(Path, folders):
        if folder not in _outside_folders:
            _outside_folders.append(folder)
            sys.path.append(str(folder))
            source_of.cache_clear()


def import_function(function: str) -> Callable[..., Any]:
    module, _, name = function.rpartition(".")
    # Python trusts its bytecode after an edit of the same size within the same second.
    before, sys.dont_write_bytecode = sys.dont_write_bytecode, not is_ours(module)
    try:
        found: Callable[..., Any] = getattr(import_module(module), name)
    finally:
        sys.dont_write_bytecode = before
    return found


def module_of(function: str) -> str:
    """The module in ``module.function``, once its source is known to define that name."""
    module, _, name = function.rpartition(".")
    path = source_of(module)
    if path is None:
        raise InputError(
            f"Cannot find the module of {function!r}. Write module.function, and put the module "
            "in the config folder that you name with --config-dir."
        )
    if name.encode() not in path.read_bytes() and not is_library(path):
        raise InputError(f"{path} does not define {name!r}.")
    for folder in _outside_folders:
        if (own := folder / f"{module}.py").is_file() and not own.samefile(path):
            raise InputError(f"{own} is hidden by {path}, which has the same name. Rename it.")
    return module


def check_arguments(function: str, names: Iterable[str]) -> None:
    """Refuse names that ``function`` plainly does not take, without running its module."""
    if (taken := _parameters(function)) is not None and (unknown := set(names) - taken):
        raise InputError(
            f"{function} has no parameter {min(unknown)!r}; it takes: {', '.join(sorted(taken))}."
        )


def is_ours(module: str) -> bool:
    return module.partition(".")[0] == PACKAGE.name


@cache
def is_library(path: Path) -> bool:
    """Whether a source file came with Python or was installed, and so is not edited."""
    installed = not {"site-packages", "dist-packages"}.isdisjoint(path.parts)
    return installed or path.is_relative_to(sysconfig.get_path("stdlib"))


@cache
def source_of(module: str) -> Path | None:
    """The file that importing ``module`` would run, found without importing anything."""
    top, *inner = module.split(".")
    if is_ours(module):
        places = [PACKAGE]
    else:
        try:
            spec = find_spec(top)
        except (ImportError, ValueError):
            return None
        if spec is None:
            return None
        if spec.submodule_search_locations is None:
            plain = not inner and str(spec.origin).endswith(".py")
            return Path(str(spec.origin)) if plain else None
        places = list(map(Path, spec.submodule_search_locations))
    stems = [place.joinpath(*inner) for place in places]
    paths = [path for stem in stems for path in (stem / "__init__.py", Path(f"{stem}.py"))]
    return next(filter(Path.is_file, paths), None)


def syntax_tree(path: Path, content: bytes) -> ast.Module:
    try:
        return ast.parse(content, str(path))
    except SyntaxError as error:
        raise InputError(f"{path}, line {error.lineno}: {error.msg}") from None


def report_arguments(function: str) -> tuple[list[str], list[str]] | None:
    """For a function under `@report`: the decorator's words, and its parameters past `options`."""
    node = _definition(function)
    for call in node.decorator_list if node else []:
        if node and isinstance(call, ast.Call) and ast.unparse(call.func) == "report":
            words = [word.value for word in call.args if isinstance(word, ast.Constant)]
            return list(map(str, words)), [each.arg for each in node.args.args[3:]]
    return None


def _parameters(function: str) -> set[str] | None:
    node = _definition(function)
    if node is None or node.args.kwarg or node.decorator_list:
        return None
    return {each.arg for each in [*node.args.args, *node.args.kwonlyargs]}


@cache
def _definition(function: str) -> ast.FunctionDef | None:
    path = source_of(module_of(function))
    assert path is not None
    for node in reversed(syntax_tree(path, path.read_bytes()).body):
        if isinstance(node, ast.FunctionDef) and node.name == function.rpartition(".")[2]:
            return node
    return None
