"""The settings of one fit, as typed objects. ``parsing`` makes them from what Hydra composes."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any, Literal

from selfbound.experiments.datasets.settings import Dataset
from selfbound.experiments.fits.published.slips import Slips

Tree = dict[str, Any]  # settings as they are composed and stored

FIT_KEYS = ("dataset", "voters", "algorithm", "seed", "draw", "delta", "use")
ABSENT = object()


@dataclass(frozen=True)
class VoterSettings:
    name: str
    family: str
    split: Literal["one_way", "halves", "out_of_bag", "same_rows", "none"]
    share: float | None = None
    regions: int = 1
    reads: list[str] = field(default_factory=list)
    assumption: str | None = None
    options: Tree = field(default_factory=dict)  # the other keys, which go to the family
    scale: str | None = None  # the data set's, where it is left to the voters' rows

    @property
    def outside(self) -> bool:
        """Whether ``family`` names a researcher's function."""
        return "." in self.family


@dataclass(frozen=True)
class Request:
    """A further certificate for the same weights."""

    method: str
    options: Tree = field(default_factory=dict)


@dataclass(frozen=True)
class Algorithm:
    name: str
    learn: str
    solver: str
    method: str
    options: Tree
    paper: Tree
    adam: Tree
    also_certify: dict[str, Request]
    published_bound: bool
    balanced_rows: int | None
    reads: list[str] = field(default_factory=list)
    slips: Slips = field(default_factory=Slips)

    @property
    def outside(self) -> bool:
        """Whether ``learn`` names a researcher's function."""
        return "." in self.learn

    @property
    def solver_options(self) -> Tree:
        return {"paper": self.paper, "adam": self.adam}.get(self.solver, {})


@dataclass(frozen=True)
class Use:
    rows: int | None
    voters: int | None


@dataclass(frozen=True)
class Fit:
    dataset: Dataset
    voters: VoterSettings
    algorithm: Algorithm
    seed: int
    draw: int
    delta: float
    use: Use
    resolved: Tree = field(default_factory=dict, repr=False)  # shared by all seeds

    def as_stored(self) -> Tree:
        return {**self.resolved, "seed": self.seed}

    def __str__(self) -> str:
        return f"{self.algorithm.name} on {self.dataset['name']}, seed {self.seed}"


@dataclass(frozen=True)
class Call:
    """One call of a grid's function. It gets the votes of ``votes``, or just their task."""

    function: str
    arguments: Tree
    votes: Fit | None
    reads: list[str]
    label: str
    takes_task: bool = False

    def as_stored(self) -> Tree:
        if self.votes and self.takes_task:
            return self.arguments | {"task": self.votes.as_stored()["dataset"]}
        return self.arguments | ({"votes": self.votes.as_stored()} if self.votes else {})

    def __str__(self) -> str:
        return self.label


def targets_in(tree: Any) -> Iterator[str]:
    """Every class and function that Hydra would import to instantiate ``tree``."""
    if isinstance(tree, Mapping) and isinstance(target := tree.get("_target_"), str):
        yield target
        if target.startswith("hydra.utils.get_"):
            yield from map(str, tree.get("_args_", [tree.get("path")]))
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
