"""Holding the options of voters against their family's code, before any job starts."""

import json
from collections.abc import Callable
from functools import cache
from inspect import signature
from typing import Any

from selfbound.errors import InputError
from selfbound.experiments.config.schema import (
    Tree,
    check_annotated,
    check_names,
    check_types,
    imported,
    keywords,
    with_number_keys,
)
from selfbound.experiments.config.settings import VOTER_KEYS, VoterSettings, targets_in
from selfbound.experiments.voters.families import FAMILIES, TREE_FAMILIES, load_family

_FROM_THE_RUN = ("classes", "random_state")


def checked_options(voters: VoterSettings, read: Callable[[str], bool]) -> Tree:
    """Without the keys that only other settings ``read``."""
    given = voters.options
    if voters.own:
        family = imported(voters.family)
        taken, takes_any = _options_of(family, voters.family)
        taken = dict.fromkeys(given.keys() - set(_FROM_THE_RUN) if takes_any else (), False) | taken
    else:
        check_names("voters.family", [voters.family], FAMILIES)
        family = load_family(voters.family)
        taken = {} if voters.family == "given" else keywords(family)
    if voters.family in TREE_FAMILIES and given.keys() - taken.keys():
        taken = taken | dict.fromkeys(_tree_parameters(voters.family), False)
    options = {key: v for key, v in given.items() if key in taken or not read(f"voters.{key}")}
    if "random_state" in options:
        raise InputError("The run seeds the voters. Delete voters.random_state, and set seed.")
    check_names(f"key of voters {voters.name!r}", options, [*VOTER_KEYS, *taken])
    if missing := [key for key, needed in taken.items() if needed and key not in options]:
        raise InputError(f"The voters {voters.name!r} need a value for {', '.join(missing)}.")
    if voters.own:
        check_annotated(options, family, "voters")
    else:
        check_types(options, family, "voters")
    if voters.family in TREE_FAMILIES and (more := options.keys() - keywords(family).keys()):
        from sklearn.tree import DecisionTreeClassifier

        given = with_number_keys({key: options[key] for key in more})
        _check_parameters(DecisionTreeClassifier(**given), "voters")
    if voters.family == "estimator":
        _check_estimator(json.dumps(options["estimator"]))
    return options


def _options_of(function: Callable[..., Any], name: str) -> tuple[dict[str, bool], bool]:
    """Whether each option of a user's function needs a value, and whether it takes any."""
    try:
        own = signature(function)
        own.bind_partial(None, None, **dict.fromkeys(_FROM_THE_RUN))
    except (TypeError, ValueError):
        raise InputError(
            f"{name} must be a function that takes (X, y, *, classes, random_state)."
        ) from None
    rest = list(own.parameters.values())[2:]
    named = [p for p in rest if p.kind in (p.KEYWORD_ONLY, p.POSITIONAL_OR_KEYWORD)]
    if clashes := [p.name for p in named if p.name in VOTER_KEYS]:
        raise InputError(f"The pipeline reads voters.{clashes[0]} itself. Rename it in {name}.")
    options = {p.name: p.default is p.empty for p in named if p.name not in _FROM_THE_RUN}
    return options, any(p.kind is p.VAR_KEYWORD for p in own.parameters.values())


@cache
def _tree_parameters(family: str) -> list[str]:
    from sklearn.tree import DecisionTreeClassifier

    # A forest has no splitter, and weights of classes from all rows would reach out of its bags.
    fixed = ["random_state", *(["splitter", "class_weight"] if family == "forest" else [])]
    return [name for name in DecisionTreeClassifier().get_params() if name not in fixed]


@cache
def _check_estimator(text: str) -> None:
    from selfbound.experiments.voters.own import build

    settings = with_number_keys(json.loads(text))
    if not isinstance(settings.get("_target_"), str):
        raise InputError("voters.estimator needs a _target_, such as sklearn.svm.SVC.")
    for target in targets_in(settings):
        imported(target)
    try:
        model = build(settings)
    except Exception as error:
        raise InputError(f"voters.estimator cannot be made: {error.__cause__ or error}") from None
    if not all(hasattr(model, name) for name in ("fit", "predict", "get_params")):
        raise InputError(
            f"{settings['_target_']} is no scikit-learn classifier: it needs fit, predict and "
            "get_params. For other models, write family: module.function."
        )
    if '"random_state":' in text:
        raise InputError("The run seeds each voter. Delete random_state from voters.estimator.")
    for part in [model, *model.get_params().values()]:
        if type(part).__module__.startswith("sklearn.") and hasattr(part, "fit"):
            _check_parameters(part, "voters.estimator")


def _check_parameters(model: Any, where: str) -> None:
    """scikit-learn checks parameters before data, and only that error is of both these types."""
    try:
        model.fit(None, None)
    except Exception as error:
        if isinstance(error, ValueError) and isinstance(error, TypeError):
            raise InputError(f"In {where}: {error}") from None
