"""What the Snakefile asks: which files a target needs, and what the job behind each one reads."""

import atexit
import copy
import gc
import hashlib
import os
import pickle
import re
import shlex
import sys
import time
import uuid
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import cache, cached_property
from pathlib import Path
from typing import Any

from snakemake.io import ancient, report

from selfbound.errors import InputError
from selfbound.experiments.cache.cache import digest
from selfbound.experiments.cache.hashing import content_hash
from selfbound.experiments.cache.importing import use_folders
from selfbound.experiments.cache.keys import Keys
from selfbound.experiments.config.composing import Configs, check_yaml, parse_data
from selfbound.experiments.config.overrides import Overrides
from selfbound.experiments.config.plan import Plan
from selfbound.experiments.config.targets import read_target
from selfbound.experiments.locations import ENVIRONMENT, PACKAGE, PAPER_RULES, rule_of
from selfbound.experiments.results.contents import RESULT_FILES
from selfbound.experiments.results.records import versions
from selfbound.experiments.workflow.graph import Graph
from selfbound.experiments.workflow.jobs import Aggregate, Batch, Download, Draw, Grow, Job, Prepare
from selfbound.files import replacing, write_text

SCRATCH = Path(".snakemake/selfbound")
_RULE_OF = {Download: "download", Prepare: "prepare", Grow: "grow", Batch: "fit"}


@dataclass(frozen=True)
class ReportRule:
    target: str
    name: str
    files: list[str]
    caption: str

    @property
    def generated_name(self) -> str:
        return f"plot_{self.target}_{self.name}"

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


class Workflow:
    """Plans a target only when Snakemake asks for one of its files."""

    def __init__(self, snakemake: Any, config: Mapping[str, Any]) -> None:
        self._snakemake, self._started = snakemake, time.time()
        self._planned: list[str] = []
        gc.set_threshold(50_000)  # a plan is many small objects, none of them garbage
        self._conda = any(
            m.name == "CONDA" for m in snakemake.deployment_settings.deployment_method
        )
        with _stopping():
            for file in snakemake.configfiles:
                check_yaml(Path(file))
            self._folders = _config_folders(config.get("config_dir"))
            use_folders(self._folders)
            self._overrides = Overrides.from_snakemake(config)
            self._configs = Configs(self._folders)
            for given in self._overrides.apply(self._configs.base, ["data"], {}):
                self._overrides.note(given)
            self._data = parse_data(self._configs.base)
        self._keys = Keys(self._data, {"conda": content_hash(ENVIRONMENT)} if self._conda else None)
        self._graph = Graph(self._keys)
        # results/TARGET/ has no keys, so a file there that other settings made gets this input.
        SCRATCH.mkdir(parents=True, exist_ok=True)
        self._newest = SCRATCH / f"settings-or-code-changed-{uuid.uuid4().hex[:8]}"
        self._newest.touch()
        atexit.register(self._newest.absolute().unlink, missing_ok=True)
        self._is_forced = cache(self._forced)
        self.cache, self.data = self._keys.cache, Path(self._data["folder"]).expanduser()
        self.targets = {name: rule_of(name) for name in self._configs.files.names("experiment")}
        self.target_pattern = "|".join(map(re.escape, self.targets))
        self._reports = [each for name in self.targets for each in self._report_rules(name)]
        self.paper = {r.name: r for r in self._reports if _is_written_out(r)}
        self.other_reports = [r for r in self._reports if not _is_written_out(r)]

    @cached_property
    def worker(self) -> str:
        """The command that runs a job."""
        if not self._conda:
            return shlex.join([sys.executable, "-P", "-m", "selfbound.experiments.workflow.worker"])
        # Conda's environment holds the libraries, and this folder holds selfbound alone.
        link = SCRATCH.absolute() / digest(str(PACKAGE)) / PACKAGE.name
        link.parent.mkdir(parents=True, exist_ok=True)
        with suppress(FileExistsError):
            link.symlink_to(PACKAGE)
        path = f"PYTHONPATH={shlex.quote(str(link.parent))}${{PYTHONPATH:+:$PYTHONPATH}}"
        return f"{path} python -P -m selfbound.experiments.workflow.worker"

    def products(self, *targets: str) -> Callable[[Any], list[str]]:
        """An input function for all that these targets write."""

        def files(_: Any) -> list[str]:
            self._plan(*targets)
            tables = [f"results/{target}/{name}" for target in targets for name in RESULT_FILES]
            batches = [f for name in tables[:: len(RESULT_FILES)] for f in self._job(name).inputs]
            drawn = [f for each in self._reports if each.target in targets for f in each.files]
            return [*tables, *drawn, *batches]

        return files

    def inputs_of(self, output: str) -> Callable[[Any], list[str]]:
        """An input function for the rule whose first output has this pattern."""
        return lambda wildcards: self._inputs(output.format_map(dict(wildcards.items())))

    def describe(self, wildcards: Any, output: Any) -> str:
        """Write a job down for its worker, under a name that no other run's job can have."""
        job = self._job(str(output[0]))
        if self._snakemake.output_settings.dryrun:
            return "JOB"
        if isinstance(job, Batch) and not self._snakemake.remote_exec:
            job.forced_at = self._started if self._is_forced(str(output[0])) else None
        content = pickle.dumps(
            (job, self._data, self._folders, None if self._conda else versions())
        )
        path = _descriptions(str(output[0])) / f"{hashlib.sha256(content).hexdigest()[:20]}.pickle"
        with _stopping(), replacing(path) as scratch:
            scratch.write_bytes(content)
        return str(path)

    @cached_property
    def released_names(self) -> dict[str, list[str]]:
        """`plot_paper_NAME` still asks for those files, but is not listed among the rules."""
        names = {each.generated_name: each.files for each in self.paper.values()}
        tables = [self.paper[n] for n in ("table1", "table2", "comparison") if n in self.paper]
        names["plot_paper_tables"] = [file for each in tables for file in each.files]
        return {name: files for name, files in names.items() if name in sys.argv}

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
            print(
                "selfbound: for partial tables, without the data that could not be had, run again "
                f"with {subset} after --config. Finished work is kept.",
                file=sys.stderr,
            )

    def _inputs(self, output: str) -> list[str]:
        job = self._job(output)
        if isinstance(job, Aggregate | Draw):
            names = job.report.files if isinstance(job, Draw) else RESULT_FILES
            inputs, outputs = job.inputs, {str(job.folder / name) for name in names}
        else:
            # A name holds its key, so a newer file is the same file, perhaps from a sweep.
            # Snakemake overlooks all that lies behind an ancient file, so no other is called that.
            made = _modified(output)
            inputs = [
                ancient(file) if 0 < made < _modified(file) and not self._is_forced(file) else file
                for file in job.inputs
            ]
            outputs = {output}
        forcerun = self._snakemake.dag_settings.forcerun
        forced = {
            f for name, files in self.released_names.items() if name in forcerun for f in files
        }
        if not (stale := outputs & (self._graph.outdated | forced)):
            return inputs
        if (latest := max(map(_modified, stale))) >= _modified(str(self._newest)):
            os.utime(self._newest, (latest + 0.01, latest + 0.01))
        return [*inputs, str(self._newest)]

    def _forced(self, file: str) -> bool:
        """Whether the user asked for this file, or one that it is made from, to be made again."""
        asked, job = self._snakemake.dag_settings, self._graph.jobs.get(file)
        names = {*asked.forcerun, *(asked.targets if asked.forcetargets else ())}
        if job is None or not (asked.forceall or names):
            return False
        if asked.forceall or _RULE_OF.get(type(job)) in names:
            return True
        named = os.path.abspath(file) in map(os.path.abspath, names)  # noqa: PTH100
        return named or any(map(self._is_forced, job.inputs))

    def _job(self, output: str) -> Job:
        if output not in self._graph.jobs and self._snakemake.remote_exec:
            # A cluster's node plans nothing.
            newest = max(_descriptions(output).glob("*.pickle"), key=os.path.getmtime, default=None)
            if newest:
                self._graph.jobs[output] = pickle.loads(newest.read_bytes())[0]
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
            for name in self.targets:
                if Path(output).is_relative_to(start / name):
                    return [name]
        for name in sorted(self.targets, key=lambda name: name not in ("paper", "quick")):
            graph, overrides = Graph(self._keys), copy.deepcopy(self._overrides)
            with suppress(InputError):
                self._add(name, graph, overrides)
                overrides.refuse_unused([name])
                if output in graph.jobs:
                    return [name]
        return []

    def _plan(self, *targets: str) -> None:
        # An override need only match one of the targets that are asked for together.
        asked = [
            t for t, rule in self.targets.items() if rule in self._snakemake.dag_settings.targets
        ]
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
        graph.add(name, target, plan, overrides.words)

    def _report_rules(self, name: str) -> list[ReportRule]:
        try:
            # A copy: a key that only another target knows must not count as used.
            target = read_target(name, self._configs, copy.deepcopy(self._overrides))
        except InputError:  # it is raised again if that target is asked for
            unread = PAPER_RULES if name == "paper" else ()
            return [ReportRule(name, rule, [f"results/{name}/{rule}"], "") for rule in unread]
        return [
            ReportRule(name, key, [f"results/{name}/{file}" for file in each.files], each.caption)
            for key, each in (target.reports or {}).items()
        ]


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


def _descriptions(output: str) -> Path:
    return SCRATCH / "jobs" / digest(output)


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
