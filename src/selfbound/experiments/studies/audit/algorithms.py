"""The audit of one algorithm of the pipeline, which may be a user's learner or bound.

Each cell is a population and a δ. It is tested only after 5, 20, 80 and 320 redraws, and the chance
of a false alarm is shared among all those tests of all cells. So it does not matter when, or why,
a cell stops.
"""

import json
import time
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from selfbound import progress
from selfbound.errors import InputError
from selfbound.experiments.cache.cache import stable_seed
from selfbound.experiments.config.settings import Fit
from selfbound.experiments.datasets.arrays import read_arrays, write_arrays
from selfbound.experiments.fits import fitting, selection
from selfbound.experiments.studies.audit.populations import POPULATIONS, Population
from selfbound.experiments.studies.audit.trials import (
    Outcome,
    Trial,
    overfitted_weights,
    redraw,
    summary,
)
from selfbound.experiments.studies.audit.verdict import HOLDS, INCONCLUSIVE, REFUTED, Verdict
from selfbound.experiments.voters.votes import Votes

FALSE_ALARM = 0.01
LOOKS = (5, 20, 80, 320)

# A cell that ends under this p-value is not flagged, but neither is it cleared.
_SUSPICIOUS = 0.002
_FORMAT_VERSION = 1


class NoBoundError(Exception):
    """The algorithm gave weights, but no number to audit."""


def learned(trial: Trial, fit: Fit) -> Outcome:
    """The row that the pipeline would report, with the whole population as its test rows."""
    own = trial.population
    votes, y, everyone, truth = (2 * each - 1 for each in (*trial.draw(), own.votes, own.y))
    given = Votes(votes, y, everyone, truth, np.array([-1, 1], y.dtype), None, None, "", {})
    seed = int(trial.rng.integers(2**31))
    records = [fitting.fit(replace(each, seed=seed), given) for each in fit.candidates or [fit]]
    row = (selection.lowest(fit, records) if fit.candidates else records[0])[0]["row"]
    if row["bound"] is None:
        raise NoBoundError(row["protocol"])
    return Outcome(row["test_risk"], row["bound"])


def other_weights(trial: Trial, fit: Fit) -> Outcome:
    """A bound to minimise must hold for all weights at once, so these may refute it too.

    Its own minimum often cannot: that of a first-order bound is close to a single voter, for whom
    the factor 2 is slack.
    """
    from selfbound.experiments.fits.own_bound import Objective

    votes, y = trial.draw()
    wrong, outcomes = votes != y[:, None], []
    best_voter = np.where(np.arange(votes.shape[1]) == wrong.sum(axis=0).argmin(), 1.0, 1e-12)
    fitted = overfitted_weights(votes[:200], y[:200]), best_voter / best_voter.sum()
    for each in fit.candidates or [fit]:
        algorithm = each.algorithm
        objective = Objective.of(algorithm.function, algorithm.options, wrong, each.delta, None)
        for weights in (objective.prior, *fitted):
            outcomes.append(
                Outcome(trial.population.two_class_risk(weights), objective.value(weights))
            )
    return outcomes[int(_ratios(outcomes).argmax())]


def memorising(trial: Trial, fit: Fit) -> Outcome:
    """Even weights on those of `all_labellings` that are right on the whole sample.

    With k distinct rows in it, they are one in 2ᵏ, so KL is k·ln 2. On every other row they tie,
    and lose. Only its KL term keeps a bound above that risk.
    """
    from selfbound.experiments.fits.own_bound import Objective

    n_rows, m = len(trial.population.y), trial.population.n_drawn
    seen, bounds = len(np.unique(trial.rng.integers(n_rows, size=m))), []
    for each in fit.candidates or [fit]:
        algorithm, right = each.algorithm, np.zeros((m, 1))
        objective = Objective.of(algorithm.function, algorithm.options, right, each.delta, None)
        bounds.append(objective.value_at(0, 0, seen * np.log(2)))
    return Outcome(1 - seen / n_rows, min(bounds))


# For each choice of weights: its trial, its populations, and the redraws that each gets at least.
_WEIGHTS: dict[str, tuple[Callable[..., Outcome], tuple[str, ...], int]] = {
    "other": (other_weights, ("exact_ties", "lottery", "coin_flips", "one_dominant"), 80),
    "memorising": (memorising, ("all_labellings",), 80),
    "learned": (learned, ("exact_ties", "coin_flips", "one_dominant"), 20),
}


@dataclass
class Cell:
    weights: str  # a key of _WEIGHTS
    name: str
    population: Population
    delta: float
    seed: int
    outcomes: list[Outcome] = field(default_factory=list)  # up to its latest test
    error: Exception | None = None

    def __post_init__(self) -> None:
        self._trial = Trial(self.population, self.delta, np.random.default_rng(self.seed))

    def __str__(self) -> str:
        return f"on {self.name} at δ = {self.delta:g}, with {self.weights} weights"

    def advance(self, fit: Fit, deadline: float) -> None:
        """Redraw up to the next test. Redraws that the deadline cuts short of it do not count."""
        more: list[Outcome] = []
        wanted = next(look for look in LOOKS if look > len(self.outcomes)) - len(self.outcomes)
        try:
            while len(more) < wanted and time.monotonic() < deadline:
                more += redraw(_WEIGHTS[self.weights][0], self._trial, 1, fit=fit)
        except Exception as error:
            self.error = error
        self.outcomes += more if len(more) == wanted else []

    def save(self, path: Path, false_alarm: float) -> None:
        """``false_alarm`` is this cell's share."""
        facts = {name: getattr(self, name) for name in ("weights", "name", "delta", "seed")}
        facts |= {"m": self.population.n_drawn, "false_alarm": false_alarm}
        facts = {"format_version": _FORMAT_VERSION, **facts}
        arrays = {"votes": self.population.votes, "y": self.population.y}
        write_arrays(path, {**arrays, "facts": json.dumps(facts)}, compress=True)

    @classmethod
    def load(cls, path: Path) -> tuple["Cell", float]:
        try:
            arrays = read_arrays(path, ["votes", "y", "facts"])
            facts = json.loads(str(arrays["facts"]))
            if facts.pop("format_version") != _FORMAT_VERSION or facts["weights"] not in _WEIGHTS:
                raise ValueError
            population = Population(arrays["votes"], arrays["y"], facts.pop("m"))
            false_alarm = float(facts.pop("false_alarm"))
            return cls(population=population, **facts), false_alarm
        except (ValueError, KeyError, TypeError):
            raise InputError(
                f"{path} is no refutation that this version of `selfbound audit` saved."
            ) from None


def weights_for(fit: Fit) -> list[str]:
    """The weights at which an algorithm's bound can be audited."""
    bounds = [each.algorithm.bound or "" for each in fit.candidates or [fit]]
    if not all(bounds):
        return ["learned"]
    from selfbound.experiments.fits.own_bound import takes_only_moments

    return ["learned", "other", *["memorising"] * all(map(takes_only_moments, bounds))]


def cells_for(fits: Mapping[float, Fit], seed: int) -> list[Cell]:
    """``fits`` holds the algorithm's settings at each δ."""
    return [
        Cell(weights, name, population, delta, stable_seed(weights, name, delta, seed))
        for weights, (_, names, _) in _WEIGHTS.items()
        if weights in weights_for(next(iter(fits.values())))
        for name in names
        for population in [POPULATIONS[name](np.random.default_rng(0))]
        for delta in fits
    ]


@dataclass(frozen=True)
class Audit:
    cells: list[Cell]
    false_alarm: float = FALSE_ALARM

    def run(self, fits: Mapping[float, Fit], seconds: float, at_least: int = 0) -> None:
        """Redraw until a cell is flagged, all have had their redraws, or the time is up."""
        deadline = time.monotonic() + seconds
        with progress.stage("redrawing samples", unit="redraws") as bar:
            while time.monotonic() < deadline and (cell := self._next(at_least)):
                before = len(cell.outcomes)
                cell.advance(fits[cell.delta], deadline)
                bar.update(len(cell.outcomes) - before)

    @property
    def table(self) -> pd.DataFrame:
        """A row for each cell, with the columns of a `Verdict`.

        ``caught_at`` is the largest factor on the bound at which that cell would be flagged.
        """
        rows = [
            {"grid": "methods", "case": "", "weights": cell.weights, "population": cell.name}
            | {"m": cell.population.n_drawn, "delta": cell.delta, "redraws": len(cell.outcomes)}
            | summary(cell.outcomes)
            for cell in self.cells
        ]
        table = Verdict.of(pd.DataFrame(rows), self.false_alarm / len(LOOKS)).cells
        caught_at = [
            np.sort(_ratios(cell.outcomes))[-int(row.fewest_flagged)] if row.has_power else np.nan
            for cell, row in zip(self.cells, table.itertuples(), strict=True)
        ]
        return table.assign(caught_at=caught_at)

    @property
    def refuting(self) -> Cell | None:
        flagged = zip(self.cells, self.table["flagged"], strict=True)
        return next((cell for cell, is_flagged in flagged if is_flagged), None)

    def verdict(self) -> tuple[str, str]:
        """The word, and the evidence for it."""
        table = self.table
        if cell := self.refuting:
            row = table.iloc[self.cells.index(cell)]
            return REFUTED, (
                f"The true risk was above the bound in {_count(row)}, {cell}. Its mean was "
                f"{row.true_risk:.3f}, and the bound's {row.bound:.3f}."
            )
        if doubt := self._doubt(table):
            return INCONCLUSIVE, doubt
        best = table["caught_at"].idxmax()
        return HOLDS, (
            f"In {table['redraws'].sum():,} redraws it was not violated significantly more often "
            f"than δ. Scaled down to {np.floor(1000 * table['caught_at'][best]) / 1000:g} times "
            f"its value, it would have been refuted {self.cells[best]}. This is no proof."
        )

    def _next(self, at_least: int) -> Cell | None:
        """First come cells that cannot refute yet, and then those that look as if they might."""
        table, waiting = self.table, []
        for cell, row in zip(self.cells, table.itertuples(), strict=True):
            suspicious, usual = row.rate > cell.delta, max(_WEIGHTS[cell.weights][2], at_least)
            wanted = suspicious or row.redraws < usual or not row.has_power
            if wanted and cell.error is None and row.redraws < LOOKS[-1]:
                # Weights that need no learning cost next to nothing.
                order = cell.weights == "learned", row.has_power, not suspicious, row.redraws
                waiting.append((order, cell))
        if table["flagged"].any() or not waiting:
            return None
        return min(waiting, key=lambda each: each[0])[1]

    def _doubt(self, table: pd.DataFrame) -> str | None:
        failed = [cell for cell in self.cells if cell.error]
        learning = [cell for cell in self.cells if cell.weights == "learned"]
        for cell in failed:
            if isinstance(cell.error, NoBoundError):
                return f"It gave no bound {cell}: {cell.error}."
        if learning and all(cell.error and not cell.outcomes for cell in learning):
            raise learning[0].error  # type: ignore[misc]
        if failed:
            error: Any = failed[0].error
            cause = error if isinstance(error, InputError) else repr(error)
            return f"It failed {failed[0]}: {cause}"
        if not table["has_power"].all():
            return (
                "The time ran out before there were redraws enough to refute even a bound that "
                "always fails. Raise --seconds."
            )
        if table["p_value"].min() < _SUSPICIOUS:
            worst = table["p_value"].idxmin()
            return (
                f"The true risk was above the bound in {_count(table.iloc[worst])}, "
                f"{self.cells[worst]}. That is too often to clear it, and too seldom to refute "
                "it. Try another --seed, or more --seconds."
            )
        if (table["vacuous"] == table["redraws"]).all():
            return "The bound was 1 or more on every redraw, so it could not be violated."
        return None


def _ratios(outcomes: list[Outcome]) -> Any:
    """The true risk over the bound, which is above 1 for a violation."""
    risks, bounds = np.array(outcomes).T
    with np.errstate(divide="ignore", invalid="ignore"):
        return np.where(bounds > 0, risks / bounds, np.where(risks > bounds, np.inf, 0))


def _count(row: Any) -> str:
    return f"{row.violations} of {row.redraws} redraws (p = {row.p_value:.1g})"
