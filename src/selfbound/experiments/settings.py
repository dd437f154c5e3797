"""The resolved settings of one fit: their checks, and the cache keys that follow from them."""

import inspect
from collections.abc import Iterable, Mapping
from difflib import get_close_matches
from functools import cache
from pathlib import Path
from typing import Any

from selfbound.datasets.loading import user_files
from selfbound.errors import InputError
from selfbound.experiments.cache import digest
from selfbound.experiments.code import code_hash, file_hash, module_of
from selfbound.experiments.records import versions
from selfbound.voters.growing import FAMILIES

Settings = dict[str, Any]

FIT_KEYS = ("dataset", "voters", "algorithm", "seed", "draw", "delta", "use")
ABSENT = object()

_ALGORITHM_KEYS = (
    *("name", "learn", "solver", "method", "options"),
    *("paper", "adam", "also_certify", "balanced_rows"),
)
_SPLIT_KEYS = {"one_way": ["share"], "halves": [], "out_of_bag": [], "same_rows": []}
_hash_of_user_file = cache(file_hash)


def task_key(settings: Settings) -> str:
    dataset = settings["dataset"]
    files = [_hash_of_user_file(path) for path in user_files(dataset)]
    return digest(dataset, files, code_hash("selfbound.datasets.loading"))


def votes_key(settings: Settings) -> str:
    return digest(
        task_key(settings),
        {**settings["voters"], "name": None},
        settings["seed"],
        settings["algorithm"]["balanced_rows"],
        code_hash("selfbound.experiments.votes"),
        versions()["scikit-learn"],
    )


def fit_key(settings: Settings) -> str:
    learn = settings["algorithm"]["learn"]
    own = [module_of(learn)] if "." in learn else []
    code = code_hash("selfbound.experiments.fitting", *own)
    return digest(settings, task_key(settings), code, versions())


def cache_file(data: Settings, stage: str, name: str) -> Path:
    return Path(data["cache"]).expanduser() / stage / name


def family_options(voters: Settings) -> Settings:
    """The keys of ``voters`` that go to the function that grows them."""
    return {key: voters[key] for key in _family_keys(voters["family"])}


def check(settings: Settings) -> None:
    """Refuse what is mistyped before any work starts."""
    voters, algorithm, delta = settings["voters"], settings["algorithm"], settings["delta"]
    check_names("voters.family", [voters["family"]], FAMILIES)
    check_names("voters.split", [voters["split"]], _SPLIT_KEYS)
    needed = [*_SPLIT_KEYS[voters["split"]], *_family_keys(voters["family"])]
    check_names(f"key of voters {voters['name']!r}", voters, ["name", "family", "split", *needed])
    if missing := [key for key in needed if key not in voters]:
        raise InputError(f"The voters {voters['name']!r} need a value for {', '.join(missing)}.")
    check_names(f"key of algorithm {algorithm['name']!r}", algorithm, _ALGORITHM_KEYS)
    if not isinstance(delta, float) or not 0 < delta < 1:
        raise InputError(f"delta must lie strictly between 0 and 1, not {delta!r}.")
    for key, least in {"seed": 0, "draw": 0, "use.rows": 1, "use.voters": 1}.items():
        value = select(settings, key)
        if not (value >= least if isinstance(value, int) else value is None and least):
            raise InputError(f"{key} must be a whole number of at least {least}, not {value!r}.")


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
def _family_keys(family: str) -> list[str]:
    parameters = inspect.signature(FAMILIES[family]).parameters.values()
    return [each.name for each in parameters if each.kind is each.KEYWORD_ONLY]
