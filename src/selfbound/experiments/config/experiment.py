"""Reading a file of conf/experiment/ into a checked ``Target``."""

from dataclasses import replace
from pathlib import PurePath

from hydra.core.hydra_config import HydraConfig

from selfbound.errors import InputError
from selfbound.experiments.cache.importing import module_of, report_arguments, source_of
from selfbound.experiments.config.composing import GROUPS, Configs, resolve
from selfbound.experiments.config.overrides import Overrides
from selfbound.experiments.config.settings import FIT_KEYS, Tree
from selfbound.experiments.config.targets import CallGrid, FitGrid, Report, Target
from selfbound.experiments.config.validation import References, parse
from selfbound.experiments.results import report_options
from selfbound.experiments.results.contents import RESULT_FILES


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
    target: Target = parse(Target, resolved, read=read)
    grids = {}
    for name, grid in target.grids.items():
        kind = CallGrid if isinstance(grid, dict) and "function" in grid else FitGrid
        grids[name] = parse(kind, grid, f"grids.{name}", read)
        lists = {f"sweep.{key}": values for key, values in grids[name].sweep.items()}
        lists |= {key: v for key, v in vars(grids[name]).items() if key not in ("job_per", "reads")}
        if empty := [key for key, values in lists.items() if values == []]:
            raise InputError(
                f"grids.{name}.{empty[0]} is empty, which leaves no fit. List a value."
            )
    reports = _with_options(target.reports or {}, target.report or {})
    return replace(target, grids=grids, reports=_with_needs(reports), resolved=resolved)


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
