"""From a target's plan to its jobs, each under the file that it makes."""

import re
from collections import defaultdict
from dataclasses import asdict
from importlib import metadata
from pathlib import Path

from selfbound.experiments.cache import store
from selfbound.experiments.cache.cache import digest
from selfbound.experiments.cache.hashing import combine, hash_code, hash_files
from selfbound.experiments.cache.importing import check_arguments, module_of
from selfbound.experiments.cache.keys import KEY_LENGTH, Keys, slug
from selfbound.experiments.cache.steps import CachedVotes, Step
from selfbound.experiments.config.plan import Plan, Row
from selfbound.experiments.config.targets import Report, Target
from selfbound.experiments.datasets import loading
from selfbound.experiments.datasets.settings import Dataset
from selfbound.experiments.results.contents import RESULT_FILES, drawn_files, run_key
from selfbound.experiments.workflow.jobs import Aggregate, Batch, Download, Draw, Grow, Job, Prepare

_ABOUT_REPORTS = re.compile(r"\+*(experiment\.)?reports?[.=]")


class Graph:
    def __init__(self, keys: Keys) -> None:
        self._keys = keys
        self.jobs: dict[str, Job] = {}
        self.outdated: set[str] = set()  # files that exist, but come from other settings or code
        self.downloads: dict[str, set[str]] = defaultdict(set)  # the data sets that wait for each
        self._votes_inputs: dict[Path, list[str]] = {}

    def add(self, name: str, target: Target, plan: Plan, words: list[str]) -> None:
        folder = Path("results", name)
        batches = self._add_batches(name, target, plan.rows)
        run_fields = {
            "name": name,
            "experiment": {
                k: v for k, v in target.resolved.items() if k not in ("report", "reports")
            },
            "overrides": [word for word in words if not _ABOUT_REPORTS.match(word)],
            "left_out": plan.left_out,
            "swept": plan.swept,
            "data": self._keys.data,
        }
        rows = [(row.grid, row.step.stored.path.name) for row in plan.rows]
        code = hash_code(
            "selfbound.experiments.results.folder",
            skip=("selfbound.experiments.results.notebook",),
        )
        key = digest(run_fields, rows, batches, code.hash)
        reports, contents = target.reports or {}, drawn_files(folder)
        drawn = [*contents, *(file for each in reports.values() for file in each.files)]
        table = str(folder / RESULT_FILES[0])
        self.jobs[table] = Aggregate(folder, key, rows, run_fields, drawn, inputs=batches)
        if run_key(folder) != key:
            self._outdate(folder, [*RESULT_FILES, *drawn])
        for report in reports.values():
            self._add_report(folder, report, contents)

    def _add_report(self, folder: Path, report: Report, contents: dict[str, str]) -> None:
        check_arguments(report.function, report.options)
        key = combine(
            {**asdict(report), "caption": None},
            hash_code(module_of(report.function), with_files=True),
            hash_files(report.reads),
            metadata.version("matplotlib"),
        )
        inputs = [str(folder / name) for name in [*RESULT_FILES[:3], *report.needs]]
        self.jobs[str(folder / report.files[0])] = Draw(folder, report, key, inputs=inputs)
        if any(contents.get(name) != key.hash for name in report.files):
            self._outdate(folder, report.files)

    def _outdate(self, folder: Path, names: list[str]) -> None:
        self.outdated |= {str(folder / name) for name in names if (folder / name).exists()}

    def _add_batches(self, name: str, target: Target, rows: list[Row]) -> list[str]:
        groups: dict[tuple[str, tuple[str, ...], str | None], dict[str, Step]] = defaultdict(dict)
        doubtful: dict[str, bool] = {}
        for row in rows:
            optional = None
            if (
                row.step.votes
                and (dataset := row.step.votes.fit.dataset)["name"] in target.optional
            ):
                optional = str(dataset["name"])
                if optional not in doubtful:
                    doubtful[optional] = not loading.is_at_hand(dataset, self._keys.data)
            groups[*row.batch, optional][row.step.key] = row.step
        paths = []
        for (grid, parts, optional), steps in groups.items():
            # Its job tries to fetch such a data set, and runs again once the files are there.
            missing = optional if optional and doubtful[optional] else None
            key = digest(list(steps), missing)[:KEY_LENGTH]
            words = [slug(part) for part in [*parts, optional] if part and part[0] not in "{["]
            path = (
                self._keys.cache
                / "fits"
                / name
                / slug(grid)
                / "-".join([*words[:3], f"{key}.json"])
            )
            needy = [] if missing else steps.values()
            inputs = dict.fromkeys(file for step in needy for file in self._add_inputs(step))
            self.jobs[str(path)] = Batch(path, list(steps.values()), missing, inputs=list(inputs))
            paths.append(str(path))
            if store.is_cut_short(path):
                self.outdated.add(str(path))
        return list(dict.fromkeys(paths))

    def _add_inputs(self, step: Step) -> list[str]:
        if step.votes is None:
            return []
        if step.takes_task:
            return self._add_source(step.votes.fit.dataset)
        return self._add_votes(step.votes)

    def _add_votes(self, cached: CachedVotes) -> list[str]:
        """Add the jobs behind these votes, and return the files that a fit on them waits for."""
        path, fit = cached.file.path, cached.fit
        if path not in self._votes_inputs:
            inputs = self._add_source(fit.dataset)
            if fit.seed == 0:
                self.jobs[str(cached.task.path)] = Prepare(cached, inputs=inputs)
                inputs = [str(cached.task.path)]
            self.jobs[str(path)] = Grow(cached, inputs=inputs)
            # Importing scikit-learn takes longer than growing these, so the first fit grows them.
            quick = fit.algorithm.balanced_rows or (fit.seed and not fit.dataset["large"])
            self._votes_inputs[path] = inputs if quick and not path.exists() else [str(path)]
        return self._votes_inputs[path]

    def _add_source(self, dataset: Dataset) -> list[str]:
        path = loading.downloaded_file(dataset, self._keys.data)
        if path is None or not loading.can_keep(path):
            return [str(file) for file in loading.user_files(dataset)]
        self.jobs.setdefault(str(path), Download(dataset))
        self.downloads[str(path)].add(str(dataset["name"]))
        return [str(path)]
