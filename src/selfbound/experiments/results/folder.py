"""The results of a target or of a sweep, as the reports receive them."""

import json
import os
from collections import defaultdict
from dataclasses import dataclass, field
from functools import cached_property
from numbers import Integral
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pandas as pd

from selfbound.errors import InputError
from selfbound.experiments.config.settings import ABSENT, select
from selfbound.experiments.results import repeats
from selfbound.experiments.results.records import RECORDS_FILE, Record, read_records, write_records
from selfbound.experiments.results.run_file import RUN_FILE, RUN_KEYS, read_run, write_run
from selfbound.files import write_text
from selfbound.rendering.escaping import spreadsheet_text

if TYPE_CHECKING:
    from selfbound.core.vote import Vote
    from selfbound.experiments.voters.votes import Votes

NUMBERS = (
    *("test_risk", "bound", "train_risk", "test_half_error", "gibbs_risk", "joint_error"),
    *("disagreement", "kl", "seconds", "grow_seconds"),
)
_TRACED = ["step", "bound", "gibbs_risk", "joint_error", "kl"]
# Overrides of these change no number.
_HARMLESS = ("data.", "report.", "reports.", "report=")
_SUBSETS = ("datasets=", "dataset=", "algorithms=", "algorithm=", "grids=", "without=")


@dataclass(frozen=True)
class Results:
    folder: Path
    records: list[Record]
    name: str
    swept: list[str]
    experiment: dict[str, Any] = field(default_factory=dict)
    overrides: list[str] = field(default_factory=list)
    left_out: dict[str, list[str]] = field(default_factory=dict)
    data: Any = field(default_factory=dict)
    commit: str | None = None
    jobs: list[str] = field(default_factory=list)  # the folders that hold a sweep's records
    # For each record; empty for one that is not a fit.
    identities: list[repeats.Identity] = field(init=False, repr=False)
    fit_keys: list[str] = field(init=False, repr=False)

    def __post_init__(self) -> None:
        # A value that was listed twice asks for one fit, not for two repeats.
        once: dict[Any, tuple[Record, repeats.Identity, str]] = {}
        for index, record in enumerate(self.records):
            known = repeats.identity(record) if repeats.is_fit(record) else {}
            key = repeats.fit_key(record, known) if known else ""
            once.setdefault((record["row"].get("grid"), key or index), (record, known, key))
        for place, name in enumerate(["records", "identities", "fit_keys"]):
            object.__setattr__(self, name, [each[place] for each in once.values()])

    @classmethod
    def read(cls, folder: str | os.PathLike[str]) -> "Results":
        """Open results/TARGET, or any folder that `selfbound run` wrote."""
        folder = Path(folder)
        if (folder / RUN_FILE).is_file():
            run = read_run(folder)
            paths = [folder / job / RECORDS_FILE for job in run.get("jobs") or ["."]]
            return cls(folder, [record for path in paths for record in read_records(path)], **run)
        # Hydra numbers its jobs' folders without leading zeros.
        paths = sorted(folder.rglob(RECORDS_FILE), key=lambda path: (len(str(path)), path))
        if not paths:
            raise InputError(
                f"No {RECORDS_FILE} lies under {folder}. Name a folder that `selfbound run` wrote."
            )
        records = [record for path in paths for record in read_records(path)]
        return cls(folder, records, folder.resolve().name, swept_keys(records))

    @cached_property
    def table(self) -> pd.DataFrame:
        """Row i belongs to ``records[i]``."""
        keys = self._setting_columns()
        table = pd.DataFrame(
            [_row(*each, keys) for each in zip(self.records, self.identities, strict=True)]
        )
        # A column of nothing but None would otherwise not be numeric.
        return table.astype({column: float for column in NUMBERS if column in table})

    @property
    def partial(self) -> bool:
        return any(self.left_out.values())

    @property
    def changes(self) -> list[str]:
        """The overrides that can change a number."""
        bare = {word: word.lstrip("+").removeprefix("experiment.") for word in self.overrides}
        return [word for word in self.overrides if not bare[word].startswith(_HARMLESS)]

    @property
    def warning(self) -> str:
        """How this run departs from its target, in few enough words for a figure."""
        words = [word for word in self.changes if not (self.partial and word.startswith(_SUBSETS))]
        changed = [f"Settings changed: {' '.join(words)}"] * bool(words)
        return ". ".join(["Partial run"] * self.partial + changed)

    @property
    def versions(self) -> dict[str, str]:
        """Each package's version; several, where the records disagree."""
        found = pd.DataFrame([record["versions"] for record in self.records])
        return {str(name): ", ".join(found[name].dropna().unique()) for name in found}

    def vote(self, row: int) -> "Vote":
        """The vote of a row of ``table``, with its certificate if the row is ``certified``."""
        from selfbound.core.vote import Vote

        return Vote.from_dict(self._fitted(row)["vote"])

    def votes(self, row: int) -> "Votes":
        """The vote matrices that a row was fitted and tested on: from the cache, or grown again."""
        from selfbound.experiments.results.regrowing import votes_behind

        return votes_behind(self._fitted(row), self.vote(row), self.data)

    def trace(self, row: int) -> pd.DataFrame:
        """The bound and the moments along a row's training. Empty if it was not iterative."""
        record = self._fitted(row)
        details = record["vote"]["details"]
        pairs = details.get("trace", [])
        moments = details.get("trace_moments", [[None] * 3] * len(pairs))  # none in version 1
        steps = [[*pair, *own] for pair, own in zip(pairs, moments, strict=True)]
        # Training may minimise a stand-in for the certificate, or go on past its best step.
        final = [record["row"][column] for column in _TRACED[1:]]
        if steps and final[0] is not None and abs((steps[-1][1] or 0) - final[0]) > 1e-6:
            steps.append([steps[-1][0] + 1, *final])
        return pd.DataFrame(steps, columns=_TRACED, dtype=float).astype({"step": int})

    def write(self) -> None:
        write_records(self.records, self.folder / RECORDS_FILE)
        write_run(self.folder, {key: getattr(self, key) for key in RUN_KEYS} | {"jobs": []})
        self.write_table()

    def write_table(self, name: str = "results.csv") -> None:
        safe = self.table.map(
            lambda cell: spreadsheet_text(cell) if isinstance(cell, str) else cell
        )
        write_text(self.folder / name, safe.to_csv(index=False, lineterminator="\n"))

    def _fitted(self, row: int) -> Record:
        if not isinstance(row, Integral) or not -len(self.records) <= row < len(self.records):
            raise InputError(f"Give a number from table.index, 0 to {len(self.records) - 1}.")
        record = self.records[row]
        if not record.get("vote"):
            cause = f"its fit failed: {e}" if (e := record["row"].get("error")) else "it is no fit"
            raise InputError(f"Row {row} has no vote, because {cause}")
        return record

    def _setting_columns(self) -> list[str]:
        """The swept keys, the overridden ones, and any other that differs within a grid."""
        grids: dict[str | None, list[repeats.Identity]] = defaultdict(list)
        for record, identity in zip(self.records, self.identities, strict=True):
            grids[record["row"].get("grid")] += [identity] if identity else []
        found = [key for fits in grids.values() for key in repeats.differences(fits)]
        if len({repeats.draw_of(record) for record in filter(repeats.is_fit, self.records)}) > 1:
            found.append("draw")
        known = {key for fits in grids.values() for fit in fits for key in fit}
        for word in self.changes:
            key = word.lstrip("+").partition("=")[0]
            section, _, rest = key.partition(".")  # the rest may start with the name of one file
            found += [k for k in (key, f"{section}.{rest.partition('.')[2]}") if k in known]
        # The column `voters` holds that name already.
        return [k for k in dict.fromkeys([*self.swept, *found]) if k != "voters.name"]


def _row(record: Record, identity: repeats.Identity, keys: list[str]) -> dict[str, Any]:
    row = {k: v for k, v in record["row"].items() if not isinstance(v, dict | list)}
    for key in keys:
        if key.startswith("inputs."):
            value = repeats.value_of(identity, key)
        elif (value := select(record["settings"], key)) is ABSENT:
            value = record.get("overrides", {}).get(key)
        row.setdefault(key, json.dumps(value) if isinstance(value, dict | list) else value)
    return row


def swept_keys(records: list[Record]) -> list[str]:
    """The keys whose overrides differ between the jobs of a sweep."""
    given = [record.get("overrides", {}) for record in records]
    keys = dict.fromkeys(key for each in given for key in each)
    return [key for key in keys if len({each.get(key) for each in given}) > 1]
