"""Hashing the code and the files that a result depends on, so that an edit runs it again."""

import ast
import hashlib
import sys
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cache
from importlib import metadata
from pathlib import Path

from selfbound.errors import InputError
from selfbound.experiments.cache.cache import digest
from selfbound.experiments.cache.importing import is_library, is_ours, source_of, syntax_tree
from selfbound.experiments.locations import PACKAGE


@dataclass(frozen=True)
class HashedFile:
    """A file as it was when it entered a key. ``meaning`` leaves out a module's comments."""

    path: Path
    content: str
    meaning: str | None = None


@dataclass(frozen=True)
class Inputs:
    """A hash, and the files that it was taken from."""

    hash: str
    files: frozenset[HashedFile] = frozenset()


def combine(*parts: object) -> Inputs:
    """One hash of other hashes and of JSON-able values."""
    files = frozenset().union(*(part.files for part in parts if isinstance(part, Inputs)))
    return Inputs(digest(*(p.hash if isinstance(p, Inputs) else p for p in parts)), files)


@cache
def hash_code(*modules: str, skip: tuple[str, ...] = (), with_files: bool = False) -> Inputs:
    """Hash ``modules`` and all of our or the researcher's code that they import.

    The modules and packages of ``skip`` are left out. ``with_files`` adds the templates and
    tables that lie beside our modules. A library that a researcher imports goes by its version.
    """
    for module in filter(is_ours, [*modules, *skip]):
        if source_of(module) is None:
            # Passing it over would let its edits rerun nothing.
            raise ModuleNotFoundError(f"A key of the cache names {module}, which does not exist.")
    reached: dict[str, HashedFile] = {}
    libraries: set[str] = set()
    waiting, skipped = list(modules), tuple(f"{name}." for name in skip)
    while waiting:
        module = waiting.pop()
        if module in reached or f"{module}.".startswith(skipped) or not (path := source_of(module)):
            continue
        if not is_ours(module) and is_library(path):
            libraries.add(module.partition(".")[0])
            continue
        reached[module], imported = _read_module(path, module)
        if is_ours(module):
            waiting += filter(is_ours, imported)
        else:
            waiting += [*imported, module.rpartition(".")[0] or module]
    folders = {seen.path.parent for seen in reached.values()} if with_files else set()
    beside = [
        path
        for folder in sorted(folders)
        if folder.is_relative_to(PACKAGE)
        for path in sorted(folder.iterdir())
        if path.is_file() and path.suffix != ".py"
    ]
    meanings = {module: seen.meaning for module, seen in reached.items()}
    code = Inputs(digest(meanings, _versions(libraries)), frozenset(reached.values()))
    return combine(code, hash_files(beside))


def hash_files(paths: Iterable[str | Path]) -> Inputs:
    """Hash the files' content. A folder stands for the files in it."""
    listed: list[Path] = []
    for path in (Path(each).expanduser() for each in paths):
        if not path.exists():
            raise InputError(f"{path} does not exist. Paths start from the folder that you run in.")
        listed += sorted(filter(Path.is_file, path.rglob("*"))) if path.is_dir() else [path]
    files = [HashedFile(path.absolute(), content_hash(path)) for path in listed]
    return Inputs(digest([seen.content for seen in files]), frozenset(files))


def content_hash(path: Path) -> str:
    return _content_hash(path.absolute(), _state(path))


class Watch:
    """Raises unless the files are as they were hashed, and stay so until ``confirm``."""

    def __init__(self, files: Iterable[HashedFile]) -> None:
        self._states = {seen: _state(seen.path) for seen in files}
        for seen, state in self._states.items():
            if state is None or (content_hash(seen.path) != seen.content and not _same_code(seen)):
                raise _edited(seen.path)

    def confirm(self) -> None:
        # Not the content: an edit that was undone may have been read in between.
        for seen, state in self._states.items():
            if _state(seen.path) != state:
                raise _edited(seen.path)


def _edited(path: Path) -> InputError:
    return InputError(
        f"{path} changed during the run, so this result is not stored. Run the command again."
    )


def _state(path: Path) -> tuple[int, ...] | None:
    try:
        status = path.stat()
    except FileNotFoundError:
        return None
    return status.st_mtime_ns, status.st_ctime_ns, status.st_size, status.st_ino


@cache
def _content_hash(path: Path, _state: object) -> str:
    with path.open("rb") as stream:
        return hashlib.file_digest(stream, "sha256").hexdigest()


def _same_code(seen: HashedFile) -> bool:
    if seen.meaning is None:
        return False
    return seen.meaning == _meaning(syntax_tree(seen.path, seen.path.read_bytes()))


@cache
def _read_module(path: Path, module: str) -> tuple[HashedFile, list[str]]:
    """A module as it is now, and every name that it imports, inside functions too."""
    content = path.read_bytes()
    tree = syntax_tree(path, content)
    package = module.split(".")[: None if path.name == "__init__.py" else -1]
    imported = []
    for node in _statements(tree):
        if isinstance(node, ast.Import):
            imported += [alias.name for alias in node.names]
        elif isinstance(node, ast.ImportFrom):
            start = package[: len(package) + 1 - node.level] if node.level else []
            origin = ".".join(filter(None, [*start, node.module]))
            imported += [origin, *(f"{origin}.{alias.name}" for alias in node.names)]
    return HashedFile(path, hashlib.sha256(content).hexdigest(), _meaning(tree)), imported


def _meaning(tree: ast.Module) -> str:
    """A hash without comments, docstrings and layout."""
    for node in _statements(tree):
        if body := getattr(node, "body", None):
            body[:] = [line for line in body if not _is_docstring(line)]
    return digest(ast.dump(tree, annotate_fields=False))


def _statements(tree: ast.Module) -> list[ast.AST]:
    """The module and all its statements. Expressions hold none, and are most of a tree."""
    found: list[ast.AST] = [tree]
    for node in found:
        for block in ("body", "orelse", "finalbody", "handlers", "cases"):
            found += getattr(node, block, ())
    return found


def _is_docstring(line: ast.AST) -> bool:
    return isinstance(line, ast.Expr) and isinstance(line.value, ast.Constant)


def _versions(libraries: set[str]) -> dict[str, list[str]]:
    return {name: _version(name) for name in libraries - sys.stdlib_module_names}


@cache
def _version(library: str) -> list[str]:
    try:
        return [metadata.version(library)]
    except (
        metadata.PackageNotFoundError
    ):  # its distribution has another name, and the search is slow
        return sorted(map(metadata.version, metadata.packages_distributions().get(library, [])))
