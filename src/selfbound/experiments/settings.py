"""The resolved settings of one fit: looking into them, and the cache keys of its votes."""

import inspect
from collections.abc import Iterable, Mapping
from difflib import get_close_matches
from functools import cache
from pathlib import Path
from typing import Any

from selfbound.errors import InputError
from selfbound.experiments.cache import digest
from selfbound.experiments.code import code_hash, file_hash
from selfbound.experiments.datasets.loading import user_files
from selfbound.experiments.families import FAMILIES
from selfbound.experiments.records import versions

Settings = dict[str, Any]

FIT_KEYS = ("dataset", "voters", "algorithm", "seed", "draw", "delta", "use")
ABSENT = object()
DATASETS = "selfbound.experiments.datasets"  # `task_key` hashes this package for all later stages


def task_key(settings: Settings) -> str:
    dataset = settings["dataset"]
    files = [
        _content_hash(path, path.stat().st_mtime_ns, path.stat().st_size)
        for path in user_files(dataset)
    ]
    # The route of a download changes no number, and only a user's own file is read as a table.
    skip = (f"{DATASETS}.fetching",) + (() if files else (f"{DATASETS}.tables",))
    return digest(dataset, files, code_hash(f"{DATASETS}.loading", skip=skip))


def votes_key(settings: Settings) -> str:
    return digest(
        task_key(settings),
        {**settings["voters"], "name": None},
        settings["seed"],
        settings["algorithm"]["balanced_rows"],
        code_hash("selfbound.experiments.votes", skip=(DATASETS,)),
        versions()["scikit-learn"],
    )


def cache_file(data: Settings, stage: str, name: str) -> Path:
    return Path(data["cache"]).expanduser() / stage / name


@cache
def family_keys(family: str) -> list[str]:
    """The keys of ``voters`` that go to the function that grows them."""
    parameters = inspect.signature(FAMILIES[family]).parameters.values()
    return [each.name for each in parameters if each.kind is each.KEYWORD_ONLY]


def check_names(what: str, given: Iterable[Any], known: Iterable[str]) -> None:
    choices = list(known)
    for name in given:
        if name not in choices:
            close = get_close_matches(str(name), choices, n=1)
            hint = f"Did you mean {close[0]!r}? " if close else ""
            raise InputError(f"Unknown {what}: {name!r}. {hint}Known: {', '.join(choices)}.")


def select(tree: Any, key: str) -> Any:
    """The value at a dotted key, or ABSENT."""
    for part in key.split("."):
        if not isinstance(tree, Mapping) or part not in tree:
            return ABSENT
        tree = tree[part]
    return tree


@cache
def _content_hash(path: Path, *_changes_with: int) -> str:
    return file_hash(path)
