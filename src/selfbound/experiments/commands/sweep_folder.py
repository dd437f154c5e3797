"""The folder of a run or a sweep. It holds one run, and nothing else in it is lost."""

import json
import os
import shutil
from collections import defaultdict
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from hydra._internal.core_plugins.basic_sweeper import BasicSweeper
from omegaconf import DictConfig, OmegaConf

from selfbound.errors import InputError
from selfbound.experiments.config.overrides import parse_word
from selfbound.experiments.results.contents import CONTENTS_FILE, drawn_files, remove_drawn
from selfbound.experiments.results.folder import (
    RUN_FILE,
    Results,
    current_commit,
    read_run,
    swept_keys,
)
from selfbound.experiments.results.records import RECORDS_FILE, Record, read_records, write_records
from selfbound.files import write_text

_HANDED_IN = ".handed-in"
_TABLE = "results.csv"


@dataclass(frozen=True)
class SweepFolder:
    path: Path
    table: str  # the name of the table, which a file of the user's may have taken

    @classmethod
    def claim(cls, config: DictConfig, sweep: bool) -> "SweepFolder":
        """Clear the folder of a run that this one repeats or extends, and refuse any other."""
        path = Path(config.hydra.sweep.dir if sweep else config.hydra.run.dir)
        earlier = _earlier_files(path, config, sweep)
        users_table = (path / _TABLE).exists() and not (earlier and _is_our_table(path / _TABLE))
        table = "results.selfbound.csv" if users_table else _TABLE
        if earlier:
            drawn = drawn_files(path)
            remove_drawn(path, [*(name for name in drawn if name != _TABLE), table, CONTENTS_FILE])
        for file in earlier:
            file.unlink(missing_ok=True)
        shutil.rmtree(path / _HANDED_IN, ignore_errors=True)
        return cls(path, table)

    def gather(self) -> tuple[Results, Path] | None:
        """Write the table of the jobs that ended, in their order."""
        notes = sorted((self.path / _HANDED_IN).glob("[0-9]*.json"), key=lambda p: int(p.stem))
        if not notes:
            return None
        handed_in = [json.loads(note.read_bytes()) for note in notes]
        by_job: dict[str, list[Record]] = defaultdict(list)
        for each in handed_in:
            by_job[each["folder"]] += each["records"]
        for job, records in by_job.items():  # jobs may have been told to share a folder
            write_records(records, self.path / job / RECORDS_FILE)
        records = [record for each in handed_in for record in each["records"]]
        data: Any = next((each["data"] for each in handed_in if each["data"]), {})
        results = Results(self.path, records, self.path.resolve().name, swept_keys(records))
        results = replace(results, data=data, commit=current_commit(), jobs=list(by_job))
        results.write_run()
        results.write_table(self.table)
        shutil.rmtree(self.path / _HANDED_IN)
        return results, self.path / self.table


def hand_in(records: list[Record], data: Any, job: Any) -> None:
    """Called by each job, in the folder that the command was given in."""
    sweep, own = job.mode.name == "MULTIRUN", Path(job.runtime.output_dir)
    top = Path(job.sweep.dir) if sweep else own
    write_records(records, own / RECORDS_FILE)
    note = {"folder": os.path.relpath(own, top), "records": records, "data": data}
    write_text(top / _HANDED_IN / f"{job.job.num if sweep else 0}.json", json.dumps(note))


def _earlier_files(path: Path, config: DictConfig, sweep: bool) -> list[Path]:
    """The records and run.json of an earlier run that may be replaced."""
    remedy = (
        f"Name a new folder with hydra.{'sweep' if sweep else 'run'}.dir=FOLDER; "
        "`selfbound report A B` merges folders."
    )
    ours = [path / name for name in (RUN_FILE, RECORDS_FILE) if (path / name).exists()]
    try:
        jobs = read_run(path).get("jobs") if path / RUN_FILE in ours else ["."]
        records = read_records(path / RECORDS_FILE) if path / RECORDS_FILE in ours else []
    except InputError:
        raise InputError(
            f"{ours[0]} is not from `selfbound run`, and would be lost. {remedy}"
        ) from None
    if not jobs:
        raise InputError(f"{path} holds the results of a target or of a merge. {remedy}")
    files = [path / job / RECORDS_FILE for job in jobs]
    if (path / "multirun.yaml").exists():  # also of a sweep that was stopped
        files += path.glob(f"[0-9]*/{RECORDS_FILE}")
        records = [record for file in set(files) if file.exists() for record in read_records(file)]
    elif not sweep:
        return ours
    # Hydra writes each job where the one with its number was, so only the same fits may be there.
    files = [file for file in dict.fromkeys([*files, *ours]) if file.exists()]
    asked = _jobs(config) if records else []
    if not all(_about_fits(record.get("overrides", {})) in asked for record in records):
        raise InputError(f"{path} holds fits that this command does not ask for. {remedy}")
    return files


def _jobs(config: DictConfig) -> list[dict[str, str]]:
    words: Any = OmegaConf.to_container(config.hydra.overrides.task)
    try:
        [jobs] = BasicSweeper.split_arguments(list(map(parse_word, words)), None)
    except Exception:  # a sweep that only Hydra's loader or a plugin can expand
        return []
    return [_about_fits(given_overrides(job)) for job in jobs]


def given_overrides(words: list[str]) -> dict[str, str]:
    return {key: value for key, _, value in (word.lstrip("+~").partition("=") for word in words)}


def _about_fits(overrides: dict[str, str]) -> dict[str, str]:
    about = {key: value for key, value in overrides.items() if not key.startswith("data.")}
    return {key: value.strip("'\"") for key, value in about.items()}


def _is_our_table(path: Path) -> bool:
    with path.open("rb") as file:
        return b"dataset,dataset_title,voters,algorithm," in file.readline()
