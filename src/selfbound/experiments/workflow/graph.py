"""From a target's plan to its jobs, each under the first file that it makes."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterable
from dataclasses import asdict, dataclass
from functools import partial
from importlib import metadata
from pathlib import Path
from typing import Any

from selfbound.experiments.cache.cache import digest
from selfbound.experiments.cache.hashing import HashedFile, combine, hash_code, hash_files
from selfbound.experiments.cache.importing import check_arguments, module_of
from selfbound.experiments.cache.keys import KEY_LENGTH, Keys, slug
from selfbound.experiments.cache.steps import CachedVotes, Step, is_cut_short
from selfbound.experiments.config.plan import Plan, Row
from selfbound.experiments.config.targets import Report, Target
from selfbound.experiments.datasets import loading
from selfbound.experiments.datasets.settings import Dataset
from selfbound.experiments.results.contents import RESULT_FILES, drawn_files, run_key

Params = dict[str, Any]

RECORDS_ARCHIVE = "records.zip"
_RESULTS = "selfbound.experiments.results"
# These lead from results back to fits. An edit there that changes a number changes the results.
_BEHIND_THE_RESULTS = ("selfbound.experiments.cache", "selfbound.experiments.config")
_ABOUT_REPORTS = re.compile(r"\+*(experiment\.)?reports?[.=]")


@dataclass(frozen=True)
class Job:
    """``params`` gives plain data. It is a function, because most planned jobs never run."""

    rule: str
    inputs: list[str]
    outputs: list[str]
    params: Callable[[], Params]
    n_fits: int = 1


class Graph:
    def __init__(self, keys: Keys) -> None:
        self._keys = keys
        self.jobs: dict[str, Job] = {}
        self.outdated: set[str] = set()  # files that exist, but come from other settings or code
        self.downloads: dict[str, set[str]] = defaultdict(set)  # the data sets that wait for each
        self._votes_inputs: dict[Path, list[str]] = {}

    def add(self, name: str, target: Target, plan: Plan, words: list[str]) -> None:
        folder, reports = Path("results", name), target.reports or {}
        batches = self._add_batches(name, target, plan.rows)
        run = {
            "name": name,
            "experiment": {
                k: v for k, v in target.resolved.items() if k not in ("report", "reports")
            },
            "overrides": [word for word in words if not _ABOUT_REPORTS.match(word)],
            "left_out": plan.left_out,
            "swept": plan.swept,
            "data": self._keys.data,
        }
        rows = [[row.grid, row.step.stored.path.name] for row in plan.rows]
        code = hash_code(f"{_RESULTS}.folder", skip=(f"{_RESULTS}.notebook", *_BEHIND_THE_RESULTS))
        key, earlier = digest(run, rows, batches, code.hash), drawn_files(folder)
        drawn = [*earlier, *(file for each in reports.values() for file in each.files)]
        functions = [each.function for each in reports.values()]
        functions += [g.function for g in target.grids.values() if hasattr(g, "function")]
        params = {"rows": rows, "run": run | {"functions": functions}, "key": key, "drawn": drawn}
        outputs = [folder / file for file in (*RESULT_FILES, RECORDS_ARCHIVE)]
        self._add("aggregate", batches, outputs, params.copy)
        if run_key(folder) != key:
            self._outdate([*outputs, *(folder / file for file in drawn)])
        for report in reports.values():
            self._add_report(folder, report, earlier)

    def _add(
        self, rule: str, inputs: Iterable[str], outputs: list[Path], params: Callable[[], Params]
    ) -> None:
        self.jobs[str(outputs[0])] = Job(rule, list(inputs), list(map(str, outputs)), params)

    def _add_report(self, folder: Path, report: Report, drawn: dict[str, str]) -> None:
        check_arguments(report.function, report.options)
        key = combine(
            {**asdict(report), "caption": None},
            hash_code(module_of(report.function), skip=_BEHIND_THE_RESULTS, with_files=True),
            hash_files(report.reads),
            metadata.version("matplotlib"),
        )
        call = {"function": report.function, "files": report.files, "options": report.options}
        params = partial(_params, key.files, report=call | {"key": key.hash})
        outputs = [folder / name for name in report.files]
        self._add("report", (str(folder / name) for name in report.needs), outputs, params)
        if any(drawn.get(name) != key.hash for name in report.files):
            self._outdate(outputs)

    def _outdate(self, paths: list[Path]) -> None:
        self.outdated |= {str(path) for path in paths if path.exists()}

    def _add_batches(self, name: str, target: Target, rows: list[Row]) -> list[str]:
        groups: dict[tuple[str, tuple[str, ...], str | None], dict[str, Step]] = defaultdict(dict)
        absent: dict[str, bool] = {}
        for row in rows:
            optional, votes = None, (row.step.candidates or [row.step])[0].votes
            if votes and (dataset := votes.fit.dataset)["name"] in target.optional:
                optional = str(dataset["name"])
                if optional not in absent:
                    absent[optional] = not loading.is_at_hand(dataset, self._keys.data)
            groups[*row.batch, optional][row.step.key] = row.step
        paths = []
        for (grid, parts, optional), steps in groups.items():
            # Its job tries to fetch such a data set, and runs again once the files are there.
            missing = optional if optional and absent[optional] else None
            key = digest(list(steps), missing)[:KEY_LENGTH]
            words = [slug(part) for part in [*parts, optional] if part and part[0] not in "{["]
            folder = self._keys.cache / "fits" / name / slug(grid)
            path = folder / "-".join([*words[:3], f"{key}.json"])
            needy = [] if missing else steps.values()
            inputs = dict.fromkeys(
                file for step in needy for file in self._add_inputs(step, target)
            )
            params = partial(_fit_params, list(steps.values()), missing)
            self.jobs[str(path)] = Job("fit", list(inputs), [str(path)], params, len(steps))
            paths.append(str(path))
            if is_cut_short(path):
                self.outdated.add(str(path))
        return list(dict.fromkeys(paths))

    def _add_inputs(self, step: Step, target: Target) -> list[str]:
        if step.candidates:
            return [file for each in step.candidates for file in self._add_inputs(each, target)]
        if step.votes is None:
            return []
        if step.takes_task:
            return self._add_source(step.votes.fit.dataset)
        return self._add_votes(step.votes, step.votes.fit.dataset["name"] in target.quick_to_grow)

    def _add_votes(self, votes: CachedVotes, listed_as_quick: bool) -> list[str]:
        """Add the jobs behind these votes, and return the files that a fit on them waits for."""
        path, task, fit = votes.file.path, votes.task, votes.fit
        if path not in self._votes_inputs:
            inputs = self._add_source(fit.dataset)
            if fit.seed == 0:
                params = partial(_params, task.made_from, dataset=fit.dataset)
                self._add("prepare", inputs, [task.path], params)
                inputs = [str(task.path)]
            self._add("grow", inputs, [path], partial(_grow_params, votes))
            # Importing scikit-learn takes longer than growing these, so the first fit grows them.
            small = listed_as_quick or (fit.seed and not fit.dataset["large"])
            quick = small or fit.algorithm.balanced_rows
            self._votes_inputs[path] = inputs if quick and not path.exists() else [str(path)]
        return self._votes_inputs[path]

    def _add_source(self, dataset: Dataset) -> list[str]:
        path = loading.downloaded_file(dataset, self._keys.data)
        if path is None or not loading.can_keep(path):
            return [str(file) for file in loading.user_files(dataset)]
        if str(path) not in self.jobs:
            self._add("download", [], [path], partial(_params, (), dataset=dataset))
        self.downloads[str(path)].add(str(dataset["name"]))
        return [str(path)]


def _params(watched: Iterable[HashedFile], **params: Any) -> Params:
    files = [[str(each.path), each.content, each.meaning] for each in watched]
    return params | {"watched": sorted(files, key=str)}


def _grow_params(votes: CachedVotes) -> Params:
    return _params(votes.file.made_from, settings=votes.fit.to_dict(), task=str(votes.task.path))


def _fit_params(steps: list[Step], optional: str | None) -> Params:
    watched = frozenset().union(*(step.made_from for step in steps))
    return _params(watched, fits=[step.to_dict() for step in steps], optional=optional)
