"""The folder of a run or a sweep. It holds one run, and nothing in it is lost.

Hydra writes each job where the job with its number was. So the results of an earlier sweep move
aside first, and each goes only when its job has ended again.
"""

import itertools
import json
import os
import shutil
from collections import defaultdict
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from hydra.core.override_parser.types import Glob
from omegaconf import DictConfig, OmegaConf

from selfbound.errors import InputError
from selfbound.experiments.config.overrides import parse_word
from selfbound.experiments.config.schema import References
from selfbound.experiments.config.settings import select
from selfbound.experiments.locations import config_names
from selfbound.experiments.results.contents import CONTENTS_FILE, drawn_files, remove_drawn
from selfbound.experiments.results.folder import (
    RUN_FILE,
    TABLE_FILE,
    Results,
    current_commit,
    read_run,
    swept_keys,
)
from selfbound.experiments.results.records import RECORDS_FILE, Record, read_records, write_records
from selfbound.experiments.results.supplement import own_sources
from selfbound.files import write_text

Job = dict[str, str]  # its overrides

_ENDED, _EARLIER = ".ended-jobs", "earlier"
_UNKNOWN_JOBS = ["those that had not ended when the sweep stopped"]
_ONE_FOLDER = (
    "hydra.sweep.dir must be one folder for the whole sweep, and this one depends on {}, which "
    "differs between its jobs. Put that in hydra.sweep.subdir."
)


@dataclass(frozen=True)
class SweepFolder:
    path: Path
    table: str  # the name of the table, which a file of the user's may have taken
    asked: list[Job]  # empty where only a plug-in knows them
    earlier: Results
    config_folders: list[Path]

    @classmethod
    def claim(cls, config: DictConfig, sweep: bool) -> "SweepFolder":
        """Take over the folder of a run that this one repeats or extends, and refuse any other."""
        folders = config_folders(config.hydra)
        asked = _jobs(config, folders, sweep)
        path = Path(_sweep_dir(config, asked) if sweep else config.hydra.run.dir)
        files, data = _earlier_files(path, sweep)
        # One run may replace another, but a sweep's folder keeps all its fits.
        keeps = sweep or (path / "multirun.yaml").exists()
        records = [record for file in files if keeps for record in read_records(file)]
        if not {_key(r.get("overrides", {})) for r in records} <= set(map(_key, asked)):
            raise InputError(
                f"{path} holds fits that this command does not ask for. {_remedy(sweep)}"
            )
        was_ours = bool(files) or (path / RUN_FILE).exists()
        table = path / TABLE_FILE
        users_table = table.exists() and not (was_ours and _is_our_table(table))
        if was_ours:
            remove_drawn(path, [*(drawn_files(path).keys() - {TABLE_FILE}), CONTENTS_FILE])
        earlier = Results(path, records, path.resolve().name, swept_keys(records), data=data)
        if keeps:
            if records:
                write_records(earlier.records, path / _EARLIER / RECORDS_FILE)
            # Written now, so that a sweep that is killed is known to be partial too.
            jobs = [_EARLIER, *map(str, range(len(asked)))]
            earlier.write_run(jobs=jobs, left_out={"jobs": _UNKNOWN_JOBS})
            for file in set(files) - {path / _EARLIER / RECORDS_FILE}:
                file.unlink()
        shutil.rmtree(path / _ENDED, ignore_errors=True)
        (path / _ENDED).mkdir(parents=True)
        name = "results.selfbound.csv" if users_table else TABLE_FILE
        return cls(path, name, asked, earlier, folders)

    def unused(self) -> dict[str, str]:
        """The overrides that no job read, each with a reason."""
        jobs = [note["unused"] for note in self._ended_jobs()] or [{}]
        return {key: why for key, why in jobs[0].items() if all(key in job for job in jobs)}

    def _ended_jobs(self) -> list[dict[str, Any]]:
        notes = sorted((self.path / _ENDED).glob("[0-9]*.json"), key=lambda p: int(p.stem))
        return [json.loads(note.read_bytes()) for note in notes]

    def gather(self, stopped: bool) -> tuple[Results, Path] | None:
        """Write the table of the jobs that ended, in their order, and of earlier ones that stay."""
        saved = self._ended_jobs()
        records = [record for each in saved for record in each["records"]]
        by_job: dict[str, list[Record]] = defaultdict(list)
        for each in saved:  # jobs may have been told to share a folder
            by_job[each["folder"]] += each["records"]
        ended = {_key(record["overrides"]) for record in records}
        kept = [r for r in self.earlier.records if _key(r.get("overrides", {})) not in ended]
        if kept:
            by_job[_EARLIER] += kept
        if not by_job:
            shutil.rmtree(self.path / _ENDED, ignore_errors=True)
            return None
        for job, own in by_job.items():
            write_records(own, self.path / job / RECORDS_FILE)

        records, missing = records + kept, _UNKNOWN_JOBS * stopped
        if self.asked:
            ended |= {_key(record.get("overrides", {})) for record in kept}
            undone = [job for job in self.asked if _key(job) not in ended]
            missing = [" ".join(map("=".join, job.items())) for job in undone]
            missing *= len(saved) < len(self.asked)
        results = replace(
            self.earlier,
            records=records,
            swept=swept_keys(records),
            left_out={"jobs": missing} if missing else {},
            data=next((each["data"] for each in saved if each["data"]), self.earlier.data),
            commit=current_commit(),
            jobs=list(by_job),
            sources=own_sources(records, self.config_folders),
        )
        results.write_run()
        results.write_table(self.table)
        shutil.rmtree(self.path / _ENDED, ignore_errors=True)
        if self.earlier.records and _EARLIER not in by_job:
            (self.path / _EARLIER / RECORDS_FILE).unlink()
            if not any((self.path / _EARLIER).iterdir()):
                (self.path / _EARLIER).rmdir()
        return results, self.path / self.table


def save_job(records: list[Record], data: Any, unused: dict[str, str], job: Any) -> None:
    """Called by each job, in the folder that the command was given in."""
    sweep, own = job.mode.name == "MULTIRUN", Path(job.runtime.output_dir)
    top = Path(job.sweep.dir) if sweep else own
    if not (top / _ENDED).is_dir():
        raise InputError(_ONE_FOLDER.format("a value"))
    write_records(records, own / RECORDS_FILE)
    note = {"folder": os.path.relpath(own, top), "records": records, "data": data}
    note["unused"] = unused
    write_text(top / _ENDED / f"{job.job.num if sweep else 0}.json", json.dumps(note))


def config_folders(hydra: Any) -> list[Path]:
    """The user's own, which `--config-dir` names."""
    sources = hydra.runtime.config_sources
    return [Path(s.path) for s in sources if s.schema == "file" and s.provider != "main"]


def task_words(hydra: Any) -> list[str]:
    """The overrides as they were typed, with any interpolation left open."""
    words: Any = OmegaConf.to_container(hydra.overrides.task)
    return list(words)


def given_overrides(hydra: Any) -> Job:
    parts = (word.lstrip("+~").partition("=") for word in task_words(hydra))
    return {key: value for key, _, value in parts}


def _jobs(config: DictConfig, folders: list[Path], sweep: bool) -> list[Job]:
    """The jobs that Hydra will launch."""
    if not sweep:
        return [given_overrides(config.hydra)]
    sweeper: Any = OmegaConf.to_container(config.hydra.sweeper)
    if not sweeper["_target_"].endswith(".BasicSweeper"):
        return []
    words = [f"{key}={value}" for key, value in (sweeper.get("params") or {}).items()]
    choices: dict[str, list[str]] = {}
    for word in [*words, *task_words(config.hydra)]:
        override, key = parse_word(word), word.lstrip("+~").partition("=")[0]
        if isinstance(pattern := override.value(), Glob):
            choices[key] = pattern.filter(config_names(override.key_or_group, folders))
        elif override.is_discrete_sweep():
            choices[key] = list(override.sweep_string_iterator())
        else:
            choices[key] = [override.get_value_element_as_str() if "=" in word else ""]
        if not choices[key]:
            raise InputError(f"{word} matches nothing, which leaves no fit.")
    return [dict(zip(choices, each, strict=True)) for each in itertools.product(*choices.values())]


def _sweep_dir(config: DictConfig, jobs: list[Job]) -> str:
    tree: Any = OmegaConf.to_container(config)
    swept = [key for key in (jobs[0] if jobs else ()) if len({job[key] for job in jobs}) > 1]
    swept += ["hydra.job.num", "hydra.job.id", "hydra.job.override_dirname"] * bool(swept)
    swept += [f"hydra.runtime.choices.{key}" for key in swept]
    read = ["hydra.sweep.dir"]
    for key in read:  # and whatever those refer to in turn
        value = select(tree, key)
        for part in reversed(key.split(".")):
            value = {part: value}
        read += sorted(References.of(value).keys - set(read))
    for key in filter(References(frozenset(read)).reach, swept):
        raise InputError(_ONE_FOLDER.format(key))
    return str(config.hydra.sweep.dir)


def _earlier_files(path: Path, sweep: bool) -> tuple[list[Path], Any]:
    """The files that hold an earlier run's records, and where that run took its data from."""
    run: dict[str, Any] = {"jobs": ["."], "data": {}}
    for name in (RUN_FILE, RECORDS_FILE, f"{_EARLIER}/{RECORDS_FILE}"):
        try:
            if name == RUN_FILE and (path / name).exists():
                run = read_run(path)
            elif (path / name).exists():
                read_records(path / name)
        except InputError:
            raise InputError(
                f"{path / name} is not from `selfbound run`, and would be lost. {_remedy(sweep)}"
            ) from None
    if not run["jobs"]:
        raise InputError(f"{path} holds the results of a target or of a merge. {_remedy(sweep)}")
    files = [path / job / RECORDS_FILE for job in [*run["jobs"], ".", _EARLIER]]
    if (path / "multirun.yaml").exists():  # also of a sweep that was stopped
        files += path.glob(f"[0-9]*/{RECORDS_FILE}")
    return [file for file in dict.fromkeys(files) if file.exists()], run["data"]


def _remedy(sweep: bool) -> str:
    return (
        f"Name a new folder with hydra.{'sweep' if sweep else 'run'}.dir=FOLDER; "
        "`selfbound report A B` merges folders."
    )


def _key(job: Job) -> frozenset[tuple[str, str]]:
    """Equal for two jobs that ask for the same fit."""
    return frozenset((k, v.strip("'\"")) for k, v in job.items() if not k.startswith("data."))


def _is_our_table(path: Path) -> bool:
    with path.open("rb") as file:
        return b"dataset,dataset_title,voters,algorithm," in file.readline()
