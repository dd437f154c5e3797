"""From a composed tree to a checked ``Fit``: the one way in for `run` and for `reproduce`."""

from dataclasses import replace
from typing import Any

from selfbound.core.methods.arguments import (
    checked_adam,
    checked_count,
    checked_delta,
    checked_options,
)
from selfbound.core.methods.registry import METHODS
from selfbound.errors import InputError
from selfbound.experiments.cache.importing import check_arguments
from selfbound.experiments.config.composing import resolve
from selfbound.experiments.config.settings import FIT_KEYS, Algorithm, Fit, Tree
from selfbound.experiments.config.validation import (
    References,
    check_names,
    check_types,
    keywords,
    parse,
    within,
)
from selfbound.experiments.datasets.loading import check_dataset
from selfbound.experiments.datasets.preparation import BY_ROWS
from selfbound.experiments.datasets.settings import Data
from selfbound.experiments.fits.published.slips import SlipError
from selfbound.experiments.voters.checking import OWN_KEYS, why_idle, with_checked_voters

_TOP_LEVEL = (*FIT_KEYS, "data", "task_lists", "experiment")


def parse_fit(tree: Tree, references: References | None = None) -> Fit:
    """``tree`` may hold interpolations. A key that one of them refers to counts as read."""
    read = (references or References.of(tree)).reach
    check_names("setting", [key for key in tree if key in _TOP_LEVEL or not read(key)], _TOP_LEVEL)
    resolved = resolve(tree, FIT_KEYS)
    voters = parse(Tree, resolved["voters"], "voters")
    options = {key: voters.pop(key) for key in list(voters) if key not in OWN_KEYS}
    fit: Fit = parse(Fit, {**resolved, "voters": voters}, read=read)
    check_dataset(fit.dataset)
    fit = with_checked_voters(replace(fit, resolved=resolved), options, read)
    _check_algorithm(fit.algorithm, halves=fit.voters.split == "halves")
    _check_slips(fit.algorithm, fit.voters.split)
    checked_delta(fit.delta)
    checked_count(fit.seed, "seed", least=0)
    checked_count(fit.draw, "draw", least=0)
    for name, count in vars(fit.use).items():
        if count is not None:
            checked_count(count, f"use.{name}")
    return fit


def parse_stored(settings: Tree) -> Fit:
    """The fit of a record. Its interpolations were filled in, so its helper keys look unread."""
    return parse_fit(_escaped(settings), References(frozenset(FIT_KEYS)))


def parse_data(tree: Tree) -> Data:
    data: Any = parse(Data, resolve(tree, ["data"])["data"], "data", References.of(tree).reach)
    for key in ("timeout", "time_limit", "attempts"):
        if not 0 < data[key] < 1e6:
            raise InputError(f"data.{key} is {data[key]!r}; give a positive number.")
    if not data["routes"]:
        raise InputError("data.routes is empty; list some of [local,url,openml,package].")
    return data


def idle_reason(fit: Fit, key: str) -> str | None:
    """Why setting ``key`` changes nothing in this fit, although it is a known key."""
    algorithm, split = fit.algorithm, fit.dataset["split"]["kind"]
    block, _, option = key.removeprefix("algorithm.").partition(".")
    if not any(within(key, section) for section in FIT_KEYS):
        return "it is no setting of a fit"
    if key == f"dataset.split.{'test_share' if split in BY_ROWS else 'train_rows'}":
        return f"the split is {split}"
    if within(key, "voters"):
        return why_idle(fit.voters, key.partition(".")[2])
    if not within(key, "algorithm"):
        return None
    if block in ("paper", "adam") and algorithm.solver != block:
        return f"it is read only with algorithm.solver={block}"
    if block == "options" and option in algorithm.solver_options:
        return f"algorithm.{algorithm.solver}.{option} wins over it"
    if block == "method" and not algorithm.outside:
        return "it is read only for your own function; use algorithm.also_certify"
    if (
        block == "solver"
        and algorithm.outside
        and algorithm.solver not in ("auto", "paper", "adam")
    ):
        return "your own function takes no solver; use algorithm.options"
    return None


def _check_algorithm(algorithm: Algorithm, halves: bool) -> None:
    for label, request in algorithm.also_certify.items():
        check_names(f"method of also_certify.{label}", [request.method], METHODS)
        if callable(certify := METHODS[request.method].certify):
            checked_options(request.options, certify, request.method)
            check_types(request.options, certify, f"algorithm.also_certify.{label}.options")
    check_names("algorithm.method", [algorithm.method], METHODS)
    name = algorithm.learn
    if algorithm.outside:
        check_arguments(name, algorithm.options | algorithm.solver_options)
        return
    check_names("algorithm.learn", [name], METHODS)
    method = METHODS[name]
    if halves:  # they take other solvers and options, which the library checks
        return
    check_names(f"{name} solver", [algorithm.solver], ["auto", *method.solvers])
    for block in ("options", "paper", "adam"):
        options = getattr(algorithm, block)
        checked_options(options, method.learn, name)
        check_types(options, method.learn, f"algorithm.{block}")
        checked_adam({key: v for key, v in options.items() if key not in keywords(method.learn)})


def _check_slips(algorithm: Algorithm, split: str) -> None:
    slips = algorithm.slips
    own = {} if slips.restates else algorithm.solver_options
    slips.check(algorithm.learn, algorithm.solver, algorithm.options | own, split)
    if slips.names and algorithm.also_certify:
        raise SlipError("algorithm.slips does not go with algorithm.also_certify.")
    if algorithm.published_bound and slips.names not in ([], ["bisection"]):
        raise SlipError("Of algorithm.slips, only bisection goes with algorithm.published_bound.")


def _escaped(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _escaped(item) for key, item in value.items()}
    return value.replace("${", "\\${") if isinstance(value, str) else value
