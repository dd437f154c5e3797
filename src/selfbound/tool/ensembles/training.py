"""From the ``voters`` argument to fitted voters. Only out of bag do certifying rows get here."""

import re
from copy import deepcopy
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from scipy import sparse
from sklearn.base import clone
from sklearn.ensemble import ExtraTreesClassifier, RandomForestClassifier
from sklearn.exceptions import NotFittedError
from sklearn.frozen import FrozenEstimator
from sklearn.pipeline import Pipeline

from selfbound.errors import InputError
from selfbound.tool.columns.encoding import TableEncoder
from selfbound.tool.columns.inputs import take_rows
from selfbound.tool.ensembles.out_of_bag import bagged_forest, require_blind_to_gaps
from selfbound.tool.ensembles.panel import Group, Panel, members_of, own_weights, unwrap
from selfbound.tool.ensembles.strong import BLENDS, Blender
from selfbound.tool.guards.members import members

_CHECKED_ROWS = 1000
# Settings that point at columns, which the encoding would rename and move.
_ABOUT_COLUMNS = re.compile(r"(cat|categorical|text)_features?$|_cst$|_constraints$")


@dataclass(frozen=True)
class VoterSpec:
    """Models to fit. In a list, each is one voter; else each lends all its members."""

    models: list[Any]
    is_list: bool = False
    name: str | None = None  # "strong", "boosting" or "forest"; None for the user's own
    with_scores: bool = False  # whether trees must keep their probabilities, for a threshold

    @classmethod
    def of(
        cls,
        voters: Any,
        algorithm: str,
        out_of_bag: bool,
        rng: np.random.Generator,
        n_jobs: int | None,
    ) -> "VoterSpec":
        """Check the argument ``voters``, and settle what None stands for."""
        if voters is None:
            # A blend is one voter, and leaves nothing to weigh.
            voters = "strong" if algorithm in ("auto", "holdout") and not out_of_bag else "forest"
        name = voters if isinstance(voters, str) else None
        if out_of_bag and name != "forest":
            bagged_forest(voters)
        if name in BLENDS:
            return cls([Blender(voters, int(rng.integers(2**31)), n_jobs)], name=name)
        is_list = isinstance(voters, list | tuple)
        models = _forests(out_of_bag) if name == "forest" else voters if is_list else [voters]
        if not models:
            raise InputError("voters is an empty list; give some classifiers, or leave it at None.")
        return cls([_seeded(model, rng, n_jobs) for model in models], is_list, name)

    @property
    def needs_rows(self) -> bool:
        return not all(isinstance(model, FrozenEstimator) for model in self.models)

    @property
    def encodes(self) -> bool:
        return not all(map(_reads_raw_rows, self.models))

    @property
    def raw(self) -> bool:
        """Whether some voter gets the rows as they are."""
        return any(map(_reads_raw_rows, self.models))

    def fit(
        self, X: Any, y: np.ndarray, blind: bool = False, units: np.ndarray | None = None
    ) -> "FittedVoters":
        """Fit copies of the models. A ``blind`` encoding learns nothing from the rows.

        Rows with the same number in ``units`` stay together in any cross-validation.
        """
        encoder = None
        if self.encodes and not sparse.issparse(X):
            encoder = TableEncoder.blind(X.shape[1]) if blind else TableEncoder.fit(X, units, y)
        elif self.encodes and not blind:
            encoder = TableEncoder.fit_sparse(X)
        encoded = encoder.transform(X) if encoder else X
        fitted, groups = [], []
        for model in self.models:
            raw = _reads_raw_rows(model)
            if blind:
                require_blind_to_gaps(model, X if raw else encoded)
            if isinstance(model, Blender):
                group = _fit_blend(model, encoder, encoded, y, units)
            else:
                tables = X, None if raw else encoded
                model, group = _fit_estimator(
                    model, *tables, y, self.is_list, blind, self.with_scores
                )
            fitted.append(model)
            groups.append(group)
        return FittedVoters(Panel(encoder, groups), fitted, self.is_list)


@dataclass(frozen=True)
class FittedVoters:
    """The voters, and the fitted models that they were read from."""

    panel: Panel
    models: list[Any]
    is_list: bool

    @property
    def frozen(self) -> list[Any]:
        """The models with a part that was fitted elsewhere, on rows unknown to us."""
        return [model for model in self.models if any(m.fitted_elsewhere for m in members(model))]

    @property
    def names(self) -> list[str]:
        if self.panel.blend:
            return [self.models[0].name]
        names = []
        for _, final in map(unwrap, self.models):
            kind, size = type(final).__name__, 1 if self.is_list else len(members_of(final))
            names += [kind] if size == 1 else [f"{kind}[{j}]" for j in range(size)]
        return names

    @property
    def weights(self) -> np.ndarray:
        """The models' own weights: uniform, but for AdaBoost and a weighted VotingClassifier."""
        if self.panel.blend:
            return np.ones(1)
        finals = [unwrap(model)[1] for model in self.models]
        shares = [np.ones(1) if self.is_list else own_weights(final) for final in finals]
        return np.concatenate(shares) / len(finals)


def _forests(out_of_bag: bool) -> list[Any]:
    if out_of_bag:
        # Half-size bags leave 37% of the rows out of both of two trees, against 14%.
        return [RandomForestClassifier(max_samples=0.5)]
    return [RandomForestClassifier(50), ExtraTreesClassifier(50)]


def _reads_raw_rows(model: Any) -> bool:
    """A pipeline brings its own preprocessing, and a frozen model expects what it was fitted on."""
    return any(isinstance(m.model, Pipeline | FrozenEstimator) for m in members(model))


def _seeded(model: Any, rng: np.random.Generator, n_jobs: int | None) -> Any:
    """A copy in which every seed and ``n_jobs`` that the user left open is set."""
    if isinstance(model, type) or not all(hasattr(model, name) for name in ("fit", "get_params")):
        raise InputError(
            "voters must be None, 'forest', 'boosting', 'strong', a scikit-learn classifier such "
            f"as RandomForestClassifier(), or a list of classifiers; got {model!r}. For any other "
            "predictor, use certify_model."
        )
    if isinstance(model, FrozenEstimator):
        return model
    model, settings = _unfitted(model), {}
    for name in sorted(name for name, value in model.get_params().items() if value is None):
        if name.rpartition("__")[2] == "random_state":
            settings[name] = int(rng.integers(2**31))
    if n_jobs is not None and hasattr(model, "n_estimators") and hasattr(model, "n_jobs"):
        settings["n_jobs"] = n_jobs
    return model.set_params(**settings)


def _unfitted(model: Any) -> Any:
    try:
        return clone(model)
    except RuntimeError:  # CatBoost copies a list of columns, which clone takes for a change.
        return type(model)(**deepcopy(model.get_params(deep=False)))


def _fit_blend(
    blender: Blender, encoder: TableEncoder | None, X: Any, y: np.ndarray, units: np.ndarray | None
) -> Group:
    classes, codes = np.unique(y, return_inverse=True)
    return Group(
        steps=[],
        members=blender.fit(X, codes, encoder.hashed_columns() if encoder else [], units),
        classes=np.array(classes.tolist()),
        members_give_indices=True,
        columns=None,
        n_features=X.shape[1],
        feature_names=None,
        encoded=True,
    )


def _fit_estimator(
    model: Any,
    X: Any,
    encoded: Any,
    y: np.ndarray,
    as_one_voter: bool,
    blind: bool,
    with_scores: bool,
) -> tuple[Any, Group]:
    """A fitted copy of ``model``, and its voters. ``encoded`` is None if it must read ``X``."""
    tables = [X] if encoded is None else [encoded] if encoded is X else [encoded, X]
    if len(tables) == 2 and _points_at_columns(model) and np.shape(X) != encoded.shape:
        tables = [X]
    failures = []
    for table in tables:
        try:
            fitted, labels = _fit_on_labels_or_positions(model, table, y)
        except NotFittedError as error:
            raise InputError(
                f"{type(model).__name__} expects members that are fitted already, but voters are "
                "fitted anew. Wrap those members, or the whole model, in FrozenEstimator."
            ) from error
        except (ValueError, TypeError, LookupError, AttributeError) as error:
            failures.append(error)
            continue
        # Rows that certify must have no say in which form of the voters is kept.
        n_checked = 0 if blind else min(len(y), _CHECKED_ROWS)
        rows = take_rows(table, np.arange(n_checked)) if n_checked else None
        group = Group.of(fitted, as_one_voter).detached(fitted, rows, with_scores=with_scores)
        if labels is not None:
            group = replace(group, classes=labels, members_give_indices=True)
        return fitted, replace(group, encoded=table is encoded)
    if encoded is None or encoded is X or not _points_at_columns(model):
        raise failures[0]
    raise InputError(
        f"{type(model).__name__} has settings about columns, so it got X as it is, and failed: "
        f"{failures[-1]}. Put it in a pipeline that prepares the columns, as in "
        "make_pipeline(ColumnTransformer(...), voter)."
    ) from failures[-1]


def _fit_on_labels_or_positions(model: Any, X: Any, y: np.ndarray) -> tuple[Any, np.ndarray | None]:
    """The fitted copy, and the labels if it had to be fitted on their positions instead.

    XGBoost takes the labels 0, 1, 2, … only, and a random split may leave one of them out.
    """
    try:
        return _unfitted(model).fit(X, y), None
    except ValueError:
        labels, positions = np.unique(y, return_inverse=True)
        settings = {name: value for name, value in model.get_params().items() if value is not None}
        # Weights that name labels would go to other classes.
        if any(isinstance(value, dict) for name, value in settings.items() if "weight" in name):
            raise
        copy = _unfitted(model)
        for name, value in settings.items():
            if name.endswith("objective") and len(labels) == 2 and str(value).startswith("multi:"):
                classes = name.removesuffix("objective") + "num_class"
                copy.set_params(**{name: "binary:logistic", classes: None})
        return copy.fit(X, positions), labels


def _points_at_columns(model: Any) -> bool:
    return any(
        _ABOUT_COLUMNS.search(name) and value is not None and not isinstance(value, str)
        for name, value in model.get_params().items()
    )
