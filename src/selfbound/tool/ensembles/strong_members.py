"""Training the members of a blend: forests, boosting, logistic and kernel regression."""

import warnings
from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import islice
from typing import Any

import numpy as np
from scipy import sparse
from scipy.linalg import LinAlgError, cho_factor, cho_solve
from sklearn import config_context
from sklearn.base import clone
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import LogisticRegression
from sklearn.tree import ExtraTreeClassifier
from sklearn.utils import gen_batches
from sklearn.utils.extmath import randomized_svd

from selfbound.tool.ensembles.blend import (
    NEVER,
    Boosted,
    Forest,
    Fourier,
    KeptModel,
    Linear,
    Scaling,
    dense,
    fourier_features,
    kernel,
    squared_distances,
)
from selfbound.tool.ensembles.flat_trees import FlatTrees, Nodes, in_threads, node_tables

_SURVEYED_ROWS, _SURVEYING_TREES, _SCALED_COLUMNS = 4000, 25, 2000
_TREES_AT_ONCE = 10
# scikit-learn keeps 8 bytes for each class and 64 more in every node, until we copy its trees.
_WORDS_IN_A_TREE = 3e6
_LINEAR_ROWS, _LINEAR_CELLS = 50_000, 20_000_000

_FEW_ROWS = 2000  # Below, validation rows are too few to pick the best round of boosting.
_MANY_ROWS = 200_000
_MUCH_WORK = 5e7  # cells × trees in a round
_FEW_COLUMNS = 200
_CHECKED_ROWS = 1000

_FREQUENCIES, _AXES, _KERNEL_ROWS = 1024, 64, 20_000
_TUNING_ROWS, _ENOUGH_SCORED = 1200, 350
_SHAPES = ((0.25, False), (1.0, False), (3.0, False), (0.5, True))  # γ, and whether it is Laplace's
_RIDGES = (0.005, 0.05, 0.4, 2.0)


@dataclass(frozen=True, kw_only=True)
class Fold:
    """Training rows and, but for the final fit, validation rows. Labels are 0, 1, 2, …

    The rows come shuffled, so the first of them are a sample.
    """

    X: Any
    y: np.ndarray
    n_classes: int
    seed: int
    n_jobs: int | None
    X_valid: Any = None
    y_valid: Any = None

    def holding_out(self, rows: np.ndarray) -> "Fold":
        rest = np.setdiff1d(np.arange(len(self.y)), rows, assume_unique=True)
        return replace(
            self, X=self.X[rest], y=self.y[rest], X_valid=self.X[rows], y_valid=self.y[rows]
        )

    def first(self, n_rows: int) -> tuple[Any, np.ndarray]:
        return self.X[:n_rows], self.y[:n_rows]

    @cached_property
    def importance(self) -> np.ndarray:
        X, y = self.first(min(_SURVEYED_ROWS, 400_000 // self.n_classes))
        trees = _grow(ExtraTreeClassifier, _SURVEYING_TREES, X, y, self.seed)
        return np.asarray(sum(tree.feature_importances_ for tree in trees)) / _SURVEYING_TREES

    def important_columns(self, limit: int) -> np.ndarray:
        if self.X.shape[1] <= limit:
            return np.arange(self.X.shape[1])
        return np.sort(np.argsort(-self.importance, kind="stable")[:limit])

    def scaling(self, by: str) -> Scaling:
        """By "spread", "range" or "importance". Two rows then lie a distance of about 1 apart."""
        unscaled, extent, variance, two_valued = self._column_statistics
        spread = np.where(np.isfinite(extent), np.sqrt(variance), np.inf)
        if by == "importance":
            factor = np.sqrt(self.importance[unscaled.columns].clip(0)) / spread
        elif by == "range":
            factor = 1 / extent
        else:
            factor = 1 / np.where(two_valued, extent / 2, np.maximum(spread, extent / 10))
        return replace(unscaled, factor=factor / (np.sqrt(2 * variance @ factor**2) or 1))

    @cached_property
    def _column_statistics(self) -> tuple[Scaling, np.ndarray, np.ndarray, np.ndarray]:
        columns = self.important_columns(_SCALED_COLUMNS)
        rows = dense(self.X[:_SURVEYED_ROWS], columns).astype(float)
        low, high = np.quantile(rows, [0.005, 0.995], axis=0, method="nearest")
        # Clipping would erase a column that is nearly always the same, such as a rare category.
        rare = low == high
        low, high = np.where(rare, rows.min(axis=0), low), np.where(rare, rows.max(axis=0), high)
        rows = rows.clip(low, high)
        return (
            Scaling(columns, low, high, rows.mean(axis=0), np.ones(len(columns))),
            np.where(high > low, high - low, np.inf),
            rows.var(axis=0),
            ((rows == low) | (rows == high)).all(axis=0),
        )


@dataclass(frozen=True)
class Trees:
    """A random forest, or extremely randomised trees."""

    kind: type
    n_trees: int
    max_rows: int

    def __call__(self, fold: Fold) -> Forest:
        X, y = fold.first(self.max_rows)
        leaf = int(np.ceil(len(y) * (fold.n_classes + 8) / _WORDS_IN_A_TREE))
        classes = [np.unique(y)] * _TREES_AT_ONCE

        def batch(seed: int) -> FlatTrees:
            return FlatTrees.of(_grow(self.kind, _TREES_AT_ONCE, X, y, seed, leaf), None, classes)

        seeds = np.random.default_rng(fold.seed).integers(
            2**31, size=self.n_trees // _TREES_AT_ONCE
        )
        return Forest(
            [FlatTrees.joined(in_threads(batch, list(seeds), fold.n_jobs))], fold.n_classes
        )


def _grow(
    kind: type, n_trees: int, X: Any, y: np.ndarray, seed: int, leaf: int = 1
) -> Iterator[Any]:
    """The trees of scikit-learn's forests, which on a small table spend most time on set-up."""
    rng, is_sparse = np.random.RandomState(seed), sparse.issparse(X)
    X = X.tocsc() if is_sparse else X
    for _ in range(n_trees):
        bag = None
        if kind is not ExtraTreeClassifier:
            bag = np.bincount(rng.randint(len(y), size=len(y)), minlength=len(y)).astype(float)
        tree = kind(max_features="sqrt", min_samples_leaf=leaf, random_state=rng)
        with config_context(skip_parameter_validation=True):
            tree.fit(X, y, sample_weight=bag, check_input=is_sparse)
        yield tree


def logistic(fold: Fold) -> Linear:
    scaling = fold.scaling("spread")
    n_columns = len(scaling.columns)
    X, y = fold.first(min(_LINEAR_ROWS, _LINEAR_CELLS // max(n_columns, fold.n_classes)))
    # So that a typical column has a spread of 1, which the penalty assumes.
    scaling = replace(scaling, factor=scaling.factor * np.sqrt(2 * min(n_columns, 50)))
    coefficients, baseline = np.zeros((n_columns, fold.n_classes)), np.zeros(fold.n_classes)
    baseline[np.bincount(y, minlength=fold.n_classes) == 0] = NEVER
    if np.ptp(y):
        with warnings.catch_warnings():
            warnings.simplefilter("ignore", ConvergenceWarning)  # Its weight will tell.
            model = LogisticRegression().fit(scaling.apply(X).astype(np.float32), y)
        scored = model.classes_[-len(model.coef_) :]
        coefficients[:, scored], baseline[scored] = model.coef_.T, model.intercept_
    return Linear(scaling, coefficients, baseline)


@dataclass
class Boosting:
    """Histogram boosting. The first fold finds the number of rounds, and later fits keep it."""

    n_rows: int
    max_columns: int
    rounds: int | None = None

    def __call__(self, fold: Fold) -> Boosted | KeptModel:
        columns = fold.important_columns(self.max_columns)
        X = dense(fold.X, columns).astype(float)
        settings, stages = self._settings(len(columns), fold.n_classes)
        model = HistGradientBoostingClassifier(
            l2_regularization=1,
            max_bins=255 if len(columns) <= _FEW_COLUMNS and self.n_rows > _FEW_ROWS else 63,
            early_stopping=False,
            warm_start=True,
            random_state=fold.seed,
            **settings,
        )
        if self.rounds or fold.X_valid is None:
            rounds = model.set_params(max_iter=self.rounds or stages[0]).fit(X, fold.y).n_iter_
        else:
            for stage in stages:
                model.set_params(max_iter=stage).fit(X, fold.y)
                losses = _staged_losses(model, dense(fold.X_valid, columns), fold.y_valid)
                # Few rows can only tell whether the loss still falls steeply.
                few = self.n_rows < _FEW_ROWS
                rounds, gain = (stage, 0.07) if few else (int(np.argmin(losses)) + 1, 0.015)
                if losses[rounds - 1] > (1 - gain) * losses[int(0.7 * stage)] - 2e-4:
                    break
            self.rounds = rounds
        if copy := checked_copy(model, rounds, fold.X[:_CHECKED_ROWS], columns, fold.n_classes):
            return copy
        if rounds < model.n_iter_:
            model = clone(model).set_params(max_iter=rounds).fit(X, fold.y)
        return KeptModel(model, columns, fold.n_classes)

    def _settings(self, n_columns: int, n_classes: int) -> tuple[dict[str, Any], list[int]]:
        """Those of the trees, and the numbers of rounds at which to look whether to go on."""
        if self.n_rows < _FEW_ROWS:
            small = {"max_leaf_nodes": 12, "min_samples_leaf": min(8, 1 + self.n_rows // 10)}
            return {"learning_rate": 0.15, "max_features": 0.3, **small}, [60, 120, 240, 480]
        if self.n_rows > _MANY_ROWS:
            return {"learning_rate": 0.2, "max_leaf_nodes": 63}, [120]
        if self.n_rows * n_columns * trees_in_a_round(n_classes) > _MUCH_WORK:
            return {"learning_rate": 0.2, "max_features": 0.3}, [100]
        if n_columns > _FEW_COLUMNS or n_classes > 2:
            return {"learning_rate": 0.2, "max_features": 0.3}, [70, 140]
        return {"learning_rate": 0.1, "max_features": 0.5}, [120, 240, 480]


def trees_in_a_round(n_classes: int) -> int:
    return 1 if n_classes == 2 else n_classes


def _staged_losses(model: Any, X: np.ndarray, y: np.ndarray) -> np.ndarray:
    """The Brier score after each round, which follows the error more closely than the log loss."""
    truth = y[:, None] == model.classes_
    return np.array([((p - truth) ** 2).sum(axis=1).mean() for p in model.staged_predict_proba(X)])


def checked_copy(
    model: Any, rounds: int, X: Any, columns: np.ndarray, n_classes: int
) -> Boosted | None:
    """The first rounds of histogram boosting on ``columns``, as plain arrays.

    scikit-learn has no public view of these trees. So the copy must score ``X`` as the model does,
    or else there is none.
    """
    # Of two classes, the trees score the second only.
    scored = model.classes_[-trees_in_a_round(len(model.classes_)) :]
    stages = model.staged_decision_function(dense(X, columns))
    own = next(islice(stages, rounds - 1, None)).reshape(X.shape[0], -1)
    with suppress(AttributeError, LookupError, TypeError, ValueError):  # The layout is another.
        tables = node_tables(model)[: rounds * len(scored)]
        values = np.zeros((len(tables), model.max_leaf_nodes))
        trees = []
        for row, nodes in zip(values, tables, strict=True):
            is_leaf = nodes["is_leaf"] != 0
            row[: is_leaf.sum()] = nodes["value"][is_leaf]
            splits = columns[nodes["feature_idx"]], nodes["num_threshold"]
            ways = nodes["missing_go_to_left"], is_leaf, np.cumsum(is_leaf) - 1
            trees.append(Nodes(nodes["left"], nodes["right"], *splits, *ways))
        baseline = np.full(n_classes, NEVER)
        baseline[model.classes_] = 0
        copy = Boosted(FlatTrees.of_nodes(trees), values, np.tile(scored, rounds), baseline)
        copy.trees.check(X.shape[1], values.shape[1])
        # What the trees leave of the model's logits is its intercept, the same for every row.
        rest = own - copy.logits(X)[:, scored]
        if np.ptp(rest, axis=0).max() < 1e-9:
            baseline[scored] = rest.mean(axis=0)
            return copy
    return None


@dataclass(frozen=True)
class KernelRidge:
    """Kernel ridge regression on the classes' indicators, through random Fourier features.

    One solve serves all classes, and the member keeps no row.
    """

    scaling: str = "spread"
    gamma: float = 1.0
    is_laplace: bool = False
    ridge: float = 0.4

    @classmethod
    def tuned(cls, folds: list[Fold]) -> "KernelRidge":
        """The settings with the least Brier score on validation rows."""
        scored = np.cumsum([len(fold.y_valid) for fold in folds])
        folds = folds[: np.searchsorted(scored, _ENOUGH_SCORED) + 1]
        losses: dict[KernelRidge, float] = defaultdict(float)
        for fold in folds:
            for candidate, loss in cls._losses_of_exact_kernels(fold):
                losses[candidate] += loss
        best = min(losses, key=losses.__getitem__)
        if len(folds[0].y) < _FREQUENCIES / 2:
            return best
        # With about as many rows as features, the features need a larger ridge than the kernel.
        by_ridge = sum(
            np.array([_brier(m.shares(f.X_valid), f.y_valid) for m in best.fit(f, _RIDGES)])
            for f in folds
        )
        return replace(best, ridge=_RIDGES[np.argmin(by_ridge)])

    @classmethod
    def _losses_of_exact_kernels(cls, fold: Fold) -> Iterator[tuple["KernelRidge", float]]:
        """On few rows these are cheaper than their features."""
        X, y = fold.first(_TUNING_ROWS)
        targets, baseline = _centred_indicators(y, fold.n_classes)
        for by in ("spread", "range", "importance"):
            rows, valid = (
                fold.scaling(by).apply(part).astype(np.float32)
                for part in (X, fold.X_valid[:_TUNING_ROWS])
            )
            among, across = squared_distances(rows, rows), squared_distances(valid, rows)
            for shape in _SHAPES:
                gram, reach = kernel(among.copy(), *shape), kernel(across.copy(), *shape)
                for ridge in _RIDGES:
                    shares = reach @ _solve(gram, ridge, targets) + baseline
                    yield cls(by, *shape, ridge), _brier(shares, fold.y_valid[:_TUNING_ROWS])

    def __call__(self, fold: Fold) -> Fourier:
        return self.fit(fold, [self.ridge])[0]

    def fit(self, fold: Fold, ridges: Any) -> list[Fourier]:
        """A member for each ridge."""
        X, y = fold.first(_KERNEL_ROWS)
        scaling, axes = fold.scaling(self.scaling), None
        rows = scaling.apply(X)
        # In many dimensions, frequencies would be spent on directions in which rows hardly vary.
        if rows.shape[1] > _AXES and len(rows) >= 10 * _AXES:
            sample = rows[:_SURVEYED_ROWS].astype(np.float32)
            axes = randomized_svd(sample, _AXES, n_iter=2, random_state=fold.seed)[2].T.copy()
            rows = rows @ axes
        frequencies = self._frequencies(rows.shape[1], np.random.default_rng(fold.seed))
        targets, baseline = _centred_indicators(y, fold.n_classes)

        def features(part: slice) -> np.ndarray:
            return fourier_features(rows[part], frequencies).astype(np.float32)

        # The kernel is the features' product over _FREQUENCIES. Solve the smaller system.
        if len(rows) <= 2 * _FREQUENCIES:
            block = features(slice(None))
            gram = block @ block.T
            solutions = [block.T @ _solve(gram, _FREQUENCIES * ridge, targets) for ridge in ridges]
        else:
            gram = np.zeros((2 * _FREQUENCIES, 2 * _FREQUENCIES), np.float32)
            moments = np.zeros((2 * _FREQUENCIES, fold.n_classes), np.float32)
            for part in gen_batches(len(rows), 2 * _FREQUENCIES):
                block = features(part)
                gram += block.T @ block
                moments += block.T @ targets[part]
            solutions = [_solve(gram, _FREQUENCIES * ridge, moments) for ridge in ridges]
        return [Fourier(scaling, axes, frequencies, solution, baseline) for solution in solutions]

    def _frequencies(self, width: int, rng: np.random.Generator) -> np.ndarray:
        """Draws from the kernel's Fourier transform: normal, or for Laplace's kernel Cauchy."""
        spread = np.sqrt(2 * self.gamma)
        if self.is_laplace:
            spread = self.gamma / np.abs(rng.standard_normal(_FREQUENCIES))
        draws = rng.standard_normal((width, _FREQUENCIES))
        return (draws * spread / (2 * np.pi)).astype(np.float32)


def _centred_indicators(y: np.ndarray, n_classes: int) -> tuple[np.ndarray, np.ndarray]:
    baseline = np.bincount(y, minlength=n_classes) / len(y)
    return ((y[:, None] == np.arange(n_classes)) - baseline).astype(np.float32), baseline


def _brier(shares: np.ndarray, y: np.ndarray) -> float:
    return float(((shares.clip(0, 1) - (y[:, None] == np.arange(shares.shape[1]))) ** 2).sum())


def _solve(gram: np.ndarray, ridge: float, targets: np.ndarray) -> np.ndarray:
    """In single precision, with a larger ridge if rounding leaves the matrix indefinite."""
    shifted = gram.copy()
    shifted[np.diag_indices_from(shifted)] += ridge
    try:
        factor = cho_factor(shifted.T, overwrite_a=True, check_finite=False)
    except LinAlgError:
        return _solve(gram, 4 * ridge, targets)
    return np.asarray(cho_solve(factor, targets, check_finite=False))
