"""From a target to the list of fits and calls that it asks for."""

import itertools
import json
from collections.abc import Iterator
from dataclasses import asdict, dataclass, replace
from typing import Any, NamedTuple

from selfbound.core.methods.registry import METHODS
from selfbound.errors import InputError
from selfbound.experiments.cache.importing import check_arguments
from selfbound.experiments.cache.keys import Keys, slug
from selfbound.experiments.cache.steps import Step
from selfbound.experiments.config.composing import (
    GROUPS,
    Configs,
    assign,
    for_each_table,
    parse_fit,
)
from selfbound.experiments.config.overrides import Overrides
from selfbound.experiments.config.schema import References, Tree, check_names, parse, within
from selfbound.experiments.config.settings import ABSENT, Call, Fit, combinations, select
from selfbound.experiments.config.targets import CallGrid, Entry, FitGrid, Grid, Target, WantedVotes
from selfbound.experiments.fits.published.slips import SlipError, Slips

_LISTS = {"dataset": "datasets", "voters": "voters", "algorithm": "algorithms"}
# A grid may add keys here; they are held against the library's own lists.
_OPEN_KEYS = tuple(f"algorithm.{key}." for key in ("options", "paper", "adam", "also_certify"))


@dataclass(frozen=True)
class Row:
    """A step in its place in the results. Steps with the same ``batch`` share a process."""

    grid: str
    step: Step
    batch: tuple[str, tuple[str, ...]]


class _Variant(NamedTuple):
    """The settings of a grid's fits that differ only in their seed, and where each came from."""

    tree: Tree
    choices: dict[str, str]  # the config file of each group
    made: list[str]  # the keys of the grid's `set` that it has
    own: Tree  # the `set` of its entries
    point: Tree  # of the sweep
    applied: dict[str, str]  # the overrides, as given and as set


class Plan:
    """Every step of a target, in the order of its rows. A step that is listed twice counts once."""

    def __init__(
        self, name: str | None, target: Target, configs: Configs, overrides: Overrides, keys: Keys
    ) -> None:
        self._configs, self._overrides, self._keys = configs, overrides, keys
        is_global = name and configs.files.looks_outside_its_group("experiment", name)
        self._always = {"experiment": str(name)} if is_global else {}
        self.left_out: dict[str, list[str]] = {"datasets": [], "algorithms": [], "grids": []}
        self._grids: dict[str, Any] = {
            name: replace(grid, label=grid.label or name) for name, grid in target.grids.items()
        }
        self.swept = list(dict.fromkeys(key for grid in self._grids.values() for key in grid.sweep))
        fit_grids = [grid for grid in self._grids.values() if isinstance(grid, FitGrid)]
        configs.load(
            (group, entry.use)
            for grid in fit_grids
            for group in GROUPS
            for entry in _entries(grid, group)
        )
        kept = {n: g for n, g in self._grids.items() if self._keeps("grids", g.label, n)}
        self._add_named(kept, fit_grids)
        rows = [
            row
            for grid in kept.values()
            for row in (self._calls(grid) if isinstance(grid, CallGrid) else self._fits(grid))
        ]
        self.rows = list({(row.grid, row.step.key): row for row in rows}.values())

    def _add_named(self, kept: dict[str, Any], every: list[FitGrid]) -> None:
        """Add the data sets and algorithms that the command line names and the target lacks.

        An algorithm joins the first grid, and a data set every grid that has that grid's data sets.
        """
        names = [name for name, grid in kept.items() if isinstance(grid, FitGrid)]
        for group, kind in (("algorithm", "algorithms"), ("dataset", "datasets")) if names else ():
            first, (chosen, added) = kept[names[0]], self._overrides.named(kind)
            if not chosen and not added:
                continue
            new = [n for n in chosen if n not in self._names(every, group)]
            new += [n for n in added if n not in self._names([first], group)]
            new = [name for name in new if name in self._configs.files.names(group)]
            alike = [name for name in names if kept[name].datasets == first.datasets]
            for name in alike if group == "dataset" else names[:1]:
                entries = [self._newcomer(group, each, kept[name]) for each in new]
                kept[name] = replace(kept[name], **{kind: [*getattr(kept[name], kind), *entries]})

    def _names(self, grids: list[FitGrid], group: str) -> set[str]:
        entries = [entry for grid in grids for entry in _entries(grid, group)]
        return {
            name
            for entry in entries
            for name in (
                entry.use,
                entry.set.get(f"{group}.name"),
                self._configs.tree(**{group: entry.use})[group].get("name"),
            )
            if isinstance(name, str)
        }

    def _newcomer(self, group: str, name: str, grid: FitGrid) -> Entry:
        """An added algorithm keeps its own solver if it does not have the grid's."""
        own = self._configs.tree(**{group: name})[group]
        if group == "algorithm" and "algorithm.solver" in grid.set:
            method = METHODS.get(str(own.get("learn")))
            if method is None or grid.set["algorithm.solver"] not in method.solvers:
                return Entry(name, {"algorithm.solver": own["solver"]})
        return Entry(name)

    def _variants(self, grid: FitGrid) -> Iterator[_Variant]:
        entries = itertools.product(*(_entries(grid, group) for group in GROUPS))
        # A key that some of the grid's voters have is meant for those alone.
        listed = [self._configs.tree(voters=entry.use) for entry in _entries(grid, "voters")]
        new = {key for key in grid.set if all(select(each, key) is ABSENT for each in listed)}
        for chosen, point in itertools.product(entries, combinations(grid.sweep)):
            choices = {group: entry.use for group, entry in zip(GROUPS, chosen, strict=True)}
            tree = self._configs.tree(**self._always, **choices)
            tree["select"] = grid.select or tree["select"]
            made = [key for key, value in grid.set.items() if _set(tree, key, value, key in new)]
            own = {key: value for entry in chosen for key, value in entry.set.items()}
            _set_all(tree, own, grid)
            _set_all(tree, point, grid)
            applied = self._apply_overrides(tree, choices)
            for each in for_each_table(tree):
                yield _Variant(each, choices, made, own, point, applied)

    def _fits(self, grid: FitGrid) -> Iterator[Row]:
        if grid.own_jobs:
            known = sorted(self._names([grid], "algorithm"))
            check_names(f"own_jobs of grid {grid.label!r}", grid.own_jobs, known)
        unused = dict.fromkeys([*grid.set, *grid.sweep], "no fit has it")
        whole = True
        for tree, choices, made, own, point, applied in self._variants(grid):
            kept = [
                self._keeps("datasets", *_dataset_names(tree, choices["dataset"])),
                self._keeps("algorithms", str(tree["algorithm"].get("name")), choices["algorithm"]),
            ]
            if not all(kept):
                whole = False
                for given in applied:
                    self._overrides.note(given)
                continue
            references = References.of(tree)
            _drop_displaced_slips(tree, references, list(applied.values()))
            seeds = _seeds(grid, tree["seed"], given="seed" in [*made, *own, *point])
            for fit, its_seeds in _for_seeds(tree, seeds, references):
                reasons = {
                    key: None if references.reach(key) else fit.why_unused(key)
                    for key in [*made, *own, *point, *applied.values()]
                }
                for given, key in applied.items():
                    self._overrides.note(given, reasons[key])
                # The command line may switch off what the file sets, as by another solver.
                unused |= {k: why for k in own if (why := reasons[k]) and not applied}
                for key in {*made, *point} & unused.keys():
                    if (why := reasons[key]) and not applied:
                        unused[key] = why
                    else:
                        del unused[key]
                axes = {"dataset": fit.dataset["name"], "voters": fit.voters.name}
                axes["size"] = "large" if fit.dataset["large"] else "small"
                axes |= {"algorithm": fit.algorithm.name, **point}
                for seed, step in zip(its_seeds, self._keys.steps(fit, its_seeds), strict=True):
                    yield self._row(grid, step, axes | {"seed": seed}, ["algorithm", "seed"])
        for key, why in unused.items() if whole else ():
            raise InputError(f"Grid {grid.label!r} sets {key}, to no effect: {why}.")

    def _calls(self, grid: CallGrid) -> Iterator[Row]:
        for case, point in itertools.product(grid.cases, combinations(grid.sweep)):
            arguments = {**grid.settings, **case, **point}
            varied = {k: v for k, v in (case | point).items() if not isinstance(v, dict | list)}
            label = ", ".join([grid.function, *(f"{k}={v}" for k, v in varied.items())])
            if grid.datasets is not None or grid.seeds is not None:
                yield from self._calls_on_tasks(grid, arguments, label)
                continue
            check_arguments(grid.function, arguments)
            axes, fit = dict(arguments), None
            if arguments.get("votes"):
                wanted = parse(WantedVotes, arguments.pop("votes"), f"grids.{grid.label}.votes")
                if not self._keeps("datasets", wanted.dataset):
                    continue
                fit = parse_fit(self._tree_of(wanted, grid))
            call = Call(grid.function, arguments, fit, grid.reads, label)
            yield self._row(grid, self._keys.call(call), axes, list(axes))

    def _calls_on_tasks(self, grid: CallGrid, arguments: Tree, label: str) -> Iterator[Row]:
        if grid.datasets is None or arguments.keys() & {"votes", "task", "seed"}:
            raise InputError(
                f"Grid {grid.label!r} calls its function on tasks. It needs `datasets`, and can "
                "have no setting called votes, task or seed."
            )
        check_arguments(grid.function, [*arguments, "task", "seed"])
        tasks = (
            (entry.use, tree)
            for entry in _entries(grid, "dataset")
            for whole in [self._tree_of(WantedVotes(entry.use, set=entry.set), grid, ("dataset",))]
            for tree in for_each_table(whole)
        )
        self._configs.load(("dataset", entry.use) for entry in _entries(grid, "dataset"))
        for config, tree in tasks:
            if not self._keeps("datasets", *_dataset_names(tree, config)):
                continue
            fit = parse_fit(tree)
            for seed in _seeds(grid, 0, given=False):
                name, given = fit.dataset["name"], arguments | {"seed": seed}
                own = replace(fit, seed=seed)
                call = Call(grid.function, given, own, grid.reads, f"{label}, {name}", True)
                axes = {"dataset": name, **given}
                yield self._row(grid, self._keys.call(call), axes, ["dataset"])

    def _tree_of(
        self, wanted: WantedVotes, grid: Grid, sections: tuple[str, ...] = ("dataset", "voters")
    ) -> Tree:
        # Votes do not depend on the algorithm.
        choices = {"dataset": wanted.dataset, "voters": wanted.voters, "algorithm": "auto"}
        tree = self._configs.tree(**self._always, **choices)
        _set_all(tree, wanted.set, grid)
        for given in self._apply_overrides(tree, choices, list(sections)):
            self._overrides.note(given)
        return {**tree, "seed": wanted.seed}

    def _apply_overrides(
        self, tree: Tree, choices: dict[str, str], sections: list[str] | None = None
    ) -> dict[str, str]:
        for group in GROUPS:
            if not isinstance(tree[group], dict):
                raise InputError(
                    f"{group} is a group of settings. List it under `{_LISTS[group]}`."
                )
        names = {group: {name, str(tree[group].get("name"))} for group, name in choices.items()}
        return self._overrides.apply(tree, sections, names)

    def _row(self, grid: Grid, step: Step, axes: Tree, default: list[str]) -> Row:
        host = grid
        if grid.jobs_of is not None:
            check_names(f"jobs_of of grid {grid.label!r}", [grid.jobs_of], self._grids)
            host = self._grids[grid.jobs_of]
        job_per = default if host.job_per is None else host.job_per
        check_names(f"job_per of grid {grid.label!r}", job_per, axes)
        parts = tuple(_batch_part(key, axes[key]) for key in job_per)
        if isinstance(host, FitGrid) and axes.get("algorithm") in host.own_jobs:
            parts = (axes["algorithm"],)
        return Row(str(grid.label), step, (str(host.label), parts))

    def _keeps(self, kind: str, name: str, *other_names: str) -> bool:
        kept = self._overrides.keeps(kind, {name, *other_names})
        if not kept and name not in self.left_out[kind]:
            self.left_out[kind].append(name)
        return kept


def _entries(grid: Grid, group: str) -> list[Entry]:
    listed = getattr(grid, _LISTS[group])
    return [entry if isinstance(entry, Entry) else Entry(entry) for entry in listed]


def _dataset_names(tree: Tree, config: str) -> list[str]:
    """What a subset may call it. The first is listed if it is left out."""
    name = str(tree["dataset"].get("name"))
    return [name, config] if "path" in tree["dataset"] and "${" not in name else [config, name]


def _seeds(grid: FitGrid | CallGrid, seed: Any, given: bool) -> list[Any]:
    if grid.seeds is None:
        return [seed]
    if given:
        raise InputError(f"Grid {grid.label!r} has both `seeds` and `seed`. Keep one of them.")
    if isinstance(grid.seeds, int) and not 0 < grid.seeds <= 100_000:
        raise InputError(f"seeds must be a count from 1 to 100,000 or a list, not {grid.seeds}.")
    return list(range(grid.seeds)) if isinstance(grid.seeds, int) else grid.seeds


def _set(tree: Tree, key: str, value: Any, to_voters: bool) -> bool:
    """``to_voters`` lets a key be added to the voters, whose family then checks it."""
    add = key.startswith(_OPEN_KEYS) or (to_voters and key.startswith("voters."))
    return assign(tree, key, value, add=add)


def _set_all(tree: Tree, changes: Tree, grid: Grid) -> None:
    names = ", ".join(str(tree[group].get("name")) for group in GROUPS)
    for key, value in changes.items():
        if not _set(tree, key, value, to_voters=True):
            raise InputError(
                f"Grid {grid.label!r} sets {key}, which a fit of {names} does not have."
            )


def _drop_displaced_slips(tree: Tree, references: References, overridden: list[str]) -> None:
    """A slip of the file goes with what the command line replaces, such as the paper's solver."""
    slips = tree["algorithm"].get("slips")
    asked = any(within(key, "algorithm.slips") for key in overridden)
    if overridden and not asked and isinstance(slips, dict) and any(slips.values()):
        try:
            parse_fit(tree, references)
        except SlipError:
            tree["algorithm"]["slips"] = asdict(Slips())


def _for_seeds(
    tree: Tree, seeds: list[Any], references: References
) -> Iterator[tuple[Fit, list[int]]]:
    # Resolving and checking are slow, so seeds share them unless a setting refers to the seed.
    for group in [[seed] for seed in seeds] if references.reach("seed") else [seeds]:
        fit = parse_fit({**tree, "seed": min(group)}, references)
        yield fit, group if len(group) > 1 else [fit.seed]


def _batch_part(key: str, value: Any) -> str:
    if isinstance(value, dict | list):
        return json.dumps(value)
    return str(value) if isinstance(value, str) else f"{slug(key.rpartition('.')[2])}{value}"
