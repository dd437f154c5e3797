"""One case of conf/experiment/audit.yaml, on each of its populations."""

import time
import warnings
from functools import partial
from typing import Any

import numpy as np

from selfbound.core.methods.arguments import checked_choice, checked_count, checked_delta
from selfbound.errors import InputError
from selfbound.experiments.cache.cache import stable_seed
from selfbound.experiments.studies.audit import cohort_trials, faults, trials
from selfbound.experiments.studies.audit.cohorts import COHORTS, Cohort
from selfbound.experiments.studies.audit.populations import SYNTHETIC, Population, of_task
from selfbound.experiments.studies.audit.trials import Trial

REAL_TASK = "real_task"


def count_violations(
    *,
    case: str,
    trial: str,
    populations: list[str],
    delta: float,
    redraws: int,
    seed: int,
    votes: Any,
    options: dict[str, Any] | None = None,
) -> list[dict[str, Any]]:
    """How often the true risk exceeds the certificate. ``trial`` names a trial or a fault.

    No redraw is skipped: an error in any of them fails the job.
    """
    run: Any = getattr(trials, trial, None) or getattr(faults, trial, None)
    if run is None and trial not in cohort_trials.TRIALS:
        raise InputError(f"The audit has no trial or fault called {trial!r}.")
    delta, redraws, rows = checked_delta(delta), checked_count(redraws, "redraws"), []
    for name in populations:
        population, start = _population(name, votes), time.perf_counter()
        rng = np.random.default_rng(stable_seed(case, name, delta, seed))
        if isinstance(population, Cohort) != (run is None):
            raise InputError(f"The trial {trial!r} does not suit the population {name!r}.")
        if isinstance(population, Cohort):
            once = partial(cohort_trials.run, trial, population, delta, rng)
        else:
            once = partial(run, Trial(population, delta, rng))
        # Rows are drawn with replacement, and their copies would draw a warning every time.
        with warnings.catch_warnings(action="ignore", category=UserWarning):
            outcomes = [once(**options or {}) for _ in range(redraws)]
        risks, bounds = np.array(outcomes).T
        rows.append(
            {
                "population": name,
                "m": population.n_drawn,
                # A NaN counts as a violation.
                "violations": int(np.sum(~(risks <= bounds))),
                "vacuous": int(np.sum(bounds >= 1)),
                "true_risk": float(risks.mean()),
                "bound": float(bounds.clip(max=1).mean()),
                "seconds": time.perf_counter() - start,
            }
        )
    return rows


def _population(name: str, votes: Any) -> Population | Cohort:
    if checked_choice(name, "population", [REAL_TASK, *SYNTHETIC, *COHORTS]) == REAL_TASK:
        return of_task(votes)
    return (SYNTHETIC | COHORTS)[name](np.random.default_rng(0))
