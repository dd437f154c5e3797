"""A file of conf/experiment/: its keys, its rules, and how it is read."""

from dataclasses import dataclass, field, replace
from pathlib import PurePath
from typing import Any, Self

from hydra.core.hydra_config import HydraConfig

from selfbound.errors import InputError
from selfbound.experiments.cache.importing import module_of, report_arguments, source_of
from selfbound.experiments.config.composing import GROUPS, Configs, resolve
from selfbound.experiments.config.overrides import Overrides
from selfbound.experiments.config.schema import Context, References, Settings, Tree, parse
from selfbound.experiments.config.settings import FIT_KEYS
from selfbound.experiments.results import report_options
from selfbound.experiments.results.contents import RESULT_FILES

_MAY_BE_EMPTY = ("job_per", "own_jobs", "reads")


@dataclass(frozen=True)
class Entry(Settings):
    """A config file in a grid's list, and the changes made to it there."""

    use: str
    set: Tree = field(default_factory=dict)


@dataclass(frozen=True, kw_only=True)
class Grid(Settings):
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
    own_jobs: list[str] = field(default_factory=list)
    select: Tree = field(default_factory=dict)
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
class WantedVotes(Settings):
    """The setting `votes` of a grid's function."""

    dataset: str
    voters: str = "trees"
    seed: int = 0
    set: Tree = field(default_factory=dict)


@dataclass(frozen=True)
class Report(Settings):
    function: str
    files: list[str]
    needs: list[str] | str = field(default_factory=list)
    options: Tree = field(default_factory=dict)
    reads: list[str] = field(default_factory=list)
    caption: str = ""


@dataclass(frozen=True)
class Target(Settings):
    grids: dict[str, Any]  # of FitGrid and CallGrid
    title: str | int | None = None
    reports: dict[str, Report] | None = None
    report: Tree | None = None  # options for each of those that has a use for them
    optional: list[str] = field(default_factory=list)
    quick_to_grow: list[str] = field(default_factory=list)  # data sets that get no `grow` job
    resolved: Tree = field(default_factory=dict, repr=False)

    def checked(self, context: Context) -> Self:
        grids = {}
        for name, given in self.grids.items():
            kind = CallGrid if isinstance(given, dict) and "function" in given else FitGrid
            grid = grids[name] = parse(kind, given, f"grids.{name}", context)
            lists = {f"sweep.{key}": values for key, values in grid.sweep.items()}
            lists |= {key: v for key, v in vars(grid).items() if key not in _MAY_BE_EMPTY}
            if empty := [key for key, values in lists.items() if values == []]:
                raise InputError(
                    f"grids.{name}.{empty[0]} is empty, which leaves no fit. List a value."
                )
        reports = _with_options(self.reports or {}, self.report or {})
        return replace(self, grids=grids, reports=_with_needs(reports))


def read_target(name: str, configs: Configs, overrides: Overrides) -> Target:
    tree = configs.tree(experiment=name)
    if "experiment" not in tree:
        tree = _from_global_package(tree)
    if isinstance(own := tree["experiment"].get("report") or {}, dict):
        # So that `report.axes=linear` needs no `+`.
        tree["experiment"]["report"] = dict.fromkeys(report_options.NAMES) | own
    before = dict(tree)
    applied = overrides.apply(tree, ["experiment"], {})
    references = References.of(before, tree)
    # Other settings count only where the target refers to them, as to a list of tasks.
    others = [key for key in tree if key not in ("experiment", "data", *GROUPS)]
    for given, key in overrides.apply(tree, others, {}).items():
        if References.of({"experiment": tree["experiment"]}).reach(key):
            overrides.note(given)
    for given in applied:
        overrides.note(given)
    anchored = configs.files.anchored_keys("experiment", name)
    resolved = resolve(tree, ["experiment"])["experiment"]
    try:
        return parse_target(resolved, references, anchored)
    except InputError as error:
        raise InputError(f"In the target {name!r}: {error}") from None


def parse_target(
    resolved: Tree, references: References | None = None, anchored: set[str] | None = None
) -> Target:
    def read(key: str) -> bool:
        referred = references is not None and references.reach(f"experiment.{key}")
        return referred or key in (anchored or ()) or _a_report_reads(key, resolved)

    for key in sorted(resolved.keys() & {"seeds", *FIT_KEYS}):
        if not read(key):
            place = "as `seeds: ${experiment.seeds}`" if key == "seeds" else "under `set`"
            raise InputError(f"Nothing reads {key} at the top. Give it to each grid, {place}.")
    if not resolved.get("grids"):
        raise InputError("It needs at least one grid under `grids`.")
    target: Target = parse(Target, resolved, context=Context(read))
    return replace(target, resolved=resolved)


def _with_options(reports: dict[str, Report], shared: Tree) -> dict[str, Report]:
    """Give each report the shared options that it takes, and the files that they ask for."""
    shared = {key: value for key, value in shared.items() if value is not None}
    report_options.ReportOptions.parse(shared)
    complete, unused = dict(reports), set(shared)
    for name, report in reports.items():
        if (shared or report.options) and (arguments := report_arguments(report.function)):
            honoured = report_options.named_options(arguments[0])
            unused -= set(honoured)
            given = {key: shared[key] for key in honoured if key in shared} | report.options
            common = {key: value for key, value in given.items() if key not in arguments[1]}
            options = report_options.checked_options(common, honoured, f"reports.{name}")
            reads = [*report.reads, *([str(options.style)] if options.style else [])]
            files = options.file_names(report.files)
            complete[name] = replace(report, options=given, files=files, reads=reads)
    if unused:
        raise InputError(f"None of its reports has a use for report.{min(unused)}. Leave it out.")
    return complete


def _with_needs(reports: dict[str, Report]) -> dict[str, Report]:
    files = [file for report in reports.values() for file in report.files]
    for file in files:
        path = PurePath(file)
        if (
            files.count(file) > 1
            or file in RESULT_FILES
            or path.is_absolute()
            or ".." in path.parts
        ):
            raise InputError(f"A report cannot write {file!r}. Give each file a name of its own.")
    complete = {}
    for name, report in reports.items():
        others = [file for file in files if file not in report.files]
        needs = others if report.needs == "all" else report.needs
        if not report.files or isinstance(needs, str) or not set(needs) <= {*others, *RESULT_FILES}:
            raise InputError(
                f"reports.{name} needs a list of `files`, and under `needs` only `all` or a list "
                "of other reports' files."
            )
        complete[name] = replace(report, needs=needs)
    return complete


def _a_report_reads(key: str, resolved: Tree) -> bool:
    """A report may look a key up in ``results.experiment``."""
    reports = parse(dict[str, Report] | None, resolved.get("reports"), "reports") or {}
    sources = [source_of(module_of(report.function)) for report in reports.values()]
    text = "".join(path.read_text(encoding="utf-8") for path in sources if path).replace("'", '"')
    return f'experiment["{key}"]' in text or f'experiment.get("{key}"' in text


def _from_global_package(tree: Tree) -> Tree:
    """A file with `# @package _global_` holds its grids at the top, or else describes one fit."""
    own = {key: tree.pop(key) for key in list(tree) if key in Target.__annotations__}
    choices = HydraConfig.get().runtime.choices
    one_fit = {"datasets": "dataset", "voters": "voters", "algorithms": "algorithm"}
    own.setdefault("grids", {"main": {key: [choices[group]] for key, group in one_fit.items()}})
    return {**tree, "experiment": own}
