"""`selfbound run`: the task that Hydra launches, and the table that follows it."""

import sys
from pathlib import Path
from typing import Any

import hydra
from hydra.core.hydra_config import HydraConfig
from hydra.experimental.callback import Callback
from omegaconf import DictConfig, OmegaConf

from selfbound.errors import InputError
from selfbound.experiments.checking import check
from selfbound.experiments.code import use_folders
from selfbound.experiments.composing import check_top_level, plain_errors, resolve
from selfbound.experiments.fitting import failed_record
from selfbound.experiments.locations import CONF
from selfbound.experiments.records import RECORDS_FILE, write_records
from selfbound.experiments.results import Results
from selfbound.experiments.settings import FIT_KEYS
from selfbound.experiments.steps import step_key, step_records

_SHOWN = ["dataset", "voters", "algorithm", "seed", "test_risk", "bound", "covers", "certified"]
_folders: list[Path] = []


class NoteFolder(Callback):
    """Hydra tells only its callbacks where a run writes."""

    def on_run_start(self, config: DictConfig, **kwargs: Any) -> None:
        _folders.append(Path(config.hydra.run.dir))

    def on_multirun_start(self, config: DictConfig, **kwargs: Any) -> None:
        _folders.append(Path(config.hydra.sweep.dir))


def run_from_command_line() -> None:
    """Hydra reads ``sys.argv``. The table is written even if some of the fits failed."""
    try:
        with plain_errors():
            hydra.main(str(CONF), "config", version_base="1.3")(run_one)()
    finally:
        if _folders and any((folder := _folders.pop()).rglob(RECORDS_FILE)):
            _summarise(Results.read(folder))


def run_one(config: DictConfig) -> None:
    job = HydraConfig.get()
    use_folders(
        source.path
        for source in job.runtime.config_sources
        if source.schema == "file" and source.provider != "main"
    )
    if "experiment" in config:
        raise InputError("An experiment is a workflow: run it with `selfbound reproduce NAME`.")
    tree: Any = OmegaConf.to_container(config)
    check_top_level(tree)
    settings, data = resolve(tree, FIT_KEYS), resolve(tree, ["data"])["data"]
    path = Path(job.runtime.output_dir) / RECORDS_FILE
    overrides = {
        word.lstrip("+~").partition("=")[0]: word.partition("=")[2] for word in job.overrides.task
    }
    try:
        check(settings)
        records = step_records(step_key(None, settings), None, settings, data)
    except Exception as error:
        write_records([{**failed_record(settings, error), "overrides": overrides}], path)
        raise
    write_records([{**record, "overrides": overrides} for record in records], path)


def _summarise(results: Results) -> None:
    results.write_table()
    table = results.table
    several = ["certificate"] if table["certificate"].nunique() > 1 else []
    columns = list(dict.fromkeys([*_SHOWN[:4], *several, *results.swept, *_SHOWN[4:]]))
    failed = int((table["status"] != "ok").sum())
    if failed < len(table):
        print(table[columns + ["status"] * bool(failed)].to_string(index=False, na_rep=""))
    note = f"; {failed} of {len(table)} failed, see its column `error`" if failed else ""
    print(f"selfbound: wrote {results.folder / 'results.csv'}{note}", file=sys.stderr)
