"""Choosing the members by the table's size, rehearsing them, and weighing them."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any, cast

import numpy as np
from scipy import sparse
from scipy.optimize import minimize
from scipy.special import log_softmax
from sklearn.ensemble import ExtraTreesClassifier, RandomForestClassifier
from sklearn.utils import check_array
from threadpoolctl import threadpool_limits

from selfbound.core.limits import require_memory
from selfbound.errors import InputError
from selfbound.tool import splitting
from selfbound.tool.ensembles.blend import Blend, Rates
from selfbound.tool.ensembles.histogram_trees import trees_in_a_round
from selfbound.tool.ensembles.scorers import Scorer
from selfbound.tool.ensembles.strong.boosting import Boosting
from selfbound.tool.ensembles.strong.kernel import KernelMachine
from selfbound.tool.ensembles.strong.lesson import Lesson
from selfbound.tool.ensembles.strong.progress import Progress
from selfbound.tool.ensembles.strong.rates import with_rates
from selfbound.tool.ensembles.strong.simple import Trees, logistic

Teacher = Callable[[Lesson], Scorer]

BLENDS = ("boosting", "strong")

_FOLDS = 5
_ENOUGH_HELD, _MOST_HELD = 1200, 20_000
_FOREST_ROWS = 60_000
_MANY_ROWS = 200_000
_BOOSTED_COLUMNS = 300
_BOOSTED_CLASSES, _BOOSTED_WORK = 100, 2e9  # Work is cells × trees in a round.
_REFITTED_ROWS, _REFITTED_CELLS = 60_000, 5_000_000
_CELL_BYTES = 24  # our float32 copies, and scikit-learn's float64 one
_THREADED_CELLS = 200_000  # Below, threads spend their time waiting for each other.
_LEAST_WEIGHT, _MINOR_WEIGHT = 0.02, 0.15
_BEHIND_FACTOR, _BEHIND_ERRORS = 3, 10
# Penalties on uneven weights and on large ones, against the log loss summed over held-out rows.
_EVENNESS, _RIDGE = 0.3, 0.005


@dataclass(frozen=True)
class Blender:
    """What ``voters="strong"`` and ``"boosting"`` stand for."""

    name: str
    seed: int
    n_jobs: int | None = None

    def fit(self, X: Any, y: np.ndarray, hashed: list[int], units: np.ndarray | None) -> Blend:
        """The voter for the labels 0, 1, 2, … The ``hashed`` columns hold text with many values."""
        n_cells = X.nnz if sparse.issparse(X) else X.size
        doing = f"Growing the voters {self.name!r} on {len(y):,} rows"
        require_memory(_CELL_BYTES * n_cells, doing, "Use a random sample of the rows.")
        rng = np.random.default_rng(self.seed)
        order = rng.permutation(len(y))
        X, y = check_array(X, accept_sparse="csr", dtype=np.float32)[order], y[order]
        units = np.arange(len(y)) if units is None else units[order]
        rates: list[Rates] = []
        if hashed and not sparse.issparse(X) and len(folds := _folds(units, _FOLDS)) > 1:
            X, rates = with_rates(X, y, hashed, folds)
        n_jobs = self.n_jobs if n_cells > _THREADED_CELLS else 1
        lesson = Lesson(X=X, y=y, n_classes=int(y.max()) + 1, seed=self.seed, n_jobs=n_jobs)
        # With more threads, BLAS would round otherwise, and the model depend on the machine.
        threads = {"blas": 1, "openmp": n_jobs if (n_jobs or 0) > 0 else None}
        with threadpool_limits(threads):
            members, weights = (_strong if self.name == "strong" else _boosting)(lesson, units)
        return Blend(rates, list(members), list(members.values()), weights)


def _boosting(lesson: Lesson, units: np.ndarray) -> tuple[dict[str, Scorer], None]:
    n_rows, n_columns = lesson.X.shape
    if lesson.n_classes < 2:
        return {"linear": logistic(lesson)}, None
    teacher = Boosting(n_rows, 2000)
    if not _can_boost(lesson, min(n_columns, teacher.max_columns)):
        raise InputError(
            f"Boosting grows a tree for each of the {lesson.n_classes:,} classes in every round, "
            f"which on {n_rows:,} rows would take hours. Choose the voters 'strong'."
        )
    if rehearsals := _rehearsals(lesson, units, 1):
        say = Progress()
        member = teacher(rehearsals[0])
        if not _refits(lesson):
            return {"boosting": member}, None
        say(f"boosting {teacher.rounds} rounds on all rows")
    return {"boosting": teacher(lesson)}, None


def _strong(lesson: Lesson, units: np.ndarray) -> tuple[dict[str, Scorer], np.ndarray | None]:
    teachers = _teachers(lesson)
    rehearsals = _rehearsals(lesson, units, _ENOUGH_HELD)
    if not rehearsals:  # A handful of rows, one subject or one class.
        return {"extra trees": teachers["extra trees"](lesson)}, None
    truth = np.concatenate([rehearsal.y_held for rehearsal in rehearsals])
    refits, say = _refits(lesson), Progress()
    members: dict[str, Scorer] = {}
    shares: dict[str, np.ndarray] = {}

    def rehearse(name: str) -> None:
        held, teacher = [], _smaller(teachers[name]) if refits else teachers[name]
        for rehearsal in rehearsals:
            members[name] = teacher(rehearsal)
            held.append(members[name].shares(rehearsal.X_held))
        shares[name] = np.vstack(held)

    if len(lesson.y) <= _MANY_ROWS:
        teachers["kernel"] = KernelMachine.tuned(rehearsals)
    for number, name in enumerate(teachers, 1):
        say(f"trying {name}, member {number} of {len(teachers)}")
        rehearse(name)
    if len(rehearsals[0].y) > _FOREST_ROWS and (best := _forest_in_front(shares, truth)):
        say(f"growing {best} on all rows, as that member leads")
        teachers[best] = replace(cast(Trees, teachers[best]), max_rows=len(lesson.y))
        rehearse(best)
    weights = weights_of(contenders(shares, truth), truth)
    for number, name in enumerate(weights if refits else (), 1):
        say(f"fitting {name} on all rows, member {number} of {len(weights)}")
        is_minor = weights[name] < _MINOR_WEIGHT * sum(weights.values())
        members[name] = (_smaller(teachers[name]) if is_minor else teachers[name])(lesson)
    return {name: members[name] for name in weights}, np.array(list(weights.values()))


def _teachers(lesson: Lesson) -> dict[str, Teacher]:
    """The members that are quick enough at this size."""
    n_rows, n_columns = lesson.X.shape
    n_trees = 100 if _refits(lesson) else 60
    teachers: dict[str, Teacher] = {"linear": logistic}
    if n_rows <= _MANY_ROWS:
        teachers["random forest"] = Trees(RandomForestClassifier, n_trees, _FOREST_ROWS)
    else:
        n_trees = 40
    teachers["extra trees"] = Trees(ExtraTreesClassifier, n_trees, _FOREST_ROWS)
    if _can_boost(lesson, min(n_columns, _BOOSTED_COLUMNS)) and lesson.n_classes <= 30:
        teachers["boosting"] = Boosting(n_rows, _BOOSTED_COLUMNS)
    return teachers


def _smaller(teacher: Teacher) -> Teacher:
    """Good enough for a rehearsal, or for a member with little weight."""
    if isinstance(teacher, Trees):
        return replace(teacher, n_trees=40)
    return replace(teacher, max_rows=4000) if isinstance(teacher, KernelMachine) else teacher


def _can_boost(lesson: Lesson, n_columns: int) -> bool:
    work = len(lesson.y) * n_columns * trees_in_a_round(lesson.n_classes)
    return lesson.n_classes <= 2 or (lesson.n_classes <= _BOOSTED_CLASSES and work <= _BOOSTED_WORK)


def _refits(lesson: Lesson) -> bool:
    """On a large table, a second fit would double the time for a tenth more rows."""
    n_rows, n_columns = lesson.X.shape
    n_cells = lesson.X.nnz if sparse.issparse(lesson.X) else n_rows * n_columns
    return bool(n_rows < 5000 or (n_rows <= _REFITTED_ROWS and n_cells <= _REFITTED_CELLS))


def _folds(units: np.ndarray, n_folds: int) -> list[np.ndarray]:
    return [rows for rows in splitting.folds(units, n_folds) if len(rows)]


def _rehearsals(lesson: Lesson, units: np.ndarray, enough: int) -> list[Lesson]:
    """Folds, until enough rows are held out; just one if its members are to be kept."""
    refits = _refits(lesson)
    n_folds = _FOLDS if refits else max(2 * _FOLDS, len(units) // _MOST_HELD)
    found: list[Lesson] = []
    folds = _folds(units, n_folds)
    # Subjects may differ much in size.
    for fold in sorted(folds, key=lambda rows: abs(len(rows) - len(units) / n_folds)):
        if len(np.unique(np.delete(lesson.y, fold))) > 1:
            found.append(lesson.holding_out(fold))
            if not refits or sum(len(rehearsal.y_held) for rehearsal in found) >= enough:
                break
    return found


def _forest_in_front(shares: dict[str, np.ndarray], truth: np.ndarray) -> str | None:
    """The forest that, on a sample of the rows, clearly beats boosting on all of them."""
    errors = _errors(shares, truth)
    best = min(sorted(errors.keys() & {"random forest", "extra trees"}), key=errors.__getitem__)
    return best if errors[best] < 0.9 * errors.get("boosting", np.inf) else None


def _errors(shares: dict[str, np.ndarray], truth: np.ndarray) -> dict[str, int]:
    return {name: int(np.sum(held.argmax(axis=1) != truth)) for name, held in shares.items()}


def contenders(shares: dict[str, np.ndarray], truth: np.ndarray) -> dict[str, np.ndarray]:
    """Without the members that are far behind.

    Where the best hardly errs, the log loss is flat, and the pull towards even weights would let
    them outvote it on rare classes.
    """
    errors = _errors(shares, truth)
    most = _BEHIND_FACTOR * min(errors.values()) + _BEHIND_ERRORS
    return {name: held for name, held in shares.items() if errors[name] <= most}


def weights_of(shares: dict[str, np.ndarray], truth: np.ndarray) -> dict[str, float]:
    """Non-negative weights with the least log loss. Members with next to none are left out."""
    stacked = np.stack(list(shares.values()), axis=2)
    of_truth = stacked[np.arange(len(truth)), truth].sum(axis=0)

    def loss(weights: np.ndarray) -> tuple[float, np.ndarray]:
        logs, uneven = log_softmax(stacked @ weights, axis=1), weights - weights.mean()
        penalty = _EVENNESS * uneven @ uneven + _RIDGE * weights @ weights
        slope = np.tensordot(np.exp(logs), stacked, 2) - of_truth
        value = penalty - logs[np.arange(len(truth)), truth].sum()
        return value, slope + 2 * _EVENNESS * uneven + 2 * _RIDGE * weights

    # Where nothing can be learned, a small weight still lets the commonest class win.
    limits = [(1e-3, None)] * len(shares)
    weights = minimize(loss, np.ones(len(shares)), jac=True, bounds=limits, method="L-BFGS-B").x
    least = _LEAST_WEIGHT * weights.sum()
    return {name: weight for name, weight in zip(shares, weights, strict=True) if weight > least}
