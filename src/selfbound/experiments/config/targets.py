"""The keys of a file of conf/experiment/, as typed objects."""

from dataclasses import dataclass, field
from typing import Any

from selfbound.experiments.config.settings import Tree


@dataclass(frozen=True)
class Entry:
    """A config file in a grid's list, and the changes made to it there."""

    use: str
    set: Tree = field(default_factory=dict)


@dataclass(frozen=True, kw_only=True)
class Grid:
    sweep: dict[str, list[Any]] = field(default_factory=dict)
    job_per: list[str] | None = None
    jobs_of: str | None = None
    label: str | None = None


@dataclass(frozen=True, kw_only=True)
class FitGrid(Grid):
    datasets: list[str | Entry]
    voters: list[str | Entry] = field(default_factory=lambda: ["trees"])
    algorithms: list[str | Entry]
    seeds: int | list[int] | None = None
    set: Tree = field(default_factory=dict)


@dataclass(frozen=True, kw_only=True)
class CallGrid(Grid):
    function: str
    settings: Tree = field(default_factory=dict)
    cases: list[Tree] = field(default_factory=lambda: [{}])
    datasets: list[str | Entry] | None = None
    seeds: int | list[int] | None = None
    reads: list[str] = field(default_factory=list)


@dataclass(frozen=True)
class WantedVotes:
    """The setting `votes` of a grid's function."""

    dataset: str
    voters: str = "trees"
    seed: int = 0
    set: Tree = field(default_factory=dict)


@dataclass(frozen=True)
class Report:
    function: str
    files: list[str]
    needs: list[str] | str = field(default_factory=list)
    options: Tree = field(default_factory=dict)
    reads: list[str] = field(default_factory=list)
    caption: str = ""


@dataclass(frozen=True)
class Target:
    grids: dict[str, Any]  # of FitGrid and CallGrid
    title: str | int | None = None
    reports: dict[str, Report] | None = None
    report: Tree | None = None  # options for each of those that has a use for them
    optional: list[str] = field(default_factory=list)
    resolved: Tree = field(default_factory=dict, repr=False)
