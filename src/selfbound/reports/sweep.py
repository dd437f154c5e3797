"""The study's tables and figures for any Hydra sweep, with the swept settings as columns."""

from collections.abc import Sequence
from pathlib import Path

import pandas as pd

from selfbound.errors import InputError
from selfbound.experiments.results import Results
from selfbound.rendering import plots
from selfbound.rendering.page import Figure, Section
from selfbound.rendering.tables import Table
from selfbound.reports import charts
from selfbound.reports.provenance import write_report, write_tables
from selfbound.reports.scores import Scores, labelled, setting_text

# These name a row's task and method, or repeat it; every other swept key becomes a column.
_NOT_SETTINGS = {"dataset", "algorithm", "seed", "draw"}
# Past this, pairwise tests have no power and their figures cannot be read.
_MOST_COMPARED = 40


def write_sweep_report(results: Results, folder: Path, level: float = 0.05) -> Path:
    """Write the tables, figures and ``report.html`` of a sweep, and return the page's path."""
    if "grid" in results.table:
        raise InputError(
            f"{results.folder} holds a target of the workflow, which writes its own report.html. "
            "Name a folder that `selfbound run` wrote."
        )
    failed = results.table["status"] != "ok"
    if failed.all():
        raise InputError(f"Every run failed, the first with: {results.table['error'].iloc[0]}")
    settings = [key for key in results.swept if key not in _NOT_SETTINGS]
    fits = _with_labels(labelled(results.table[~failed]), settings)
    sections = [Section("Each task", [Scores(fits, level, settings).by_task_table()])]
    scores = Scores(fits, level, _of_methods(settings))
    notices = []
    if 0 < scores.paired("bound").shape[1] <= _MOST_COMPARED and len(scores.paired("bound")):
        sections += charts.comparison_sections(scores, folder)
    else:
        notices.append(
            f"Methods are not compared: that needs at most {_MOST_COMPARED} combinations of "
            "method and settings, and a task and seed on which all of them have a certificate."
        )
    if numeric := [k for k in fits[settings].select_dtypes("number") if fits[k].nunique() > 1]:
        sections.append(Section("Trends", [_trends(fits, numeric, settings, level, folder)]))
    if failed.any():
        notices.append(
            f"{failed.sum()} of {len(failed)} runs failed. Comparisons use only the tasks and "
            "seeds that every remaining method completed."
        )
        columns = list(dict.fromkeys(["dataset", "algorithm", "seed", *results.swept, "error"]))
        table = Table.from_frame("failures", "Runs that failed", results.table.loc[failed, columns])
        sections.append(Section("Failures", [table]))
    summary = f"{len(failed)} results, sweeping {', '.join(results.swept) or 'nothing'}."
    write_tables(results, sections, folder)
    write_report(results, folder / "report.html", summary, sections, notices)
    return folder / "report.html"


def _with_labels(fits: pd.DataFrame, settings: Sequence[str]) -> pd.DataFrame:
    """A setting of the data makes another task; any other makes another method."""

    # A key is written as its last part, unless another key ends in the same way.
    ends = [key.rpartition(".")[2] for key in settings]
    short = {key: end for key, end in zip(settings, ends, strict=True) if ends.count(end) == 1}

    def spell(column: str, keys: Sequence[str]) -> list[str]:
        texts = [f"{short.get(key, key)}=" + fits[key].map(setting_text) for key in keys]
        return [", ".join(parts) for parts in zip(fits[column], *texts, strict=True)]

    of_methods = _of_methods(settings)
    of_tasks = [key for key in settings if key not in of_methods]
    return fits.assign(
        label=spell("method_name", of_methods), task=spell("dataset_title", of_tasks)
    )


def _of_methods(settings: Sequence[str]) -> list[str]:
    return [key for key in settings if not key.startswith("dataset.")]


def _trends(
    fits: pd.DataFrame, numeric: Sequence[str], settings: Sequence[str], level: float, folder: Path
) -> Figure:
    figure, axes = plots.new_figure(len(numeric), 2, (9, 2.8 * len(numeric)))
    for row, key in zip(axes, numeric, strict=True):
        series = _with_labels(fits.dropna(subset=key), [k for k in settings if k != key])
        # A mean at one value of the setting must be over the same tasks and seeds as at another.
        values = series.groupby(["label", "task", "seed"])[key].transform("nunique")
        complete = values == series.groupby("label")[key].transform("nunique")
        charts.trend(row, series[complete], key, key, level)
        row[1].legend(loc="upper left", bbox_to_anchor=(1, 1), fontsize=7)
    caption = "Means over the tasks against each numeric setting, with intervals over the seeds."
    return Figure(plots.save(figure, folder, "trends"), caption)
