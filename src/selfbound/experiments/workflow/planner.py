"""What the Snakefile asks: which files a target needs, and each job's inputs and params."""

import atexit
import copy
import gc
import json
import logging
import os
import re
import shlex
import sys
import time
import uuid
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from functools import cache, lru_cache
from pathlib import Path
from typing import Any

from snakemake.io import ancient, report
from snakemake.logging import logger

from selfbound.errors import InputError
from selfbound.experiments.cache.cache import digest
from selfbound.experiments.cache.hashing import content_hash
from selfbound.experiments.cache.importing import is_library, use_folders
from selfbound.experiments.cache.keys import Keys
from selfbound.experiments.config.composing import Configs, check_yaml, parse_data
from selfbound.experiments.config.overrides import Overrides
from selfbound.experiments.config.plan import Plan
from selfbound.experiments.config.schema import check_names
from selfbound.experiments.config.targets import read_target
from selfbound.experiments.locations import ENVIRONMENT, PAPER_RULES, rule_of
from selfbound.experiments.results.records import versions
from selfbound.experiments.workflow import ASKED
from selfbound.experiments.workflow.graph import Graph, Job, Params
from selfbound.files import replacing, write_text

InputFunction = Callable[[Any], list[str]]

SCRATCH = Path(".snakemake/selfbound")


@dataclass(frozen=True)
class ReportRule:
    """An entry under `reports`. ``other_inputs`` gives what it waits for besides the results."""

    target: str
    name: str
    files: list[str]
    caption: str
    other_inputs: InputFunction

    @property
    def outputs(self) -> list[str]:
        """The files, marked for `snakemake --report`, which reads each caption from a file."""
        text = re.sub(r"([\\`*_|{}<>])", r"\\\1", self.caption or f"{self.name} of {self.target}")
        caption = SCRATCH.absolute() / "captions" / f"{digest(text)}.rst"
        if not caption.exists():
            write_text(caption, f"{text}\n")
        return [
            report(file, str(caption), self.target, self.name, {"file": Path(file).name})
            for file in self.files
        ]


class Planner:
    """Plans a target only when Snakemake asks for one of its files."""

    def __init__(self, workflow: Any, config: Mapping[str, Any]) -> None:
        self._workflow, self._started = workflow, time.time()
        self._planned: list[str] = []
        gc.set_threshold(50_000)  # a plan is many small objects, none of them garbage
        self._conda = any(m.name == "CONDA" for m in workflow.deployment_settings.deployment_method)
        with _stopping():
            for file in workflow.configfiles:
                check_yaml(Path(file))
            self._folders = _config_folders(config.get("config_dir"))
            use_folders(self._folders)
            self._overrides = Overrides.from_snakemake(config)
            self._configs = Configs(self._folders)
            for given in self._overrides.apply(self._configs.base, ["data"], {}):
                self._overrides.note(given)
            self.data = parse_data(self._configs.base)
        self._keys = Keys(self.data, {"conda": content_hash(ENVIRONMENT)} if self._conda else None)
        self._graph = Graph(self._keys)
        SCRATCH.mkdir(parents=True, exist_ok=True)
        _name_python_plainly()
        self._newest = SCRATCH / f"settings-or-code-changed-{uuid.uuid4().hex[:8]}"
        self._newest.touch()
        atexit.register(self._newest.absolute().unlink, missing_ok=True)
        self._is_forced, self._params = cache(self._forced), lru_cache(4)(self._params_of)

        self.cache, self.data_folder = self._keys.cache, Path(self.data["folder"]).expanduser()
        self._targets = {name: rule_of(name) for name in self._configs.files.names("experiment")}
        self.other_targets = {name: rule for name, rule in self._targets.items() if name != "paper"}
        self.target_pattern = "|".join(map(re.escape, self._targets))
        self._reports = [each for name in self._targets for each in self._report_rules(name)]
        self.paper = {r.name: r for r in self._reports if _is_written_out(r)}
        self.other_reports = [r for r in self._reports if not _is_written_out(r)]

    def products(self, *targets: str) -> InputFunction:
        """An input function for all that these targets write."""

        def files(_: Any) -> list[str]:
            self._plan(*targets)
            found = []
            for target in targets:
                job = self._job(f"results/{target}/results.csv")
                drawn = [f for each in self._reports if each.target == target for f in each.files]
                found += [*job.outputs, *drawn, *job.inputs]
                if not (self._stops_early() or self._workflow.touch):
                    logging.getLogger(ASKED).info("results/%s", target)
            return found

        return files

    def inputs(self, pattern: str) -> InputFunction:
        """An input function for the rule whose first output has this pattern."""
        return lambda wildcards: self._inputs(_filled(pattern, wildcards))

    def if_outdated(self, pattern: str) -> InputFunction:
        """An input function that gives a new file if other settings or code made the outputs.

        The files of results/TARGET/ have no key in their names that would tell Snakemake.
        """
        return lambda wildcards: self._if_outdated(_filled(pattern, wildcards))

    def largest_first(self, pattern: str) -> Callable[[Any], float]:
        """A priority below 0 that grows with a batch, so that no long job is left for last."""
        return lambda wildcards: -1 / self._job(_filled(pattern, wildcards)).n_fits

    def param(self, name: str) -> Callable[[Any, Any], Any]:
        """A function for one entry of a rule's `params`. It gives plain data."""
        return lambda wildcards, output: self._params(str(output[0]))[name]

    def context(self, wildcards: Any, output: Any) -> Params:
        """The entry of `params` that `jobs.running` reads."""
        params = self._params(str(output[0]))
        # A script sees this Python's libraries behind its own, and under conda they do not fit it.
        libraries = [entry for entry in sys.path if entry and is_library(Path(entry))]
        return {
            "watched": params.get("watched", []),
            "folders": list(map(str, self._folders)),
            "versions": params["versions"],
            "foreign_libraries": libraries if self._conda else [],
        }

    def suggest_subset(self) -> None:
        """After a failed download, say how to get the tables without it."""
        failed = [
            name
            for path, names in self._graph.downloads.items()
            if not Path(path).exists() and _download_log(Path(path)).exists()
            for name in sorted(names)
        ]
        if failed:
            subset = shlex.quote(f"without=[{','.join(failed)}]")
            logger.warning(
                "selfbound: for partial tables, without the data that could not be had, run again "
                f"with {subset} after --config. Finished work is kept."
            )

    def _inputs(self, output: str) -> list[str]:
        job = self._job(output)
        if job.rule == "aggregate":
            return job.inputs
        if job.rule == "report":
            return [*job.inputs, *self._if_outdated(output)]
        if self._submits_jobs():
            described = {**vars(job), "params": self._params(output)}
            write_text(_description(output), json.dumps(described))
        # A name holds its key, so a newer file is the same file, perhaps from a sweep.
        # Snakemake overlooks all that lies behind an ancient file, so no other is called that.
        made = _modified(output)
        inputs = [
            ancient(file) if 0 < made < _modified(file) and not self._is_forced(file) else file
            for file in job.inputs
        ]
        return [*inputs, *self._if_outdated(output)]

    def _if_outdated(self, output: str) -> list[str]:
        if not (stale := self._graph.outdated.intersection(self._job(output).outputs)):
            return []
        if (latest := max(map(_modified, stale))) >= _modified(str(self._newest)):
            os.utime(self._newest, (latest + 0.01, latest + 0.01))
        return [str(self._newest)]

    def _params_of(self, output: str) -> Params:
        """On a cluster's node, the job's own params hold what the submitting machine found."""
        job = self._job(output)
        return {
            "forced_at": self._started if self._is_forced(output) else None,
            "versions": versions() if job.rule in ("grow", "fit") and not self._conda else None,
            **job.params(),
        }

    def _submits_jobs(self) -> bool:
        run = self._workflow
        return bool(run.executor_plugin and run.non_local_exec and not run.remote_exec)

    def _forced(self, file: str) -> bool:
        """Whether the user asked for this file, or one that it is made from, to be made again."""
        asked, job = self._workflow.dag_settings, self._graph.jobs.get(file)
        names = {*asked.forcerun, *(asked.targets if asked.forcetargets else ())}
        if job is None or not (asked.forceall or names):
            return False
        if asked.forceall or job.rule in names:
            return True
        named = os.path.abspath(file) in map(os.path.abspath, names)  # noqa: PTH100
        return named or any(map(self._is_forced, job.inputs))

    def _job(self, output: str) -> Job:
        if output not in self._graph.jobs and self._workflow.remote_exec:
            # A cluster's node plans nothing: files may have changed since its job was submitted.
            with suppress(FileNotFoundError):
                told = json.loads(_description(output).read_bytes())
                self._graph.jobs[output] = Job(**told | {"params": told["params"].copy})
        if output not in self._graph.jobs:
            self._plan(*self._targets_with(output))
        if output not in self._graph.jobs:
            sys.exit(
                f"selfbound: error: no target makes {output} with these settings and this code. "
                "`snakemake --summary TARGET` lists the files that one makes."
            )
        return self._graph.jobs[output]

    def _targets_with(self, output: str) -> list[str]:
        """The first target that makes a file which was asked for by its path."""
        for start in (Path("results"), self.cache / "fits"):
            for name in self._targets:
                if Path(output).is_relative_to(start / name):
                    return [name]
        for name in sorted(self._targets, key=lambda name: name not in ("paper", "quick")):
            graph, overrides = Graph(self._keys), copy.deepcopy(self._overrides)
            with suppress(InputError):
                self._add(name, graph, overrides)
                overrides.refuse_unused([name])
                if output in graph.jobs:
                    return [name]
        return []

    def _plan(self, *targets: str) -> None:
        # An override need only match one of the targets that are asked for together.
        rules = self._workflow.dag_settings.targets
        asked = [target for target, rule in self._targets.items() if rule in rules]
        if new := [t for t in dict.fromkeys([*targets, *asked]) if t not in self._planned]:
            self._planned += new
            with _stopping():
                for name in new:
                    self._add(name, self._graph, self._overrides)
                self._overrides.refuse_unused(new)

    def _add(self, name: str, graph: Graph, overrides: Overrides) -> None:
        target = read_target(name, self._configs, overrides)
        plan = Plan(name, target, self._configs, overrides, self._keys)
        if not plan.rows:
            overrides.refuse_unused([name])
            raise InputError(f"The chosen subset leaves no fit in {name}.")
        used = {str(row.step.votes.fit.dataset["name"]) for row in plan.rows if row.step.votes}
        known = sorted({*used, *plan.left_out["datasets"], *self._configs.files.names("dataset")})
        check_names("data set under quick_to_grow", target.quick_to_grow, known)
        if self._stops_early():  # there may be no fit to grow them
            target = replace(target, quick_to_grow=[])
        graph.add(name, target, plan, overrides.words)

    def _stops_early(self) -> bool:
        return bool(self._workflow.dag_settings.until or self._workflow.dag_settings.omit_from)

    def _report_rules(self, target: str) -> list[ReportRule]:
        try:
            # A copy: a key that only another target knows must not count as used.
            reports = read_target(target, self._configs, copy.deepcopy(self._overrides)).reports
            entries = {name: (each.files, each.caption) for name, each in (reports or {}).items()}
        except InputError:  # it is raised again if that target is asked for
            entries = {name: ([name], "") for name in PAPER_RULES if target == "paper"}
        rules = []
        for name, (names, caption) in entries.items():
            files = [f"results/{target}/{file}" for file in names]
            rules.append(ReportRule(target, name, files, caption, self.inputs(files[0])))
        return rules


def _filled(pattern: str, wildcards: Any) -> str:
    return pattern.format_map(dict(wildcards.items()))


def _is_written_out(rule: ReportRule) -> bool:
    return rule.target == "paper" and rule.name in PAPER_RULES


def _modified(file: str) -> float:
    try:
        return Path(file).stat().st_mtime
    except FileNotFoundError:
        return 0


def _download_log(parsed: Path) -> Path:
    name = parsed.parent.name + parsed.stem.removeprefix("parsed")
    return Path("results/logs/download", f"{name}.log")


def _description(output: str) -> Path:
    return SCRATCH / "jobs" / f"{digest(output)}.json"


def _name_python_plainly() -> None:
    """Snakemake puts ``sys.executable`` into shell commands unquoted, so a space would split it."""
    if (quoted := shlex.quote(sys.executable)) != sys.executable:
        launcher = SCRATCH / f"python-{digest(sys.executable)}"
        with replacing(launcher) as scratch:
            scratch.write_text(f'#!/bin/sh\nexec {quoted} "$@"\n', encoding="utf-8")
            scratch.chmod(0o755)
        sys.executable = str(launcher)


def _config_folders(folder: str | None) -> list[Path]:
    if folder is None:
        return []
    if not Path(str(folder)).is_dir():
        raise InputError(f"The config folder {folder} does not exist.")
    return [Path(str(folder)).resolve()]


@contextmanager
def _stopping() -> Iterator[None]:
    """Snakemake would wrap the message in a traceback."""
    try:
        yield
    except (InputError, OSError) as error:
        sys.exit(f"selfbound: error: {error}")
