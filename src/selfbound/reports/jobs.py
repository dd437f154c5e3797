"""Turning a function into a report: its options are checked, and its figures get their look."""

import inspect
from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import wraps
from pathlib import Path
from typing import Any

import pandas as pd

from selfbound.errors import InputError
from selfbound.experiments.results.folder import Results
from selfbound.experiments.results.report_options import (
    ReportOptions,
    checked_options,
    named_options,
)
from selfbound.rendering.look import Look, using
from selfbound.reports.fits import chosen_rows

Job = Callable[..., None]
TABLE_FORMATS = ("md", "tex", "csv")


def report(*honoured: str) -> Callable[[Job], Job]:
    """Call ``function(results, files, options, **own)`` as ``function(results, files, **all)``.

    ``honoured`` names the `ReportOptions` that it applies. Write them as literals: the workflow
    reads them from the source, so as not to import Matplotlib while it plans.
    """

    def decorate(function: Job) -> Job:
        signature = inspect.signature(function)
        own_names = list(signature.parameters)[3:]

        @wraps(function)
        def job(results: Results, files: Sequence[Path], *in_order: Any, **given: Any) -> None:
            own = {name: given.pop(name) for name in own_names if name in given}
            options = checked_options(given, named_options(honoured), function.__name__)
            paths = list(map(Path, options.file_names(list(map(str, files)))))
            with using(look_of(results, paths, options)):
                function(results, paths, options, *in_order, **own)

        # The documentation shows how it is called.
        given = [each for each in signature.parameters.values() if each.name != "options"]
        rest = inspect.Parameter("options", inspect.Parameter.VAR_KEYWORD)
        job.__dict__["__signature__"] = signature.replace(parameters=[*given, rest])
        return job

    return decorate


def look_of(results: Results, files: Sequence[Path], options: ReportOptions) -> Look:
    look = Look.of(files, results.warning)
    look = replace(look, style=options.style, size=options.size, banner=options.banner)
    return replace(look, default_formats=options.format) if options.format else look


def rows_for(results: Results, options: ReportOptions, grid: str | None = None) -> pd.DataFrame:
    """The rows that the options choose. Otherwise those of ``grid``, if the experiment has it."""
    table = results.table
    planned = results.experiment.get("grids") or {}
    grids = [each.get("label", name) for name, each in planned.items()]
    grids += list(table["grid"].dropna().unique()) if "grid" in table else []
    if options.grid and options.grid not in grids:
        known = ", ".join(dict.fromkeys(grids)) or "none"
        raise InputError(f"{results.folder} has no grid {options.grid!r}. It has: {known}.")
    if options.where:
        table = chosen_rows(results, options.where)
        if table.empty and not results.partial:
            raise InputError(f"No result in {results.folder} matches `where`. Check its values.")
    if not options.grid and (grid not in grids or any("grid" in each for each in options.where)):
        return table
    return table[(table["grid"] == (options.grid or grid)) | table["grid"].isna()]  # a sweep's


def stems(files: Sequence[Path], *suffixes: str) -> dict[Path, list[str]]:
    """The files without their suffixes, each with those that are asked of it."""
    found: dict[Path, list[str]] = defaultdict(list)
    for file in files:
        if file.suffix[1:] not in suffixes:
            raise InputError(
                f"This report cannot write {file.name}; it writes {', '.join(suffixes)}."
            )
        found[file.with_suffix("")].append(file.suffix[1:])
    return found
