"""`selfbound run`: the task that Hydra launches, and the table that follows it."""

import argparse
import sys
from collections import Counter
from collections.abc import Iterator
from contextlib import chdir, contextmanager, suppress
from pathlib import Path
from typing import Any

import hydra
from hydra.core.hydra_config import HydraConfig
from hydra.core.override_parser.types import ChoiceSweep, Glob
from hydra.experimental.callback import Callback
from omegaconf import DictConfig, OmegaConf

from selfbound.errors import InputError
from selfbound.experiments.cache.importing import use_folders
from selfbound.experiments.cache.keys import Keys
from selfbound.experiments.commands.sweep_folder import (
    SweepFolder,
    config_folders,
    given_overrides,
    save_job,
    task_words,
)
from selfbound.experiments.config.composing import (
    GROUPS,
    ConfigFiles,
    for_each_table,
    parse_data,
    parse_fit,
    plain_errors,
    quoted,
    resolve,
)
from selfbound.experiments.config.overrides import parse_word
from selfbound.experiments.config.schema import References, Tree
from selfbound.experiments.config.settings import FIT_KEYS, Fit
from selfbound.experiments.datasets.loading import table_files, table_name
from selfbound.experiments.fits.fitting import failed_record
from selfbound.experiments.locations import CONF
from selfbound.experiments.results.folder import Results
from selfbound.experiments.results.records import Record
from selfbound.experiments.workflow.jobs import complain

_SHOWN = ["dataset", "voters", "algorithm", "seed", "test_risk", "bound", "covers", "certified"]
_folders: list[SweepFolder] = []


class _Refusal(BaseException):
    """Hydra turns an ordinary exception in a callback into a warning."""


class NoteFolder(Callback):
    """Hydra tells only its callbacks where a run writes."""

    def on_run_start(self, config: DictConfig, **kwargs: Any) -> None:
        _claim(config, sweep=False)

    def on_multirun_start(self, config: DictConfig, **kwargs: Any) -> None:
        _claim(config, sweep=True)


def run_from_command_line() -> None:
    """Hydra reads ``sys.argv``. The table is written even if some of the fits failed."""
    sys.argv[1:] = _with_a_job_for_each_table(sys.argv[1:])
    words = [word for word in sys.argv[1:] if "=" in word and not word.startswith("-")]
    swept = {each.key_or_group for each in map(parse_word, words) if each.is_sweep_override()}

    def task(config: DictConfig) -> None:
        run_one(config, swept)

    stopped = False
    try:
        with plain_errors(), _any_help_text():
            hydra.main(str(CONF), "config", version_base="1.3")(task)()
        for key, why in _folders[-1].unused().items() if _folders else ():
            raise InputError(f"{key} had no effect on any fit of this sweep: {why}.")
    except _Refusal as refusal:
        raise refusal.args[0] from None
    except KeyboardInterrupt:
        stopped = True
        raise
    finally:
        if _folders and (gathered := _folders.pop().gather(stopped)):
            _summarise(*gathered)


def run_one(config: DictConfig, swept: set[str]) -> None:
    job = HydraConfig.get()
    # Paths start from where the command was given, even with hydra.job.chdir.
    with chdir(job.runtime.cwd):
        tree: Any = OmegaConf.to_container(config)
        records: list[Record] = []
        failures: list[BaseException] = []
        data = None
        unused: dict[str, Any] = {}

        @contextmanager
        def failing_alone(settings: Tree) -> Iterator[None]:
            try:
                yield
            except (Exception, SystemExit) as error:
                with suppress(InputError):
                    settings = resolve(settings, FIT_KEYS)
                records.append(failed_record(settings, error))
                failures.append(error)

        with failing_alone(tree):
            for each in for_each_table(tree):
                with failing_alone(each):
                    (fit, unused), data = _parse(each, job, swept), parse_data(each)
                    records += Keys(data).steps(fit, [fit.seed])[0].load_records(data)
        given = given_overrides(job)
        save_job([{**record, "overrides": given} for record in records], data, unused, job)
    for failure in failures[:1]:
        if isinstance(failure, SystemExit):  # it would end the whole sweep, perhaps with status 0
            complain(failure)
            raise InputError(f"A fit called sys.exit({failure.code!r}).")
        raise failure


def _with_a_job_for_each_table(words: list[str]) -> list[str]:
    """Hydra's own glob() knows only config files, so this lists the tables for it."""
    given = [word for word in words if word.startswith("dataset.path=")]
    if not given:
        return words
    if isinstance(pattern := parse_word(given[-1]).value(), Glob):
        paths = [str(file) for each in pattern.include for file in table_files(each) or [each]]
        files = [path for path in paths if not any(map(Path(path).match, pattern.exclude))]
        if not files:
            raise InputError(f"{given[-1]} matches nothing, which leaves no fit.")
    else:
        places = pattern.list if isinstance(pattern, ChoiceSweep) else [pattern]
        paths = [getattr(place, "text", str(place)) for place in places]
        found = {path: table_files(path) for path in paths if "${" not in path}
        if not any(found.values()):
            return words
        files = [str(file) for path in paths for file in found.get(path) or (path,)]
    if any(word.startswith("dataset.name=") for word in words):
        raise InputError("Each table's task has the name of its file. Leave out dataset.name.")
    if not {"-m", "--multirun"} & set(words):
        return words  # one job takes them all
    files = list(dict.fromkeys(files))
    if twice := [name for name, count in Counter(map(table_name, files)).items() if count > 1]:
        raise InputError(f"Two tables would share the task's name {twice[0]!r}. Rename one.")
    listed = ",".join(quoted(file, literal=True) for file in files)
    place = words.index(given[-1])
    named = [f"dataset.path={listed}", "dataset.name='${table_name:${dataset.path}}'"]
    return [*words[:place], *named, *words[place + 1 :]]


def _parse(tree: Tree, job: Any, swept: set[str]) -> tuple[Fit, dict[str, str]]:
    """The fit, and for each override that it does not read, the reason."""
    folders = config_folders(job)
    use_folders(folders)
    if "experiment" in tree:
        raise InputError("An experiment is a workflow: run it with `selfbound reproduce NAME`.")
    files = ConfigFiles(folders)
    for group in (*GROUPS, "experiment"):
        if (name := job.runtime.choices.get(group)) and files.theirs(group, name):
            files.check(group, name)
    references = References.of(tree)
    fit = parse_fit(tree, references)
    keys = (parse_word(word).key_or_group for word in task_words(job))
    keys = (key for key in keys if key.partition(".")[0] in FIT_KEYS and not references.reach(key))
    unused = {key: why for key in keys if (why := fit.why_unused(key))}
    # In a sweep over these, another of its fits may read the key.
    if swept.isdisjoint({"algorithm", "algorithm.solver", "dataset.split.kind"}):
        for key, why in unused.items():
            raise InputError(f"{key} would have no effect: {why}.")
    return fit, unused


def _claim(config: DictConfig, sweep: bool) -> None:
    try:
        _folders.append(SweepFolder.claim(config, sweep))
    except Exception as error:
        raise _Refusal(error) from None


@contextmanager
def _any_help_text() -> Iterator[None]:
    """From Python 3.14 on, argparse refuses the lazy help text that Hydra 1.3 gives it."""
    parser, name = argparse.ArgumentParser, "_check_help"
    check = getattr(parser, name, None)
    if check is not None:
        setattr(parser, name, lambda *_: None)
    try:
        yield
    finally:
        if check is not None:
            setattr(parser, name, check)


def _summarise(results: Results, path: Path) -> None:
    table = results.table
    several = ["certificate"] if table["certificate"].nunique() > 1 else []
    # The column `dataset` says as much as the path of a folder's table.
    swept = [k for k in results.swept if k != "dataset.path" or table["dataset"].nunique() == 1]
    chosen = [name for name in table if name.startswith("chosen.") or name == "delta_spent"]
    columns = list(dict.fromkeys([*_SHOWN[:4], *several, *swept, *chosen, *_SHOWN[4:]]))
    failed = int((table["status"] != "ok").sum())
    if failed < len(table):
        print(table[columns + ["status"] * bool(failed)].to_string(index=False, na_rep=""))
    for reason in table["protocol"].dropna().unique():
        print(f"selfbound: not certified: {reason}.", file=sys.stderr)
    note = f"; {failed} of {len(table)} failed, see its column `error`" if failed else ""
    if results.partial:
        note += "; the sweep is partial, and the same command finishes it"
    print(f"selfbound: wrote {path}{note}", file=sys.stderr)
