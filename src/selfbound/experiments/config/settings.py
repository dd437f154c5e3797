"""The settings of a fit: their keys, their types, and the rules between them.

Every job imports this module, and only planning checks settings. So the rules import what they
need themselves.
"""

import copy
import itertools
import json
import re
import sys
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from typing import Any, Literal, Self

from selfbound.errors import InputError
from selfbound.experiments.config.schema import (
    Context,
    Settings,
    Tree,
    check_names,
    check_types,
    keywords,
    parse,
    within,
)
from selfbound.experiments.datasets.settings import Dataset
from selfbound.experiments.fits.published.slips import SlipError, Slips

FIT_KEYS = ("dataset", "voters", "algorithm", "seed", "draw", "delta", "use", "select")
VOTER_KEYS = ("name", "family", "split", "share", "regions", "reads", "assumption")
ABSENT = object()

_HERE = "selfbound.experiments"
_FOR_IMAGES = ("channels", "shift", "rotation", "zoom")
_SELECTABLE = re.compile(r"draw$|(use|voters|algorithm)\.(?!(name|title|also_certify)\b)")
_MOST_CANDIDATES = 10_000


@dataclass(frozen=True)
class VoterSettings(Settings):
    name: str
    family: str
    split: Literal["one_way", "halves", "out_of_bag", "same_rows", "none"]
    share: float | None = None
    regions: int = 1
    reads: list[str] = field(default_factory=list)
    assumption: str | None = None
    options: Tree = field(default_factory=dict)  # the file's other keys, which go to the family
    scale: str | None = None  # the data set's, where it is left to the voters' rows

    @property
    def own(self) -> bool:
        """Whether ``family`` names a user's function."""
        return "." in self.family

    @property
    def modules(self) -> list[str]:
        """The modules that grow these voters."""
        from selfbound.experiments.cache.importing import module_of
        from selfbound.experiments.voters.families import module_of_family

        functions = [*[self.family] * self.own, *targets_in(self.options)]
        ours = [f"{_HERE}.voters.growing", module_of_family(self.family)]
        return [*ours, *map(module_of, functions)]

    def checked(self, context: Context) -> Self:
        from selfbound.core.methods.arguments import checked_count
        from selfbound.experiments.voters.options import checked_options

        options, split = checked_options(self, context.read), self.split
        if split != "one_way" and self.share is not None:
            raise InputError(f"Nothing reads voters.share where the split is {split}.")
        if split == "one_way" and not 0 < (self.share or 0) < 1:
            raise InputError(f"voters.share must lie strictly between 0 and 1, not {self.share!r}.")
        checked_count(self.regions, "voters.regions")
        if self.regions > 1 and split not in ("one_way", "same_rows"):
            raise InputError(
                f"Regions need rows of their own, and the split is {split}. Use one_way."
            )
        if split == "halves" and self.family == "network" and options["concentration"] is not None:
            raise InputError("Two halves take no prior. Set voters.concentration=null.")
        return replace(self, options=options)

    def why_unused(self, option: str) -> str | None:
        if self.family != "network":
            return None
        if option in _FOR_IMAGES and self.options["image"] is None:
            return "the rows are not images; if they are, set voters.image=[height,width]"
        if option == "warm_up" and self.options["loss"] == "cross_entropy":
            return "it is read only where voters.loss is a bound"
        return None


@dataclass(frozen=True)
class AlsoCertify(Settings):
    """A further certificate for the same weights."""

    method: str
    options: Tree = field(default_factory=dict)


@dataclass(frozen=True)
class Algorithm(Settings):
    name: str
    learn: str | None
    solver: str
    method: str
    options: Tree
    paper: Tree
    adam: Tree
    also_certify: dict[str, AlsoCertify]
    published_bound: bool
    balanced_rows: int | None
    reads: list[str] = field(default_factory=list)
    slips: Slips = field(default_factory=Slips)
    title: str | None = None
    bound: str | None = None
    concave: bool | None = None

    @property
    def function(self) -> str:
        """What finds the weights: a method of the library, or a user's learner or bound."""
        return self.bound or self.learn or ""

    @property
    def own(self) -> bool:
        """Whether that is a user's function."""
        return "." in self.function

    @property
    def solver_options(self) -> Tree:
        blocks = {} if self.bound else {"paper": self.paper, "adam": self.adam}
        return blocks.get(self.solver, {})

    @property
    def modules(self) -> list[str]:
        """The modules that fit it."""
        from selfbound.core.methods.registry import METHODS
        from selfbound.experiments.cache.importing import module_of

        if self.own:
            return [f"{_HERE}.fits.fitting", module_of(self.function)]
        names = [self.function, *(each.method for each in self.also_certify.values())]
        learners = [getattr(METHODS[name].learn, "func", METHODS[name].learn) for name in names]
        return [f"{_HERE}.fits.fitting", *(each.__module__ for each in learners)]

    def checked(self, context: Context) -> Self:
        from selfbound.core.methods.arguments import checked_options
        from selfbound.core.methods.registry import METHODS

        if bool(self.learn) == bool(self.bound):
            raise InputError(
                "Give algorithm.learn, a way to find weights, or algorithm.bound, a bound to "
                f"minimise{', and not both' * bool(self.learn)}."
            )
        if self.concave and not self.bound:
            raise InputError("algorithm.concave is read only beside algorithm.bound.")
        if self.bound and (not self.own or self.published_bound):
            raise InputError(
                "Write algorithm.bound as module.function, without published_bound. One of "
                "selfbound's own bounds goes under algorithm.learn."
            )
        for label, also in self.also_certify.items():
            check_names(f"method of also_certify.{label}", [also.method], METHODS)
            if callable(certify := METHODS[also.method].certify):
                checked_options(also.options, certify, also.method)
                check_types(also.options, certify, f"algorithm.also_certify.{label}.options")
        check_names("algorithm.method", [self.method], METHODS)
        if not self.own:
            check_names("algorithm.learn", [self.learn], METHODS)
        elif not context.stored:  # a result's votes need none of its algorithm's code
            self._check_own_function()
        return self

    def check_on(self, voters: VoterSettings, abstain: bool) -> None:
        """The rules that depend on the voters."""
        from selfbound.core.methods.registry import METHODS

        if self.bound and (abstain or voters.split in ("halves", "out_of_bag")):
            raise InputError(
                "algorithm.bound needs one sample on which every voter votes. The voters "
                f"{voters.name!r} {'abstain' if abstain else f'have the split {voters.split}'}; "
                "use others, such as trees or forest."
            )
        if abstain and self.slips.names:
            raise InputError("The protocols of algorithm.slips have no voters that abstain.")
        able = [name for name, method in METHODS.items() if method.abstention]
        used = [self.method if self.own else self.function]
        for name in [*used, *(also.method for also in self.also_certify.values())]:
            if abstain and name not in able:
                raise InputError(
                    f"The voters {voters.name!r} abstain, which {name} cannot cover. Set "
                    f"algorithm to one of {', '.join(able)}."
                )
        # Two halves take other solvers and options, which the library checks.
        if not self.own and voters.split != "halves":
            self._check_library_options()
        options = self.options | ({} if self.slips.restates else self.solver_options)
        self.slips.check(self.function, self.solver, options, voters.split)
        if self.slips.names and self.also_certify:
            raise SlipError("algorithm.slips does not go with algorithm.also_certify.")
        if self.published_bound and self.slips.names not in ([], ["bisection"]):
            raise SlipError(
                "Of algorithm.slips, only bisection goes with algorithm.published_bound."
            )

    def why_unused(self, key: str) -> str | None:
        block, _, option = key.partition(".")
        if self.bound and block == "solver" and self.solver == "auto":
            return None
        if self.bound and block in ("solver", "paper", "adam", "method"):
            return "algorithm.bound takes algorithm.options and algorithm.concave"
        if block in ("paper", "adam") and self.solver != block:
            return f"it is read only with algorithm.solver={block}"
        if block == "options" and option in self.solver_options:
            return f"algorithm.{self.solver}.{option} wins over it"
        if block == "method" and not self.own:
            return "it is read only for your own function; use algorithm.also_certify"
        if block == "solver" and self.own and self.solver not in ("auto", "paper", "adam"):
            return "your own function takes no solver; use algorithm.options"
        return None

    def _check_own_function(self) -> None:
        from selfbound.experiments.cache.importing import check_arguments

        if self.bound:
            from selfbound.experiments.fits.own_bound import check_signature

            check_signature(self.bound, self.options, bool(self.concave))
        else:
            check_arguments(self.function, self.options | self.solver_options)

    def _check_library_options(self) -> None:
        from selfbound.core.methods.arguments import checked_adam, checked_options
        from selfbound.core.methods.registry import METHODS

        method = METHODS[self.function]
        check_names(f"{self.function} solver", [self.solver], ["auto", *method.solvers])
        for block in ("options", "paper", "adam"):
            options = getattr(self, block)
            checked_options(options, method.learn, self.function)
            check_types(options, method.learn, f"algorithm.{block}")
            checked_adam({k: v for k, v in options.items() if k not in keywords(method.learn)})


@dataclass(frozen=True)
class Use(Settings):
    rows: int | None
    voters: int | None


@dataclass(frozen=True)
class Fit(Settings):
    """With ``select``, a fit stands for the one of its ``candidates`` with the lowest bound."""

    dataset: Dataset
    voters: VoterSettings
    algorithm: Algorithm
    seed: int
    draw: int
    delta: float
    use: Use
    select: dict[str, list[Any]] | None = None
    candidates: tuple[Any, ...] = field(default=(), repr=False)  # Fits, in the order of `points`
    resolved: Tree = field(default_factory=dict, repr=False)  # shared by all seeds

    @classmethod
    def parse(cls, resolved: Tree, context: Context) -> "Fit":
        """Check settings whose interpolations have been filled in."""
        if resolved.get("select"):
            return cls._selecting(resolved, context)
        given = parse(Tree, resolved["voters"], "voters")
        voters = {key: given.pop(key) for key in VOTER_KEYS if key in given} | {"options": given}
        fit: Fit = parse(cls, {**resolved, "voters": voters}, context=context)
        return replace(fit, resolved=resolved)

    @classmethod
    def from_record(cls, record: Tree) -> "Fit":
        """The fit that gave a stored result: of a selection, the candidate that was chosen."""
        # Interpolations were filled in, so the keys that only they read look unread.
        fit = cls.parse(record["settings"], Context(read=lambda key: True, stored=True))
        chosen = {key: record["row"][f"chosen.{key}"] for key in fit.select or ()}
        return fit.candidates[fit.points.index(chosen)] if chosen else fit

    @classmethod
    def from_dict(cls, content: Tree) -> "Fit":
        """Undo ``to_dict``. Nothing is checked again."""
        algorithm = content["algorithm"]
        also = {label: AlsoCertify(**each) for label, each in algorithm["also_certify"].items()}
        parts: Tree = {
            "voters": VoterSettings(**content["voters"]),
            "algorithm": Algorithm(
                **algorithm | {"also_certify": also, "slips": Slips(**algorithm["slips"])}
            ),
            "use": Use(**content["use"]),
            "candidates": tuple(map(cls.from_dict, content["candidates"])),
        }
        return cls(**content | parts)

    def to_dict(self) -> Tree:
        """As plain data. It shares its mappings with this fit, as a plan has thousands."""
        algorithm = self.algorithm
        also = {label: vars(each) for label, each in algorithm.also_certify.items()}
        return vars(self) | {
            "voters": vars(self.voters),
            "algorithm": vars(algorithm) | {"also_certify": also, "slips": vars(algorithm.slips)},
            "use": vars(self.use),
            "candidates": [each.to_dict() for each in self.candidates],
        }

    def as_stored(self) -> Tree:
        """The settings of its records."""
        return {**self.resolved, "seed": self.seed}

    @property
    def points(self) -> list[Tree]:
        """The selected settings of each candidate."""
        return combinations(self.select or {})

    def checked(self, context: Context) -> Self:
        from selfbound.core.methods.arguments import checked_count, checked_delta
        from selfbound.experiments.datasets.loading import check_dataset

        check_dataset(self.dataset)
        checked_delta(self.delta)
        checked_count(self.seed, "seed", least=0)
        checked_count(self.draw, "draw", least=0)
        for name, count in vars(self.use).items():
            if count is not None:
                checked_count(count, f"use.{name}")
        self._check_file_of_votes()
        source, voters, options = self.dataset["source"], self.voters, self.voters.options
        images = source.get("layout", {}).get("format") == "idx"
        if voters.family == "network" and options["image"] == "auto" and not images:
            options = options | {"image": None}
        if voters.family == "given":
            options = {"abstain": source.get("abstain") is not None}
        abstain = voters.regions > 1 or (voters.family == "given" and options["abstain"])
        self.algorithm.check_on(voters, abstain)
        return self._scaled_by_the_voters_rows(replace(voters, options=options))

    def why_unused(self, key: str) -> str | None:
        """Why setting ``key`` changes nothing in this fit, although it is a known key."""
        from selfbound.experiments.datasets.preparation import BY_ROWS

        section, _, rest = key.partition(".")
        if self.candidates:
            if any(within(key, selected) for selected in self.select or ()):
                return "`select` chooses it"
            reasons = [candidate.why_unused(key) for candidate in self.candidates]
            return reasons[0] if all(reasons) else None
        if section not in FIT_KEYS:
            return "it is no setting of a fit"
        split = self.dataset["split"]["kind"]
        if key == f"dataset.split.{'test_share' if split in BY_ROWS else 'train_rows'}":
            return f"the split is {split}"
        return (
            getattr(self, section).why_unused(rest) if section in ("voters", "algorithm") else None
        )

    def __str__(self) -> str:
        return f"{self.algorithm.name} on {self.dataset['name']}, seed {self.seed}"

    @classmethod
    def _selecting(cls, resolved: Tree, context: Context) -> "Fit":
        """Each of G candidates gets δ/G, so that all their bounds hold together."""
        from selfbound.core.methods.arguments import checked_delta

        choices = _checked_choices(resolved["select"], context)
        points, delta = combinations(choices), checked_delta(resolved["delta"])
        shared = {**resolved, "select": None, "delta": delta / len(points)}
        candidates = tuple(cls.parse(_changed(shared, point), context) for point in points)
        for key in choices:
            if all(reasons := [candidate.why_unused(key) for candidate in candidates]):
                raise InputError(f"Selecting over {key} would have no effect: {reasons[0]}.")
        asked = _changed({**resolved, "select": choices}, dict.fromkeys(choices))
        return replace(
            candidates[0], delta=delta, select=choices, candidates=candidates, resolved=asked
        )

    def _check_file_of_votes(self) -> None:
        dataset, voters = self.dataset, self.voters
        marks = [
            dataset["source"].get("reader") == "votes",
            dataset["categories"] == "votes",
            voters.family == "given",
            voters.split == "none",
        ]
        if not any(marks):
            return
        if not all(marks):
            raise InputError(
                "Votes from a file need both dataset=votes and voters=given, with their own "
                "dataset.categories and voters.split, and no other data set or voters go with "
                "either."
            )
        if dataset["scale"] != "none":
            raise InputError("Votes are labels, and cannot be scaled. Leave dataset.scale at none.")
        if dataset["source"].get("abstain") is not None and not dataset["classes"]:
            raise InputError(
                "Rows on which all voters abstain go to the first class, and the labels may not "
                "choose which that is. List the classes, as in dataset.classes=[fail,pass]."
            )
        if not (voters.assumption or "").strip():
            raise InputError("voters.assumption must say why the voters have not seen these rows.")

    def _scaled_by_the_voters_rows(self, voters: VoterSettings) -> Self:
        """A task's scale comes from the certifying rows too. Only trees and stumps ignore it."""
        from selfbound.experiments.voters.families import BLIND_TO_SCALE

        scale = self.dataset["scale"]
        blind = voters.family in BLIND_TO_SCALE
        if scale not in ("standard", "range") or (blind and voters.regions == 1):
            return replace(self, voters=voters)
        if voters.split == "out_of_bag":
            raise InputError(
                f"The scale {scale!r} would come from the rows out of each bag too. Set "
                "dataset.scale=none, and put a scaler into the estimator's pipeline."
            )
        if not blind and voters.family != "network":  # which standardises by itself
            voters = replace(voters, scale=scale)
        return replace(self, dataset={**self.dataset, "scale": "none"}, voters=voters)


@dataclass(frozen=True)
class Call:
    """One call of a grid's function. It gets the votes of ``votes``, or just their task."""

    function: str
    arguments: Tree
    votes: Fit | None
    reads: list[str]
    label: str
    takes_task: bool = False

    @classmethod
    def from_dict(cls, content: Tree) -> "Call":
        parts: Tree = {"votes": content["votes"] and Fit.from_dict(content["votes"])}
        return cls(**content | parts)

    def to_dict(self) -> Tree:
        return vars(self) | {"votes": self.votes and self.votes.to_dict()}

    def as_stored(self) -> Tree:
        if self.votes and self.takes_task:
            return self.arguments | {"task": self.votes.as_stored()["dataset"]}
        return self.arguments | ({"votes": self.votes.as_stored()} if self.votes else {})

    def __str__(self) -> str:
        return self.label


def combinations(values: Mapping[str, list[Any]]) -> list[Tree]:
    return [dict(zip(values, each, strict=True)) for each in itertools.product(*values.values())]


def targets_in(tree: Any) -> Iterator[str]:
    """Every class and function that Hydra would import to instantiate ``tree``, but Python's."""
    if isinstance(tree, Mapping) and isinstance(target := tree.get("_target_"), str):
        getter = target.startswith("hydra.utils.get_")
        names = [target, *map(str, tree.get("_args_", [tree.get("path")]) if getter else [])]
        yield from (n for n in names if n.partition(".")[0] not in sys.stdlib_module_names)
    if isinstance(tree, Mapping | list):
        for part in tree.values() if isinstance(tree, Mapping) else tree:
            yield from targets_in(part)


def select(tree: Any, key: str) -> Any:
    """The value at a dotted key, or ABSENT."""
    for part in key.split("."):
        if not isinstance(tree, Mapping) or part not in tree:
            return ABSENT
        tree = tree[part]
    return tree


def _checked_choices(given: Any, context: Context) -> dict[str, list[Any]]:
    choices: dict[str, list[Any]] = {}
    count = 1
    for key, values in _flat(parse(Tree, given, "select")):
        listed = parse(list[Any], values, f"select.{key}")
        choices[key] = list({json.dumps(value): value for value in listed}.values())
        count *= len(choices[key])
        if not _SELECTABLE.match(key):
            raise InputError(
                f"`select` cannot choose {key}. It takes draw, and the settings under algorithm, "
                "voters and use, such as voters.n_trees. Sweep over the others."
            )
    if not choices or not 0 < count <= _MOST_CANDIDATES:
        raise InputError(f"`select` must list from 1 to {_MOST_CANDIDATES:,} candidates.")

    for key in filter(context.read, [] if context.stored else [*choices, "delta"]):
        raise InputError(
            f"`select` sets {key} for each candidate, so no other setting may refer to it."
        )
    return choices


def _flat(tree: Tree, above: str = "") -> Iterator[tuple[str, Any]]:
    for key, value in tree.items():
        if isinstance(value, dict):
            yield from _flat(value, f"{above}{key}.")
        else:
            yield above + key, value


def _changed(tree: Tree, changes: Tree) -> Tree:
    tree = copy.deepcopy(tree)
    for key, value in changes.items():
        *above, last = key.split(".")
        place = tree
        for part in above:
            if not isinstance(place := place.setdefault(part, {}), dict):
                raise InputError(f"`select` names {key}, but {part} has no settings under it.")
        place[last] = value
    return tree
