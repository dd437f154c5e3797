"""Naming each task, vote matrix and fit after all that it depends on."""

import re
from dataclasses import asdict, dataclass, replace
from itertools import zip_longest
from pathlib import Path

from selfbound.experiments.cache.cache import digest
from selfbound.experiments.cache.hashing import Inputs, combine, hash_code, hash_files
from selfbound.experiments.cache.importing import module_of
from selfbound.experiments.cache.steps import CachedFile, CachedVotes, Step
from selfbound.experiments.config.settings import Algorithm, Call, Fit, VoterSettings
from selfbound.experiments.datasets import loading
from selfbound.experiments.datasets.settings import Data, Dataset
from selfbound.experiments.fits.published.slips import Slips
from selfbound.experiments.results.records import versions
from selfbound.experiments.voters.families import module_of_family

KEY_LENGTH = 12
_HERE = "selfbound.experiments"
_DATASETS = f"{_HERE}.datasets"  # the task's key covers this package for all later stages
_FAMILIES = f"{_HERE}.voters.families"
# These only check settings, whose values are in the keys.
_TYPES = (f"{_HERE}.config", f"{_DATASETS}.settings")
_FOR_ARRAYS = ("numpy", "pandas", "scikit-learn")


@dataclass(frozen=True)
class _Task:
    files: Inputs
    key: Inputs
    path: Path


class Keys:
    """Gives each fit its files in the cache. ``libraries`` stands for the installed versions."""

    def __init__(self, data: Data, libraries: dict[str, str] | None = None) -> None:
        self.data, self.cache = data, Path(data["cache"]).expanduser()
        self._libraries = libraries or versions()
        self._tasks: dict[str, _Task] = {}
        self._known_votes: dict[str, dict[int, CachedVotes]] = {}

    def steps(self, fit: Fit, seeds: list[int]) -> list[Step]:
        """The same fit for each of ``seeds``."""
        if fit.candidates:
            return self._selections(fit, seeds)
        task, each_seed = self._task(fit.dataset), self._votes_for_seeds(fit, seeds)
        code = combine(
            _fit_code(fit.algorithm), self._votes_code(fit.voters), hash_files(fit.algorithm.reads)
        )
        key = combine({**fit.resolved, "seed": None}, task.key, code, self._libraries)
        inputs = self._inputs(task.files, combine(code, self._task_code(fit.dataset)))
        folder = self.cache / "store" / slug(fit.dataset["name"])
        valid = self.steps(_without_slips(fit), seeds) if fit.algorithm.slips.restates else []
        steps = []
        label = slug(fit.algorithm.name)
        for seed, cached, base in zip_longest(seeds, each_seed, valid):
            stored = CachedFile(folder / f"{label}-{key.hash}-seed{seed}.json", key.files)
            steps.append(
                Step(replace(fit, seed=seed), cached, stored, f"{key.hash}-{seed}", inputs, base)
            )
        return steps

    def call(self, call: Call) -> Step:
        cached = self.votes(call.votes) if call.votes else None
        code = combine(hash_code(module_of(call.function)), hash_files(call.reads))
        votes = Inputs(cached.file.path.parent.name, cached.file.made_from) if cached else None
        if call.votes and call.takes_task:
            votes = self._task(call.votes.dataset).key
        key = combine(call.function, call.as_stored(), votes, code, self._libraries)
        path = self.cache / "store" / slug(call.function.rpartition(".")[2]) / f"{key.hash}.json"
        files = self._task(call.votes.dataset).files if call.votes else hash_files([])
        return Step(call, cached, CachedFile(path, key.files), key.hash, self._inputs(files, code))

    def votes(self, fit: Fit) -> CachedVotes:
        return self._votes_for_seeds(fit, [fit.seed])[0]

    def _selections(self, fit: Fit, seeds: list[int]) -> list[Step]:
        """Each candidate is stored as a fit of its own."""
        code = hash_code(f"{_HERE}.fits.selection", skip=(_DATASETS, *_TYPES))
        steps = []
        each_seed = zip(*(self.steps(each, seeds) for each in fit.candidates), strict=True)
        for seed, candidates in zip(seeds, each_seed, strict=True):
            key = digest({**fit.resolved, "seed": seed}, [c.key for c in candidates], code.hash)
            first = candidates[0]
            path = first.stored.path.with_name(f"{slug(fit.algorithm.name)}-{key}-seed{seed}.json")
            inputs = first.inputs | {"code": digest([c.inputs["code"] for c in candidates])}
            stored, work = CachedFile(path, code.files), replace(fit, seed=seed)
            steps.append(Step(work, None, stored, key, inputs, candidates=candidates))
        return steps

    def _votes_for_seeds(self, fit: Fit, seeds: list[int]) -> list[CachedVotes]:
        task = self._task(fit.dataset)
        code, plain = self._votes_code(fit.voters), module_of_family(fit.voters.family) == _FAMILIES
        libraries = None if plain else self._libraries  # those of trees are in the task's key
        key = combine(task.key, asdict(fit.voters), fit.algorithm.balanced_rows, code, libraries)
        name = f"{slug(fit.voters.name)}-{key.hash[:KEY_LENGTH]}"
        folder = self.cache / "votes" / slug(fit.dataset["name"]) / name
        prepared = CachedFile(task.path, task.key.files)
        known = self._known_votes.setdefault(key.hash, {})
        for seed in set(seeds) - known.keys():
            votes = CachedFile(folder / f"seed{seed}.npz", key.files)
            known[seed] = CachedVotes(replace(fit, seed=seed), prepared, votes)
        return [known[seed] for seed in seeds]

    def _task(self, dataset: Dataset) -> _Task:
        settings = digest({**dataset, "title": None, "large": None})
        if settings not in self._tasks:
            files = hash_files(loading.deciding_files(dataset, self.data))
            libraries = {k: v for k, v in self._libraries.items() if k in (*_FOR_ARRAYS, "conda")}
            key = combine(settings, files, self._task_code(dataset), libraries)
            name = f"{slug(dataset['name'])}-{key.hash[:KEY_LENGTH]}.npz"
            self._tasks[settings] = _Task(files, key, self.cache / "tasks" / name)
        return self._tasks[settings]

    def _inputs(self, files: Inputs, code: Inputs) -> dict[str, str]:
        return {"data": files.hash, "code": code.hash, "versions": digest(self._libraries)}

    @staticmethod
    def _task_code(dataset: Dataset) -> Inputs:
        # A route changes no number, and only a user's own file is read as a table.
        unused = () if "path" in dataset["source"] else ("selfbound.tool",)
        skip = (f"{_DATASETS}.routes", *_TYPES, *unused)
        return hash_code(f"{_DATASETS}.loading", skip=skip)

    @staticmethod
    def _votes_code(voters: VoterSettings) -> Inputs:
        """Of all the families, only the one in use."""
        code = hash_code(*voters.modules, skip=(_DATASETS, *_TYPES))
        return combine(code, hash_files(voters.reads))


def slug(name: object) -> str:
    """A name as it may stand in a path. The key beside it tells similar names apart."""
    return re.sub(r"[^\w.-]|^\.", "_", str(name), flags=re.ASCII)[:40] or "_"


def _without_slips(fit: Fit) -> Fit:
    resolved = fit.resolved | {"algorithm": fit.resolved["algorithm"] | {"slips": asdict(Slips())}}
    return replace(fit, algorithm=replace(fit.algorithm, slips=Slips()), resolved=resolved)


def _fit_code(algorithm: Algorithm) -> Inputs:
    """The registry imports every method; a fit depends only on those that it calls."""
    for_own_functions = (f"{_HERE}.fits.own_learner", f"{_HERE}.fits.own_bound")
    unused = () if algorithm.own else ("selfbound.core.methods.registry", *for_own_functions)
    return hash_code(*algorithm.modules, skip=(_DATASETS, *_TYPES, *unused))
