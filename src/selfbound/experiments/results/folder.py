"""A folder of results, of a target, a sweep or a merge: its records, `run.json` and table."""

import json
import os
import subprocess
from collections import defaultdict
from copy import deepcopy
from dataclasses import dataclass, field
from functools import cached_property
from numbers import Integral
from pathlib import Path
from typing import TYPE_CHECKING, Any

from selfbound.errors import InputError
from selfbound.experiments.locations import SNAKEFILE
from selfbound.experiments.results import repeats
from selfbound.experiments.results.records import RECORDS_FILE, Record, read_records, write_records
from selfbound.files import write_text
from selfbound.rendering.escaping import spreadsheet_text

if TYPE_CHECKING:
    import pandas as pd

    from selfbound.core.vote import Vote
    from selfbound.experiments.voters.votes import Votes

RUN_FILE, TABLE_FILE = "run.json", "results.csv"
NUMBERS = (
    *("test_risk", "bound", "train_risk", "test_half_error", "gibbs_risk", "joint_error"),
    *("disagreement", "kl", "seconds", "grow_seconds"),
)
_RUN_VERSION = 3
_FIRST_RUN_KEYS = ("name", "experiment", "overrides", "left_out", "swept", "data")
# What each version of run.json added, with the values that stand for them in older files.
_ADDED_RUN_KEYS: dict[int, dict[str, Any]] = {2: {"commit": None, "jobs": []}, 3: {"sources": {}}}
_RUN_KEYS = (*_FIRST_RUN_KEYS, *(key for added in _ADDED_RUN_KEYS.values() for key in added))
_TRACED = ["step", "bound", "gibbs_risk", "joint_error", "kl"]
# Overrides of these change no number.
_HARMLESS = ("data.", "report.", "reports.", "report=")
_SUBSETS = ("datasets=", "dataset=", "algorithms=", "algorithm=", "grids=", "without=")
_ABSENT = object()


@dataclass(frozen=True)
class Results:
    """The results of a target, of a sweep, or of several of them merged.

    `load_results` returns one, and a target hands one to each of its reports.

    Attributes
    ----------
    table : pandas.DataFrame
        What ``results.csv`` holds. Row ``i`` belongs to ``records[i]``.
    records : list of dict
        What ``result.json`` holds: each row with its settings, versions, vote and certificate.
    folder : pathlib.Path
        Where they were read, or would be written.
    name : str
        Of the target or the sweep.
    swept : list of str
        The settings that were swept.
    experiment : dict
        A target's file, resolved.
    overrides : list of str
        The settings that the command line changed in a target.
    left_out : dict of str to list of str
        What was asked for but is not here: ``datasets``, ``algorithms``, ``grids``, or the ``jobs``
        of a sweep that was stopped.
    data : dict
        Where the run took its data from, and kept its cache.
    commit : str or None
        Of the git repository in which the run was made.
    jobs : list of str
        The folders that hold a sweep's records. Other records lie in ``folder`` itself.
    sources : dict of str to str
        The text of each config file and module of the user's own that the run had.
    """

    folder: Path
    records: list[Record] = field(repr=False)
    name: str
    swept: list[str]
    experiment: dict[str, Any] = field(default_factory=dict, repr=False)
    overrides: list[str] = field(default_factory=list)
    left_out: dict[str, list[str]] = field(default_factory=dict)
    data: Any = field(default_factory=dict, repr=False)
    commit: str | None = None
    jobs: list[str] = field(default_factory=list, repr=False)
    sources: dict[str, str] = field(default_factory=dict, repr=False)
    # For each record; empty for one that is not a fit.
    identities: list[repeats.Identity] = field(init=False, repr=False)
    fit_keys: list[str] = field(init=False, repr=False)

    def __post_init__(self) -> None:
        # A value that was listed twice asks for one fit, not for two repeats.
        first: dict[tuple[str | None, str], Record] = {}
        kept = []
        for record in self.records:
            known = repeats.identity(record) if repeats.is_fit(record) else {}
            key = repeats.fit_key(record, known) if known else ""
            copy = first.get(place := (record["row"].get("grid"), key))
            if not key or copy is None or repeats.disagreement(copy, record):
                first.setdefault(place, record)
                kept.append((record, known, key))
        for column, name in enumerate(["records", "identities", "fit_keys"]):
            object.__setattr__(self, name, [each[column] for each in kept])

    @classmethod
    def read(cls, folder: str | os.PathLike[str]) -> "Results":
        """Open one folder. Users call `load_results`, which takes several."""
        folder = Path(folder)
        if folder.is_file():
            raise InputError(f"{folder} is a file. Name the folder of results that holds it.")
        if (folder / RUN_FILE).is_file():
            run = read_run(folder)
            paths = [folder / job / RECORDS_FILE for job in run["jobs"] or ["."]]
            if run["left_out"].get("jobs"):
                paths = [path for path in paths if path.exists()]
            records = [record for path in paths for record in read_records(path)]
            if not records:
                raise InputError(f"No fit has ended in {folder}. Run its command again.")
            return cls(folder, records, **run)
        # Hydra numbers its jobs' folders without leading zeros.
        paths = sorted(folder.rglob(RECORDS_FILE), key=lambda path: (len(str(path)), path))
        if not paths:
            raise InputError(
                f"No {RECORDS_FILE} lies under {folder}. Name a folder that `selfbound run` wrote."
            )
        records = [record for path in paths for record in read_records(path)]
        # A sweep writes its table when it ends.
        stopped = (folder / "multirun.yaml").exists() and not (folder / TABLE_FILE).exists()
        left_out = {"jobs": ["those that had not ended when the sweep stopped"]} if stopped else {}
        return cls(folder, records, folder.resolve().name, swept_keys(records), left_out=left_out)

    @cached_property
    def table(self) -> "pd.DataFrame":
        """A row for each record: the columns of ``results.csv``."""
        import pandas as pd

        keys = self._setting_columns()
        table = pd.DataFrame(
            [_row(*each, keys) for each in zip(self.records, self.identities, strict=True)]
        )
        # A column of nothing but None would otherwise not be numeric.
        return table.astype({column: float for column in NUMBERS if column in table})

    @property
    def partial(self) -> bool:
        """Whether anything that was asked for is missing."""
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

    def vote(self, row: int) -> "Vote":
        """The vote behind a row.

        Parameters
        ----------
        row : int
            A number from ``table.index``.

        Returns
        -------
        Vote
            With its certificate, if the row is ``certified``.

        Raises
        ------
        ValueError
            If there is no such row, its fit failed, or it is no fit.
        """
        from selfbound.core.vote import Vote

        return Vote.from_dict(self._fitted(row)["vote"])

    def votes(self, row: int) -> "Votes":
        """The vote matrices that a row was fitted and tested on: from the cache, or grown again.

        Parameters
        ----------
        row : int
            A number from ``table.index``.

        Returns
        -------
        Votes
            ``votes`` and ``y`` on the certifying rows, ``test_votes`` and ``test_y`` on test rows.

        Raises
        ------
        ValueError
            If the row has no vote, or if the data or the libraries have changed, so that these
            votes no longer give the row's result.
        """
        from selfbound.experiments.results.notebook import votes_behind

        return votes_behind(self._fitted(row), self.vote(row), self.data)

    def trace(self, row: int) -> "pd.DataFrame":
        """The bound and the moments along a row's training.

        Parameters
        ----------
        row : int
            A number from ``table.index``.

        Returns
        -------
        pandas.DataFrame
            ``step``, ``bound``, ``gibbs_risk``, ``joint_error`` and ``kl``. It ends at the row's
            result, and is empty for a learner that does not iterate.

        Raises
        ------
        ValueError
            If there is no such row, its fit failed, or it is no fit.
        """
        import pandas as pd

        record = self._fitted(row)
        details = record["vote"]["details"]
        pairs = details.get("trace", [])
        moments = details.get("trace_moments", [[None] * 3] * len(pairs))
        steps = [[*pair, *own] for pair, own in zip(pairs, moments, strict=True)]
        # Training may minimise a stand-in for the certificate, or go on past its best step.
        final = [record["row"][column] for column in _TRACED[1:]]
        if steps and final[0] is not None and abs((steps[-1][1] or 0) - final[0]) > 1e-6:
            steps.append([steps[-1][0] + 1, *final])
        return pd.DataFrame(steps, columns=_TRACED, dtype=float).astype({"step": int})

    def write(self) -> None:
        """Write the records, ``run.json`` and ``results.csv``, all in ``folder`` itself."""
        write_records(self.records, self.folder / RECORDS_FILE)
        self.write_run(jobs=[])
        self.write_table()

    def write_run(self, **changes: Any) -> None:
        """Write ``run.json`` alone."""
        run = {"format_version": _RUN_VERSION, **{key: getattr(self, key) for key in _RUN_KEYS}}
        write_text(self.folder / RUN_FILE, json.dumps(run | changes, indent=1) + "\n")

    def write_table(self, name: str = TABLE_FILE) -> None:
        """Write ``table`` alone, with no text that a spreadsheet would run as a formula."""
        safe = self.table.map(
            lambda cell: spreadsheet_text(cell) if isinstance(cell, str) else cell
        )
        # A row without a count would otherwise turn the others' 143 into 143.0.
        for column in safe.select_dtypes(float):
            if {type(record["row"].get(column)) for record in self.records} == {int, type(None)}:
                safe[column] = safe[column].astype("Int64")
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


def read_run(folder: Path) -> dict[str, Any]:
    """The fields of `Results` that a ``run.json`` of any release holds."""
    path = folder / RUN_FILE
    damaged = InputError(f"{path} is damaged. Delete it and run its target again.")
    try:
        run = dict(json.loads(path.read_bytes()))
        version = run.pop("format_version")
    except (ValueError, TypeError, KeyError):
        raise damaged from None
    if version not in range(1, _RUN_VERSION + 1):
        raise InputError(f"{path} has format version {version!r}. Upgrade selfbound to read it.")
    for later in range(int(version) + 1, _RUN_VERSION + 1):
        if not run.keys().isdisjoint(_ADDED_RUN_KEYS[later]):
            raise damaged
        run |= deepcopy(_ADDED_RUN_KEYS[later])
    if run.keys() != set(_RUN_KEYS):
        raise damaged
    return run


def swept_keys(records: list[Record]) -> list[str]:
    """The keys whose overrides differ between the jobs of a sweep."""
    given = [record.get("overrides", {}) for record in records]
    keys = dict.fromkeys(key for each in given for key in each)
    return [key for key in keys if len({each.get(key) for each in given}) > 1]


def current_commit() -> str | None:
    """That of the working folder, or else of a checkout of selfbound; "-dirty" marks edits."""
    checkout = [SNAKEFILE.parent] if (SNAKEFILE.parent / ".git").exists() else []
    for folder in [Path(), *checkout]:
        command = ["git", "describe", "--always", "--dirty", "--abbrev=40", "--exclude=*"]
        try:
            done = subprocess.run(command, cwd=folder, capture_output=True, text=True, timeout=30)
        except (OSError, subprocess.TimeoutExpired):
            return None
        if done.returncode == 0:
            return done.stdout.strip()
    return None


def _row(record: Record, identity: repeats.Identity, keys: list[str]) -> dict[str, Any]:
    row = {k: v for k, v in record["row"].items() if not isinstance(v, dict | list)}
    for key in keys:
        if key.startswith("inputs.") or key in repeats.selected_keys(record):
            value = repeats.value_of(identity, key)
        else:
            value = record["settings"]
            for part in key.split("."):
                value = value.get(part, _ABSENT) if isinstance(value, dict) else _ABSENT
            if value is _ABSENT:
                value = record.get("overrides", {}).get(key)
        row.setdefault(key, json.dumps(value) if isinstance(value, dict | list) else value)
    return row
