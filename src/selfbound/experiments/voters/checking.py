"""Checking the settings of voters before any job starts."""

import json
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from functools import cache
from inspect import signature
from typing import Any

from pydantic import PydanticUserError

from selfbound.core.methods.arguments import checked_count
from selfbound.core.methods.registry import METHODS
from selfbound.errors import InputError
from selfbound.experiments.cache.hashing import hash_code
from selfbound.experiments.cache.importing import import_function, module_of
from selfbound.experiments.config.settings import Fit, Tree, VoterSettings, targets_in
from selfbound.experiments.config.validation import check_names, check_types, keywords, parse
from selfbound.experiments.datasets.settings import Dataset
from selfbound.experiments.voters.families import (
    BLIND_TO_SCALE,
    FAMILIES,
    TREE_FAMILIES,
    load_family,
)

OWN_KEYS = ("name", "family", "split", "share", "regions", "reads", "assumption")
_FROM_THE_RUN = ("classes", "random_state")
_FOR_IMAGES = ("channels", "shift", "rotation", "zoom")


def with_checked_voters(fit: Fit, given: Tree, read: Callable[[str], bool]) -> Fit:
    """``given`` holds the keys that go to the family. One that is ``read`` may be a helper."""
    voters, dataset = fit.voters, fit.dataset
    options = _checked_options(voters, given, read)
    if options.get("image") == "auto" and voters.family == "network" and not _has_images(dataset):
        options["image"] = None
    _check_split(voters, options)
    _check_source(voters, dataset)
    if voters.family == "given":
        options = {"abstain": dataset["source"]["abstain"] is not None}
    fit = replace(fit, voters=replace(voters, options=options))
    if voters.regions > 1 or (voters.family == "given" and options["abstain"]):
        _require_abstention(fit)
    return _scaled_by_the_voters_rows(fit)


def why_idle(voters: VoterSettings, option: str) -> str | None:
    if voters.family != "network":
        return None
    if option in _FOR_IMAGES and voters.options["image"] is None:
        return "the rows are not images; if they are, set voters.image=[height,width]"
    if option == "warm_up" and voters.options["loss"] == "cross_entropy":
        return "it is read only where voters.loss is a bound"
    return None


def _checked_options(voters: VoterSettings, given: Tree, read: Callable[[str], bool]) -> Tree:
    if voters.outside:
        family = _imported(voters.family)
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
    check_names(f"key of voters {voters.name!r}", options, [*OWN_KEYS, *taken])
    if missing := [key for key, needed in taken.items() if needed and key not in options]:
        raise InputError(f"The voters {voters.name!r} need a value for {', '.join(missing)}.")
    if voters.outside:
        _check_annotated(options, family)
    else:
        check_types(options, family, "voters")
    if voters.family in TREE_FAMILIES and (more := options.keys() - keywords(family).keys()):
        from sklearn.tree import DecisionTreeClassifier

        _check_parameters(DecisionTreeClassifier(**{key: options[key] for key in more}), "voters")
    if voters.family == "estimator":
        _check_estimator(json.dumps(options["estimator"]))
    return options


def _imported(function: str) -> Callable[..., Any]:
    # Hashed first, so that an edit after the import is seen as one.
    hash_code(module_of(function))
    try:
        return import_function(function)
    except Exception as error:
        raise InputError(f"Cannot import {function}: {error!r}.") from error


def _options_of(function: Callable[..., Any], name: str) -> tuple[dict[str, bool], bool]:
    """Whether each option of a researcher's function needs a value, and whether it takes any."""
    try:
        own = signature(function)
        own.bind_partial(None, None, **dict.fromkeys(_FROM_THE_RUN))
    except (TypeError, ValueError):
        raise InputError(
            f"{name} must be a function that takes (X, y, *, classes, random_state)."
        ) from None
    rest = list(own.parameters.values())[2:]
    named = [p for p in rest if p.kind in (p.KEYWORD_ONLY, p.POSITIONAL_OR_KEYWORD)]
    if clashes := [p.name for p in named if p.name in OWN_KEYS]:
        raise InputError(f"The pipeline reads voters.{clashes[0]} itself. Rename it in {name}.")
    options = {p.name: p.default is p.empty for p in named if p.name not in _FROM_THE_RUN}
    return options, any(p.kind is p.VAR_KEYWORD for p in own.parameters.values())


def _check_annotated(options: Tree, function: Callable[..., Any]) -> None:
    """A researcher's annotation may name what only a type checker imports, or no YAML can hold."""
    with suppress(NameError):
        for name, parameter in signature(function, eval_str=True).parameters.items():
            if name in options and parameter.annotation is not parameter.empty:
                with suppress(PydanticUserError):
                    parse(parameter.annotation, options[name], f"voters.{name}")


@cache
def _tree_parameters(family: str) -> list[str]:
    from sklearn.tree import DecisionTreeClassifier

    # A forest has no splitter, and weights of classes from all rows would reach out of its bags.
    fixed = ["random_state", *(["splitter", "class_weight"] if family == "forest" else [])]
    return [name for name in DecisionTreeClassifier().get_params() if name not in fixed]


@cache
def _check_estimator(text: str) -> None:
    from selfbound.experiments.voters.estimator import build

    settings = json.loads(text)
    if not isinstance(settings.get("_target_"), str):
        raise InputError("voters.estimator needs a _target_, such as sklearn.svm.SVC.")
    for target in targets_in(settings):
        _imported(target)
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


def _check_split(voters: VoterSettings, options: Tree) -> None:
    split = voters.split
    if split != "one_way" and voters.share is not None:
        raise InputError(f"Nothing reads voters.share where the split is {split}.")
    if split == "one_way" and not 0 < (voters.share or 0) < 1:
        raise InputError(f"voters.share must lie strictly between 0 and 1, not {voters.share!r}.")
    checked_count(voters.regions, "voters.regions")
    if voters.regions > 1 and split not in ("one_way", "same_rows"):
        raise InputError(f"Regions need rows of their own, and the split is {split}. Use one_way.")
    if split == "halves" and voters.family == "network" and options["concentration"] is not None:
        raise InputError("Two halves take no prior. Set voters.concentration=null.")


def _check_source(voters: VoterSettings, dataset: Dataset) -> None:
    marks = [
        dataset["source"].get("reader") == "votes",
        dataset["categories"] == "votes",
        voters.family == "given",
        voters.split == "none",
    ]
    if any(marks) and not all(marks):
        raise InputError(
            "Votes from a file need both dataset=votes and voters=given, with their own "
            "dataset.categories and voters.split, and no other data set or voters go with either."
        )
    if all(marks) and dataset["scale"] != "none":
        raise InputError("Votes are labels, and cannot be scaled. Leave dataset.scale at none.")
    if all(marks) and dataset["source"]["abstain"] is not None and not dataset["classes"]:
        raise InputError(
            "Rows on which all voters abstain go to the first class, and the labels may not choose "
            "which that is. List the classes, as in dataset.classes=[fail,pass]."
        )
    if all(marks) and not (voters.assumption or "").strip():
        raise InputError("voters.assumption must say why the voters have not seen these rows.")


def _require_abstention(fit: Fit) -> None:
    algorithm = fit.algorithm
    if algorithm.slips.names:
        raise InputError("The published protocols of algorithm.slips have no voters that abstain.")
    names = [algorithm.method if algorithm.outside else algorithm.learn]
    able = [name for name, method in METHODS.items() if method.abstention]
    for name in [*names, *(request.method for request in algorithm.also_certify.values())]:
        if name in METHODS and name not in able:
            raise InputError(
                f"The voters {fit.voters.name!r} abstain, which {name} cannot cover. Set algorithm "
                f"to one of {', '.join(able)}."
            )


def _has_images(dataset: Dataset) -> bool:
    return dataset["source"].get("layout", {}).get("format") == "idx"


def _scaled_by_the_voters_rows(fit: Fit) -> Fit:
    """A task's scale comes from the certifying rows too. Only trees and stumps ignore it."""
    voters, scale = fit.voters, fit.dataset["scale"]
    blind = voters.family in BLIND_TO_SCALE
    if scale not in ("standard", "range") or (blind and voters.regions == 1):
        return fit
    if voters.split == "out_of_bag":
        raise InputError(
            f"The scale {scale!r} would come from the rows out of each bag too. Set "
            "dataset.scale=none, and put a scaler into the estimator's pipeline."
        )
    if not blind and voters.family != "network":  # which standardises by itself
        voters = replace(voters, scale=scale)
    return replace(fit, dataset={**fit.dataset, "scale": "none"}, voters=voters)
