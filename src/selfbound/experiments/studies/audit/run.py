"""One case of conf/experiment/audit.yaml, on each of its populations."""

import time
from collections.abc import Callable
from typing import Any

import numpy as np

from selfbound.core.methods.arguments import checked_choice, checked_count, checked_delta
from selfbound.experiments.cache.cache import stable_seed
from selfbound.experiments.studies.audit import claims, faults, tables, trials
from selfbound.experiments.studies.audit.populations import POPULATIONS, of_task
from selfbound.experiments.studies.audit.trials import Outcome, Trial, redraw, summary

REAL_TASK = "real_task"
# A case names a function of one of these modules as its trial.
TRIALS: dict[str, Callable[..., Outcome]] = {
    name: function
    for module in (trials, faults, claims, tables)
    for name, function in vars(module).items()
    if getattr(function, "__annotations__", {}).get("return") is Outcome and name[0] != "_"
}


def count_violations(
    *,
    case: str,
    trial: str,
    populations: list[str],
    delta: float,
    redraws: int,
    seed: int,
    votes: Any = None,
    options: dict[str, Any] | None = None,
) -> list[dict[str, Any]]:
    """How often the true risk exceeds the certificate. ``trial`` names a trial or a fault.

    No redraw is skipped: an error in any of them fails the job.
    """
    run = TRIALS[checked_choice(trial, "trial", TRIALS)]
    delta, redraws, rows = checked_delta(delta), checked_count(redraws, "redraws"), []
    for name in populations:
        population, start = _population(name, votes), time.perf_counter()
        rng = np.random.default_rng(stable_seed(case, name, delta, seed))
        outcomes = redraw(run, Trial(population, delta, rng), redraws, **options or {})
        row = {"population": name, "m": population.n_drawn, **summary(outcomes)}
        rows.append(row | {"seconds": time.perf_counter() - start})
    return rows


def _population(name: str, votes: Any) -> Any:
    if checked_choice(name, "population", [REAL_TASK, *POPULATIONS]) == REAL_TASK:
        return of_task(votes)
    return POPULATIONS[name](np.random.default_rng(0))
