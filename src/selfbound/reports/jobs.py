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
from selfbound.experiments.report_options import NAMES, ReportOptions
from selfbound.experiments.results import Results
from selfbound.rendering.look import Look, using
from selfbound.rendering.names import FIGURE_FORMATS
from selfbound.reports.fits import chosen_rows

Job = Callable[..., None]

CHOICE = ("grid", "where")
FIGURES = ("size", "style", "format")
NUMBERS = ("spread", "level", "digits")


def report(*honoured: str) -> Callable[[Job], Job]:
    """Call ``function(results, files, options, **own)`` as ``function(results, files, **all)``.

    ``honoured`` are the `ReportOptions` that it applies. They are taken from the call, or else from
    `report` in the experiment's file.
    """

    def decorate(function: Job) -> Job:
        own_names = list(inspect.signature(function).parameters)[3:]

        @wraps(function, assigned=("__module__", "__name__", "__qualname__", "__doc__"))
        def job(results: Results, files: Sequence[Path], *in_order: Any, **given: Any) -> None:
            own = {name: given.pop(name) for name in own_names if name in given}
            ReportOptions.parse(given)
            if unused := sorted(set(given) - set(honoured)):
                raise InputError(
                    f"The report of {Path(files[0]).name} has no use for the option {unused[0]}. "
                    f"It takes {', '.join([*own_names, *honoured]) or 'none'}."
                )
            shared = results.experiment.get("report") or {}
            options = ReportOptions.parse({k: shared[k] for k in honoured if k in shared} | given)
            paths = list(map(Path, files))
            with using(look_of(results, paths, options)):
                function(results, paths, options, *in_order, **own)

        assert set(honoured) <= set(NAMES)
        return job

    return decorate


def look_of(results: Results, files: Sequence[Path], options: ReportOptions) -> Look:
    formats = defaultdict(list)
    for file in files:
        if file.suffix[1:] in FIGURE_FORMATS:
            formats[file.stem].append(file.suffix[1:])
    marks = ["Partial run"] * results.partial
    marks += [f"Settings changed: {' '.join(results.changes)}"] * bool(results.changes)
    look = Look(options.style, options.size, dict(formats), warning=". ".join(marks))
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
    return table[table["grid"] == (options.grid or grid)]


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
