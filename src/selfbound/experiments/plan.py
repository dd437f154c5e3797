"""From a file of conf/experiment/ to the list of fits and calls that it asks for."""

import itertools
import json
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from selfbound.errors import InputError
from selfbound.experiments.checking import check
from selfbound.experiments.composing import GROUPS, Configs, assign, resolve
from selfbound.experiments.overrides import Overrides
from selfbound.experiments.settings import FIT_KEYS, Settings, check_names, votes_key

_LISTS = {"dataset": "datasets", "voters": "voters", "algorithm": "algorithms"}
_FIT_GRID_KEYS = (*_LISTS.values(), "seeds", "set", "sweep", "job_per", "label")
_CALL_GRID_KEYS = ("function", "settings", "cases", "sweep", "job_per", "label")
# A grid may add keys here; `check` holds them against the library's own lists.
_OPEN_KEYS = tuple(f"algorithm.{key}." for key in ("options", "paper", "adam", "also_certify"))


@dataclass(frozen=True)
class Step:
    """One fit, or one call of a grid's function."""

    grid: str
    settings: Settings
    batch: tuple[Any, ...]  # steps with equal batches share a process
    function: str | None = None

    @property
    def votes(self) -> Settings | None:
        """The settings of the votes that this step needs."""
        return self.settings.get("votes") if self.function else self.settings

    @cached_property
    def votes_key(self) -> str:
        return votes_key(self.votes) if self.votes else ""


def read_experiment(name: str, configs: Configs, overrides: Overrides) -> Settings:
    tree = configs.tree(experiment=name)
    overrides.apply(tree, ["experiment", "data"], {})
    experiment: Settings = resolve(tree, ["experiment"])["experiment"]
    return experiment


class Plan:
    """Every step of an experiment, in the order of its rows."""

    def __init__(self, experiment: Settings, configs: Configs, overrides: Overrides) -> None:
        self._configs, self._overrides = configs, overrides
        self.left_out: dict[str, list[str]] = {"datasets": [], "algorithms": [], "grids": []}
        if not experiment.get("grids"):
            raise InputError("An experiment needs at least one grid under `grids`.")
        grids = experiment["grids"].items()
        self.swept = list(dict.fromkeys(key for _, grid in grids for key in grid.get("sweep", {})))
        configs.load(
            (group, entry["use"])
            for _, grid in grids
            if "function" not in grid
            for group in GROUPS
            for entry in _entries(grid, group)
        )
        self.steps: list[Step] = []
        for name, grid in grids:
            calls = "function" in grid
            check_names(f"key of grid {name!r}", grid, _CALL_GRID_KEYS if calls else _FIT_GRID_KEYS)
            label = grid.get("label", name)
            if self._keeps("grids", label, name):
                self.steps += self._calls(label, grid) if calls else self._fits(label, grid)

    def _fits(self, label: str, grid: Settings) -> Iterator[Step]:
        seeds = _seeds(grid.get("seeds", 1))
        unused = set(grid.get("set", {}))
        entries = [_entries(grid, group) for group in GROUPS]
        for *chosen, point in itertools.product(*entries, _points(grid)):
            choices = {group: entry["use"] for group, entry in zip(GROUPS, chosen, strict=True)}
            tree = self._configs.tree(**choices)
            unused -= {key for key, value in grid.get("set", {}).items() if _set(tree, key, value)}
            for changes in [*(entry.get("set", {}) for entry in chosen), point]:
                _set_all(tree, changes, label)
            names = {group: {name, tree[group]["name"]} for group, name in choices.items()}
            self._overrides.apply(tree, [key for key in FIT_KEYS if key != "seed"], names)
            kept = [
                self._keeps("datasets", choices["dataset"], tree["dataset"]["name"]),
                self._keeps("algorithms", tree["algorithm"]["name"], choices["algorithm"]),
            ]
            if all(kept):
                for settings in _for_seeds(tree, seeds):
                    axes = {group: settings[group]["name"] for group in GROUPS}
                    axes |= {"seed": settings["seed"], **point}
                    yield Step(label, settings, _batch(label, grid, axes, ["algorithm", "seed"]))
        if unused:
            raise InputError(f"Grid {label!r} sets {', '.join(sorted(unused))}, which no fit has.")

    def _calls(self, label: str, grid: Settings) -> Iterator[Step]:
        for case, point in itertools.product(grid.get("cases", [{}]), _points(grid)):
            settings = {**grid.get("settings", {}), **case, **point}
            batch = _batch(label, grid, settings, list(settings))
            if wanted := settings.get("votes"):
                if not self._keeps("datasets", wanted["dataset"]):
                    continue
                choices = {"dataset": wanted["dataset"], "voters": wanted.get("voters", "trees")}
                choices["algorithm"] = "auto"  # votes do not depend on it
                self._configs.load(choices.items())
                tree = self._configs.tree(**choices)
                _set_all(tree, wanted.get("set", {}), label)
                [settings["votes"]] = _for_seeds(tree, [wanted.get("seed", 0)])
            yield Step(label, settings, batch, grid["function"])

    def _keeps(self, kind: str, name: str, *other_names: str) -> bool:
        kept = self._overrides.keeps(kind, {name, *other_names})
        if not kept and name not in self.left_out[kind]:
            self.left_out[kind].append(name)
        return kept


def _entries(grid: Settings, group: str) -> list[Settings]:
    listed = grid.get(_LISTS[group], ["trees"] if group == "voters" else None)
    if not isinstance(listed, list) or not listed:
        raise InputError(f"Each grid needs a list of {_LISTS[group]}, not {listed!r}.")
    entries = [entry if isinstance(entry, dict) else {"use": entry} for entry in listed]
    for entry in entries:
        check_names(f"key of an entry of {_LISTS[group]}", entry, ["use", "set"])
        if "use" not in entry:
            raise InputError(f"The entry {entry} needs `use: NAME`.")
    return entries


def _points(grid: Settings) -> list[Settings]:
    sweep = grid.get("sweep", {})
    if not all(isinstance(values, list) for values in sweep.values()):
        raise InputError(f"A sweep needs a list of values for each key, not {sweep}.")
    return [dict(zip(sweep, values, strict=True)) for values in itertools.product(*sweep.values())]


def _seeds(seeds: Any) -> list[int]:
    listed = list(range(seeds)) if isinstance(seeds, int) else seeds
    if not isinstance(listed, list) or not listed or not all(isinstance(s, int) for s in listed):
        raise InputError(f"seeds must be a count of at least 1 or a list of seeds, not {seeds!r}.")
    return list(dict.fromkeys(listed))


def _set(tree: Settings, key: str, value: Any) -> bool:
    return assign(tree, key, value, add=key.startswith(_OPEN_KEYS))


def _set_all(tree: Settings, changes: Settings, grid: str) -> None:
    for key, value in changes.items():
        if not _set(tree, key, value):
            names = ", ".join(tree[group]["name"] for group in GROUPS)
            raise InputError(f"Grid {grid!r} sets {key}, which a fit of {names} does not have.")


def _for_seeds(tree: Settings, seeds: list[int]) -> Iterator[Settings]:
    # Resolving and checking are slow, so seeds share them unless a setting refers to the seed.
    groups = [[seed] for seed in seeds] if "seed}" in json.dumps(tree) else [seeds]
    for group in groups:
        settings = resolve({**tree, "seed": min(group)}, FIT_KEYS)
        check(settings)
        yield from ({**settings, "seed": seed} for seed in group)


def _batch(label: str, grid: Settings, axes: Settings, default: list[str]) -> tuple[Any, ...]:
    job_per = grid.get("job_per", default)
    check_names(f"job_per of grid {label!r}", job_per, axes)
    return (label, *(str(axes[key]) for key in job_per))
