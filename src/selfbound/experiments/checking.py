"""Refusing mistyped settings before any work starts."""

from typing import Any

from selfbound.errors import InputError
from selfbound.experiments.code import module_of
from selfbound.experiments.families import FAMILIES
from selfbound.experiments.settings import Settings, check_names, family_keys, select
from selfbound.methods.arguments import checked_delta, checked_options
from selfbound.methods.registry import METHODS

_ALGORITHM_TYPES: dict[str, Any] = {
    **dict.fromkeys(("name", "learn", "solver", "method"), str),
    **dict.fromkeys(("options", "paper", "adam", "also_certify"), dict),
    "balanced_rows": int | None,
    "published_bound": bool,
}
_SPLIT_KEYS = {"one_way": ["share"], "halves": [], "out_of_bag": [], "same_rows": []}


def check(settings: Settings) -> None:
    _check_voters(settings["voters"])
    _check_algorithm(settings["algorithm"], halves=settings["voters"]["split"] == "halves")
    check_names("key of `use`", settings["use"], ["rows", "voters"])
    checked_delta(settings["delta"])
    for key, least in {"seed": 0, "draw": 0, "use.rows": 1, "use.voters": 1}.items():
        value = select(settings, key)
        if not (value >= least if isinstance(value, int) else value is None and least):
            raise InputError(f"{key} must be a whole number of at least {least}, not {value!r}.")


def _check_voters(voters: Settings) -> None:
    check_names("voters.family", [voters["family"]], FAMILIES)
    check_names("voters.split", [voters["split"]], _SPLIT_KEYS)
    needed = [*_SPLIT_KEYS[voters["split"]], *family_keys(voters["family"])]
    check_names(f"key of voters {voters['name']!r}", voters, ["name", "family", "split", *needed])
    if missing := [key for key in needed if key not in voters]:
        raise InputError(f"The voters {voters['name']!r} need a value for {', '.join(missing)}.")
    share = voters.get("share", 0.5)
    if not isinstance(share, float) or not 0 < share < 1:
        raise InputError(f"voters.share must lie strictly between 0 and 1, not {share!r}.")


def _check_algorithm(algorithm: Settings, halves: bool) -> None:
    check_names(f"key of algorithm {algorithm['name']!r}", algorithm, _ALGORITHM_TYPES)
    for key, kind in _ALGORITHM_TYPES.items():
        if not isinstance(algorithm.get(key), kind):
            raise InputError(
                f"algorithm.{key} cannot be {algorithm.get(key)!r}; `selfbound run --cfg job` "
                "shows the form of each key."
            )
    for label, request in algorithm["also_certify"].items():
        check_names(f"key of also_certify.{label}", request, ["method", "options"])
        check_names(f"method of also_certify.{label}", [request.get("method")], METHODS)
    check_names("algorithm.method", [algorithm["method"]], METHODS)
    name = algorithm["learn"]
    if "." in name:
        module_of(name)
        return
    check_names("algorithm.learn", [name], METHODS)
    method = METHODS[name]
    if not halves:  # two halves take other solvers and options, which the library checks
        check_names(f"{name} solver", [algorithm["solver"]], ["auto", *method.solvers])
        options = algorithm["options"] | algorithm["paper"] | algorithm["adam"]
        checked_options(options, method.learn, name)
