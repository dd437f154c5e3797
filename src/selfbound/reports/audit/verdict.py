"""The verdict of the target ``audit``."""

from pathlib import Path

from selfbound.errors import InputError
from selfbound.experiments.results.folder import Results
from selfbound.experiments.studies.audit.verdict import Verdict
from selfbound.files import write_text
from selfbound.reports.provenance import caveats


def verdict_on(results: Results) -> Verdict:
    return Verdict.of(results.table, results.experiment["false_alarm"])


def write(results: Results, files: list[Path]) -> None:
    """An audit that fails, or is inconclusive, fails this job, and with it the target."""
    verdict = verdict_on(results)
    if verdict.failures or verdict.untested:
        raise InputError(f"{verdict} See {results.folder / 'report.html'}.")
    write_text(files[0], "\n".join([str(verdict), *caveats(results), ""]))
