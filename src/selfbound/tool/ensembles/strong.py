"""``voters="strong"`` and ``"boosting"``: choosing, validating and weighing the members."""

import warnings
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cache
from typing import Any, cast

import numpy as np
from scipy import sparse
from scipy.optimize import minimize
from scipy.special import log_softmax
from sklearn.tree import DecisionTreeClassifier, ExtraTreeClassifier
from sklearn.utils import check_array
from threadpoolctl import ThreadpoolController

from selfbound import progress
from selfbound.core.limits import require_memory
from selfbound.errors import InputError
from selfbound.tool import splitting
from selfbound.tool.ensembles.blend import Blend, Member, TargetEncoding
from selfbound.tool.ensembles.strong_members import (
    Boosting,
    Fold,
    KernelRidge,
    Trees,
    logistic,
    trees_in_a_round,
)

Trainer = Callable[[Fold], Member]

BLENDS = ("boosting", "strong")

_FOLDS = 5
_FEW_VALIDATED, _ENOUGH_VALIDATED, _MOST_VALIDATED = 400, 1200, 20_000
_UNVALIDATED_ROWS = 40  # Below, validation can hardly tell the members apart.
_UNBOOSTED_ROWS = 100  # Below, boosting would take half of the time, and add nothing.
_SMALL_ROWS = 1000
_FOREST_ROWS = 60_000
_MANY_ROWS = 200_000
# Rows × classes. To find the best split, a tree goes over all classes at every row.
_FOREST_WORK = 5_000_000
_BOOSTED_COLUMNS = 300
_BOOSTED_CLASSES, _BOOSTED_WORK = 100, 2e9  # Work is cells × trees in a round.
_REFITTED_ROWS, _REFITTED_CELLS = 60_000, 5_000_000
_CELL_BYTES = 24  # our float32 copies, and scikit-learn's float64 one
_THREADED_CELLS = 200_000  # Below, threads spend their time waiting for each other.
_LEAST_WEIGHT, _MINOR_WEIGHT = 0.02, 0.15
_BEHIND_FACTOR, _BEHIND_ERRORS = 3, 10
# Penalties on uneven weights and on large ones, against the log loss summed over validation rows.
_EVENNESS, _RIDGE = 0.3, 0.005
_RATED_CLASSES, _PRIOR_ROWS = 10, 10

_thread_pools = cache(ThreadpoolController)  # Finding the libraries takes as long as a small fit.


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
        rates: list[TargetEncoding] = []
        if hashed and not sparse.issparse(X) and len(parts := _parts(units, _FOLDS)) > 1:
            X, rates = _target_encoded(X, y, hashed, parts)
        n_jobs = self.n_jobs if n_cells > _THREADED_CELLS else 1
        whole = Fold(X=X, y=y, n_classes=int(y.max()) + 1, seed=self.seed, n_jobs=n_jobs)
        # With more threads, BLAS would round otherwise, and the model depend on the machine.
        threads = {"blas": 1, "openmp": n_jobs if (n_jobs or 0) > 0 else None}
        with _thread_pools().limit(limits=threads), warnings.catch_warnings():
            # Each tree would say so of a table with many classes.
            warnings.filterwarnings("ignore", "The number of unique classes")
            members, weights = (_strong if self.name == "strong" else _boosting)(whole, units)
        return Blend(rates, list(members), list(members.values()), weights)


def _boosting(whole: Fold, units: np.ndarray) -> tuple[dict[str, Member], None]:
    n_rows, n_columns = whole.X.shape
    if whole.n_classes < 2:
        return {"linear": logistic(whole)}, None
    trainer = Boosting(n_rows, 2000)
    if not _can_boost(whole, min(n_columns, trainer.max_columns)):
        raise InputError(
            f"Boosting grows a tree for each of the {whole.n_classes:,} classes in every round, "
            f"which on {n_rows:,} rows would take hours. Choose the voters 'strong'."
        )
    if folds := _folds(whole, units, 1):
        with progress.stage("choosing the number of rounds"):
            member = trainer(folds[0])
        if not _refits(whole):
            return {"boosting": member}, None
    with progress.stage("boosting on all rows"):
        return {"boosting": trainer(whole)}, None


def _strong(whole: Fold, units: np.ndarray) -> tuple[dict[str, Member], np.ndarray | None]:
    trainers = _trainers(whole)
    if whole.n_classes < 2:
        return {"extra trees": _smaller(trainers["extra trees"], whole)(whole)}, None
    enough = _FEW_VALIDATED if len(whole.y) < _SMALL_ROWS else _ENOUGH_VALIDATED
    if len(whole.y) < _UNVALIDATED_ROWS or not (folds := _folds(whole, units, enough)):
        return {name: train(whole) for name, train in trainers.items()}, np.ones(len(trainers))
    truth, refits = np.concatenate([fold.y_valid for fold in folds]), _refits(whole)
    members: dict[str, Member] = {}
    shares: dict[str, np.ndarray] = {}

    def validate(name: str) -> None:
        found, train = [], _smaller(trainers[name], whole) if refits else trainers[name]
        for fold in folds:
            members[name] = train(fold)
            found.append(members[name].shares(fold.X_valid))
        shares[name] = np.vstack(found)

    for number, name in enumerate(list(trainers), 1):
        with progress.stage(f"trying {name}, member {number} of {len(trainers)}"):
            if name == "kernel":
                trainers[name] = KernelRidge.tuned(folds)
            validate(name)
    if len(folds[0].y) > _FOREST_ROWS and (best := _forest_in_front(shares, truth)):
        trainers[best] = replace(cast(Trees, trainers[best]), max_rows=len(whole.y))
        with progress.stage(f"growing {best} on all rows, as that member leads"):
            validate(best)
    weights = weights_of(contenders(shares, truth), truth)
    for number, name in enumerate(weights if refits else (), 1):
        is_minor = weights[name] < _MINOR_WEIGHT * sum(weights.values())
        with progress.stage(f"fitting {name} on all rows, member {number} of {len(weights)}"):
            members[name] = (_smaller(trainers[name], whole) if is_minor else trainers[name])(whole)
    return {name: members[name] for name in weights}, np.array(list(weights.values()))


def _trainers(whole: Fold) -> dict[str, Trainer]:
    """The members that are quick enough at this size."""
    n_rows, n_columns = whole.X.shape
    n_trees = 100 if _refits(whole) and n_rows >= _SMALL_ROWS else 60
    trainers: dict[str, Trainer] = {"linear": logistic}
    if n_rows > _MANY_ROWS:
        n_trees = 40
    elif min(n_rows, _FOREST_ROWS) * whole.n_classes <= _FOREST_WORK:
        trainers["random forest"] = Trees(DecisionTreeClassifier, n_trees, _FOREST_ROWS)
    trainers["extra trees"] = Trees(ExtraTreeClassifier, n_trees, _FOREST_ROWS)
    is_worth_it = n_rows >= _UNBOOSTED_ROWS and whole.n_classes <= 30
    if is_worth_it and _can_boost(whole, min(n_columns, _BOOSTED_COLUMNS)):
        trainers["boosting"] = Boosting(n_rows, _BOOSTED_COLUMNS)
    if n_rows <= _MANY_ROWS:
        trainers["kernel"] = KernelRidge()
    return trainers


def _smaller(trainer: Trainer, whole: Fold) -> Trainer:
    """Good enough for validation, or for a member with little weight."""
    if isinstance(trainer, Trees):
        return replace(trainer, n_trees=20 if len(whole.y) < _SMALL_ROWS else 40)
    return trainer


def _can_boost(whole: Fold, n_columns: int) -> bool:
    work = len(whole.y) * n_columns * trees_in_a_round(whole.n_classes)
    return whole.n_classes <= 2 or (whole.n_classes <= _BOOSTED_CLASSES and work <= _BOOSTED_WORK)


def _refits(whole: Fold) -> bool:
    """On a large table, a second fit would double the time for a tenth more rows."""
    n_rows, n_columns = whole.X.shape
    n_cells = whole.X.nnz if sparse.issparse(whole.X) else n_rows * n_columns
    return bool(n_rows < 5000 or (n_rows <= _REFITTED_ROWS and n_cells <= _REFITTED_CELLS))


def _parts(units: np.ndarray, n_parts: int) -> list[np.ndarray]:
    return [rows for rows in splitting.folds(units, n_parts) if len(rows)]


def _folds(whole: Fold, units: np.ndarray, enough: int) -> list[Fold]:
    """As many as validate on enough rows; just one if its members are to be kept."""
    refits = _refits(whole)
    n_folds = _FOLDS if refits else max(2 * _FOLDS, len(units) // _MOST_VALIDATED)
    found: list[Fold] = []
    # Subjects may differ much in size.
    for rows in sorted(_parts(units, n_folds), key=lambda p: abs(len(p) - len(units) / n_folds)):
        if len(np.unique(np.delete(whole.y, rows))) > 1:
            found.append(whole.holding_out(rows))
            if not refits or sum(len(fold.y_valid) for fold in found) >= enough:
                break
    return found


def _forest_in_front(shares: dict[str, np.ndarray], truth: np.ndarray) -> str | None:
    """The forest that, on a sample of the rows, clearly beats boosting on all of them."""
    errors = _errors(shares, truth)
    best = min(sorted(errors.keys() & {"random forest", "extra trees"}), key=errors.__getitem__)
    return best if errors[best] < 0.9 * errors.get("boosting", np.inf) else None


def _errors(shares: dict[str, np.ndarray], truth: np.ndarray) -> dict[str, int]:
    return {name: int(np.sum(own.argmax(axis=1) != truth)) for name, own in shares.items()}


def contenders(shares: dict[str, np.ndarray], truth: np.ndarray) -> dict[str, np.ndarray]:
    """Without the members that are far behind.

    Where the best hardly errs, the log loss is flat, and the pull towards even weights would let
    them outvote it on rare classes.
    """
    errors = _errors(shares, truth)
    most = _BEHIND_FACTOR * min(errors.values()) + _BEHIND_ERRORS
    return {name: own for name, own in shares.items() if errors[name] <= most}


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


def _target_encoded(
    X: np.ndarray, y: np.ndarray, columns: list[int], parts: list[np.ndarray]
) -> tuple[np.ndarray, list[TargetEncoding]]:
    """``X`` with further columns, which give an order to text that came as a hash.

    A row's own part of the table is left out of them, as a new row's is.
    """
    commonest = np.argsort(-np.bincount(y), kind="stable")
    targets = y[:, None] == commonest[: 1 if len(commonest) == 2 else _RATED_CLASSES]
    found, blocks = [], [X]
    for column in columns:
        found.append(_target_encoding(column, X[:, column], targets))
        blocks.append(np.empty((len(y), found[-1].table.shape[1]), np.float32))
        for part in parts:
            rest = np.delete(np.arange(len(y)), part)
            blocks[-1][part] = _target_encoding(column, X[rest, column], targets[rest]).of(X[part])
    return np.hstack(blocks), found


def _target_encoding(column: int, values: np.ndarray, targets: np.ndarray) -> TargetEncoding:
    keys, which, counts = np.unique(values, return_inverse=True, return_counts=True)
    counts = np.append(counts, 0)
    hits = np.column_stack([np.bincount(which, target, len(counts)) for target in targets.T])
    shares = (hits + _PRIOR_ROWS * targets.mean(axis=0)) / (counts[:, None] + _PRIOR_ROWS)
    table = np.column_stack([counts / len(values), shares]).astype(np.float32)
    return TargetEncoding(column, keys, table)
