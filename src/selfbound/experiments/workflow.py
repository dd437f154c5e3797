"""What the Snakefile asks: which jobs a target needs, and what each of them reads."""

import copy
import json
import re
import shlex
import sys
from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from selfbound.errors import InputError
from selfbound.experiments import code
from selfbound.experiments.cache import digest
from selfbound.experiments.composing import Configs, resolve
from selfbound.experiments.datasets.loading import downloaded_file
from selfbound.experiments.overrides import Overrides
from selfbound.experiments.plan import Plan, Step, read_experiment
from selfbound.experiments.records import RECORDS_FILE
from selfbound.experiments.settings import Settings, check_names, task_key
from selfbound.experiments.steps import step_key
from selfbound.files import write_text

_SEEDS_FOR_EACH_GROW_JOB = 5
_SUFFIXES = {"prepare": ".npz", "grow": ".npz", "fit": ".json"}


@dataclass(frozen=True)
class Report:
    target: str
    name: str
    function: str
    files: list[str]
    needs: list[str]
    options: Settings


class Workflow:
    """Plans a target only when Snakemake asks for it. ``config`` is Snakemake's `--config`."""

    worker = (sys.executable, "-P", "-m", "selfbound.experiments.worker")

    def __init__(self, config: Mapping[str, Any]) -> None:
        self._jobs: dict[str, Settings] = {}
        self._aggregates: dict[str, str] = {}
        self._downloads: dict[str, set[str]] = defaultdict(set)
        with _stopping():
            self._folders = _config_folders(config.get("config_dir"))
            code.use_folders(self._folders)
            self._overrides = Overrides.from_snakemake(config)
            self._configs = Configs([Path(folder) for folder in self._folders])
            self._overrides.apply(self._configs.base, ["data"], {})
            self._data = resolve(self._configs.base, ["data"])["data"]
            self.cache = Path(self._data["cache"]).expanduser()
            self.targets = self._configs.names("experiment")
            self.reports = [report for name in self.targets for report in self._reports(name)]

    def outputs(self, *targets: str) -> list[str]:
        self._plan(targets)
        reports = [report for report in self.reports if report.target in targets]
        jobs = [*map(self.aggregate, targets), *map(self.plot, reports)]
        return [
            *(f"results/{target}/results.csv" for target in targets),
            *(path for report in reports for path in report.files),
            # Each job's first input is its stamp. Snakemake overlooks a missing file unless it is
            # asked for, or .snakemake/ remembers the old one.
            *(self.inputs(job)[0] for job in jobs),
        ]

    def inputs(self, job: str) -> list[str]:
        if job not in self._jobs:  # on a cluster's node, which plans nothing
            self._jobs[job] = json.loads(self._description(job).read_bytes())
        return list(self._jobs[job]["inputs"])

    def aggregate(self, target: str) -> str:
        self._plan([target])
        return self._aggregates[target]

    def plot(self, report: Report) -> str:
        folder = f"results/{report.target}"
        with _stopping():
            source = code.code_hash(code.module_of(report.function), with_files=True)
        job = digest(vars(report), source, self.aggregate(report.target))
        stamp = f"{folder}/.stamps/plot_{report.name}/{job}"
        tables = [f"{folder}/{name}" for name in ("results.csv", RECORDS_FILE, "run.json")]
        work = {**vars(report), "folder": folder}
        self._jobs[job] = {
            "stage": "plot",
            "work": [work],
            "inputs": [stamp, *tables, *report.needs],
        }
        return job

    def hand_out(self, force_all: bool, forced_rules: Collection[str]) -> None:
        """Write down each job for its worker, and empty the cache of what is forced to rerun."""
        shared = {"data": self._data, "folders": self._folders, "code": code.known_hashes}
        for name, job in self._jobs.items():
            with _stopping():
                write_text(self._description(name), json.dumps({**job, **shared}))
            if job["stage"] in _SUFFIXES and (force_all or job["stage"] in forced_rules):
                for key in job["keys"]:
                    (self.cache / job["stage"] / (key + _SUFFIXES[job["stage"]])).unlink(True)

    def suggest_subset(self) -> None:
        """After a failed download, say how to get the tables without it."""
        failed = [
            name
            for done, names in self._downloads.items()
            if not Path(done).exists()
            and Path(f"results/logs/download/{Path(done).stem}.log").exists()
            for name in sorted(names)
        ]
        if failed:
            subset = shlex.quote(f"without=[{','.join(failed)}]")
            print(
                "selfbound: for partial tables, without the data that could not be had, run again "
                f"with {subset} after --config. Finished work is kept.",
                file=sys.stderr,
            )

    def _plan(self, targets: Collection[str]) -> None:
        if not (new := [target for target in targets if target not in self._aggregates]):
            return
        with _stopping():
            check_names("target", new, self.targets)
            experiments = [read_experiment(name, self._configs, self._overrides) for name in new]
            plans = [Plan(each, self._configs, self._overrides) for each in experiments]
            self._overrides.refuse_unused(new)
            for target, experiment, plan in zip(new, experiments, plans, strict=True):
                if not plan.steps:
                    raise InputError(f"The chosen subset leaves no fit in {target}.")
                self._aggregates[target] = self._add_target(target, experiment, plan)

    def _add_target(self, target: str, experiment: Settings, plan: Plan) -> str:
        grown = self._add_voters(plan.steps)
        batches: dict[tuple[Any, ...], dict[str, Step]] = defaultdict(dict)
        rows = [(step.grid, step_key(step.function, step.settings), step) for step in plan.steps]
        for _, key, step in rows:
            batches[step.batch][key] = step
        fitted = [
            self._add(
                "fit",
                {key: _work(key, step) for key, step in steps.items()},
                [grown[step.votes_key] for step in steps.values() if step.votes],
            )
            for steps in batches.values()
        ]
        run = {
            "name": target,
            "experiment": experiment,
            "overrides": self._overrides.words,
            "left_out": plan.left_out,
            "swept": plan.swept,
            "data": self._data,
        }
        source = code.code_hash("selfbound.experiments.results")
        job = digest(run, [row[:2] for row in rows], source)
        steps = [{"grid": grid, **_work(key, step)} for grid, key, step in rows]
        self._jobs[job] = {
            "stage": "aggregate",
            "work": [{"folder": f"results/{target}", "run": run, "steps": steps}],
            "inputs": [f"results/{target}/.stamps/aggregate/{job}", *fitted],
        }
        return job

    def _add_voters(self, steps: list[Step]) -> dict[str, str]:
        """Add the downloads, tasks and votes of these steps; map each votes key to its job."""
        # Small tasks share jobs: importing scikit-learn takes longer than growing their forests.
        groups: dict[str, dict[str, Settings]] = defaultdict(dict)
        for step in steps:
            if step.votes:
                dataset = step.votes["dataset"]
                groups[dataset["name"] if dataset["large"] else ""][step.votes_key] = step.votes
        grown: dict[str, str] = {}
        for group in groups.values():
            tasks = {task_key(settings): {**settings, "seed": 0} for settings in group.values()}
            downloads = [done for task in tasks.values() for done in self._add_download(task)]
            prepared = self._add("prepare", tasks, downloads)
            blocks: dict[int, dict[str, Settings]] = defaultdict(dict)
            for key, settings in group.items():
                blocks[settings["seed"] // _SEEDS_FOR_EACH_GROW_JOB][key] = settings
            for block in blocks.values():
                grown |= dict.fromkeys(block, self._add("grow", block, [prepared]))
        return grown

    def _add_download(self, settings: Settings) -> list[str]:
        dataset = settings["dataset"]
        if (path := downloaded_file(dataset, self._data)) is None:
            return []
        source = dataset["source"]
        done = self._add("download", {digest(source, str(path)): {"source": source}}, [])
        self._downloads[done].add(dataset["name"])
        return [done]

    def _add(self, stage: str, work: dict[str, Settings], inputs: list[str]) -> str:
        """Add a job that makes the cache entries ``work``; return the file that marks it done."""
        first = next(iter(work.values()))
        name = f"{_label(stage, first)}-{digest(list(work))}"
        self._jobs[name] = {
            "stage": stage,
            "keys": list(work),
            "work": list(work.values()),
            "inputs": sorted(set(inputs)),
        }
        return f"{self.cache}/{stage}/{name}.done"

    def _description(self, job: str) -> Path:
        return self.cache / "jobs" / f"{job}.json"

    def _reports(self, target: str) -> Iterator[Report]:
        # A copy: a key that only another target knows must not count as used.
        overrides = copy.deepcopy(self._overrides)
        reports = read_experiment(target, self._configs, overrides).get("reports") or {}
        for name, report in reports.items():
            check_names(
                f"key of report {name!r}", report, ["function", "files", "needs", "options"]
            )
            if not {"function", "files"} <= set(report):
                raise InputError(f"The report {name!r} of {target} needs `function` and `files`.")
        for name, report in reports.items():
            others = [
                file for key, each in reports.items() if key != name for file in each["files"]
            ]
            needs = others if report.get("needs") == "all" else report.get("needs", [])
            files, needs = (
                [f"results/{target}/{f}" for f in fs] for fs in (report["files"], needs)
            )
            yield Report(target, name, report["function"], files, needs, report.get("options", {}))


def _work(key: str, step: Step) -> Settings:
    return {"key": key, "function": step.function, "settings": step.settings}


def _label(stage: str, work: Settings) -> str:
    """A readable start for a job's name, from its first piece of work."""
    if stage == "fit":
        name = work["function"] or work["settings"]["algorithm"]["name"]
    else:
        name = work["source" if stage == "download" else "dataset"]["name"]
    return re.sub(r"\W", "_", str(name).rpartition(".")[2], flags=re.ASCII)[:40]


def _config_folders(folder: str | None) -> list[str]:
    if folder is None:
        return []
    if not Path(str(folder)).is_dir():
        raise InputError(f"The config folder {folder} does not exist.")
    return [str(Path(str(folder)).resolve())]


@contextmanager
def _stopping() -> Iterator[None]:
    """Snakemake would wrap the message in a traceback."""
    try:
        yield
    except (InputError, OSError) as error:
        sys.exit(f"selfbound: error: {error}")
