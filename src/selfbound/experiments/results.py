"""The results of a target or of a sweep, as the reports receive them."""

import json
import os
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any

import pandas as pd

from selfbound.errors import InputError
from selfbound.experiments.records import (
    FORMAT_VERSION,
    RECORDS_FILE,
    Record,
    read_records,
    write_records,
)
from selfbound.experiments.settings import ABSENT, select
from selfbound.files import write_text
from selfbound.rendering.escaping import spreadsheet_text

_RUN_FILE = "run.json"
_RUN_KEYS = ("name", "experiment", "overrides", "left_out", "swept", "data")

NUMBERS = (
    *("test_risk", "bound", "train_risk", "test_half_error", "gibbs_risk", "joint_error"),
    *("disagreement", "kl", "seconds", "grow_seconds"),
)


@dataclass(frozen=True)
class Results:
    folder: Path
    records: list[Record]
    name: str
    swept: list[str]
    experiment: dict[str, Any] = field(default_factory=dict)
    overrides: list[str] = field(default_factory=list)
    left_out: dict[str, list[str]] = field(default_factory=dict)
    data: dict[str, Any] = field(default_factory=dict)

    @classmethod
    def read(cls, folder: str | os.PathLike[str]) -> "Results":
        """Open results/TARGET, or any folder that `selfbound run` wrote."""
        folder = Path(folder)
        if (folder / _RUN_FILE).is_file():
            return cls(folder, read_records(folder / RECORDS_FILE), **_read_run(folder / _RUN_FILE))
        # Hydra numbers its jobs' folders without leading zeros.
        paths = sorted(folder.rglob(RECORDS_FILE), key=lambda path: (len(str(path)), path))
        if not paths:
            raise InputError(
                f"No {RECORDS_FILE} lies under {folder}. Name a folder that `selfbound run` wrote."
            )
        records = [record for path in paths for record in read_records(path)]
        given = [record.get("overrides", {}) for record in records]
        keys = dict.fromkeys(key for each in given for key in each)
        swept = [key for key in keys if len({each.get(key) for each in given}) > 1]
        return cls(folder, records, folder.resolve().name, swept)

    @cached_property
    def table(self) -> pd.DataFrame:
        """Row i belongs to ``records[i]``."""
        table = pd.DataFrame([self._row(record) for record in self.records])
        # A column of nothing but None would otherwise not be numeric.
        return table.astype({column: float for column in NUMBERS if column in table})

    @property
    def partial(self) -> bool:
        return any(self.left_out.values())

    @property
    def versions(self) -> dict[str, str]:
        """Each package's version; several, where the records disagree."""
        found = pd.DataFrame([record["versions"] for record in self.records])
        return {str(name): ", ".join(found[name].dropna().unique()) for name in found}

    def write(self) -> None:
        run = {"format_version": FORMAT_VERSION, **{key: getattr(self, key) for key in _RUN_KEYS}}
        write_records(self.records, self.folder / RECORDS_FILE)
        write_text(self.folder / _RUN_FILE, json.dumps(run, indent=1) + "\n")
        self.write_table()

    def write_table(self) -> None:
        safe = self.table.map(
            lambda cell: spreadsheet_text(cell) if isinstance(cell, str) else cell
        )
        write_text(self.folder / "results.csv", safe.to_csv(index=False, lineterminator="\n"))

    def _row(self, record: Record) -> dict[str, Any]:
        row = {k: v for k, v in record["row"].items() if not isinstance(v, dict | list)}
        for key in self.swept:
            value = select(record["settings"], key)
            if value is ABSENT:
                value = record.get("overrides", {}).get(key)
            row.setdefault(key, json.dumps(value) if isinstance(value, dict | list) else value)
        return row


def _read_run(path: Path) -> dict[str, Any]:
    try:
        run = json.loads(path.read_bytes())
        return {key: run[key] for key in _RUN_KEYS}
    except (ValueError, TypeError, KeyError):
        raise InputError(f"{path} is damaged. Delete it and run its target again.") from None
