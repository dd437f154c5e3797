"""From the ``voters`` argument to fitted voters. Only out of bag do certifying rows get here."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import sparse
from sklearn.ensemble import ExtraTreesClassifier, RandomForestClassifier
from sklearn.frozen import FrozenEstimator
from sklearn.pipeline import Pipeline

from selfbound.errors import InputError
from selfbound.tool.columns.encoding import TableEncoder
from selfbound.tool.ensembles.out_of_bag import require_blind_to_gaps
from selfbound.tool.ensembles.panel import Group, Panel, members_of, own_weights, unwrap
from selfbound.tool.ensembles.strong.blending import BLENDS, Blender
from selfbound.tool.ensembles.teaching import teach, unfitted
from selfbound.tool.guards.members import members
from selfbound.tool.guards.row_hashes import row_hashes


@dataclass(frozen=True)
class Recipe:
    """Models to fit. In a list, each is one voter; else each lends all its members."""

    models: list[Any]
    is_list: bool = False

    @classmethod
    def of(
        cls, voters: Any, out_of_bag: bool, rng: np.random.Generator, n_jobs: int | None
    ) -> "Recipe":
        if isinstance(voters, str) and voters in BLENDS:
            return cls([Blender(voters, int(rng.integers(2**31)), n_jobs)])
        is_list = isinstance(voters, list | tuple)
        models = _default(out_of_bag) if is_default(voters) else voters if is_list else [voters]
        if not models:
            raise InputError(
                "voters is an empty list; give some classifiers, or None for a forest."
            )
        return cls([_seeded(model, rng, n_jobs) for model in models], is_list)

    @property
    def needs_rows(self) -> bool:
        return not all(isinstance(model, FrozenEstimator) for model in self.models)

    @property
    def encodes(self) -> bool:
        return not all(map(_reads_raw_rows, self.models))

    def fit(
        self, X: Any, y: np.ndarray, blind: bool = False, units: np.ndarray | None = None
    ) -> "Grown":
        """Fit copies of the models. A ``blind`` encoding learns nothing from the rows.

        Rows with the same number in ``units`` stay together in any cross-validation.
        """
        encoder = None
        if self.encodes and not sparse.issparse(X):
            encoder = TableEncoder.blind(X.shape[1]) if blind else TableEncoder.fit(X, units)
        encoded = encoder.transform(X) if encoder else X
        fitted, groups = [], []
        for model in self.models:
            raw = _reads_raw_rows(model)
            if blind:
                require_blind_to_gaps(model, X if raw else encoded)
            if isinstance(model, Blender):
                group = _blended(model, encoder, encoded, y, units)
            else:
                model, group = teach(model, X, None if raw else encoded, y, self.is_list)
            fitted.append(model)
            groups.append(group)
        seen = np.sort(row_hashes(encoded)) if self.needs_rows else None
        return Grown(Panel(encoder, groups, seen), fitted, self.is_list)


@dataclass(frozen=True)
class Grown:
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


def is_default(voters: Any) -> bool:
    return voters is None or (isinstance(voters, str) and voters == "forest")


def _blended(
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


def _default(out_of_bag: bool) -> list[Any]:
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
    model, settings = unfitted(model), {}
    for name in sorted(name for name, value in model.get_params().items() if value is None):
        if name.rpartition("__")[2] == "random_state":
            settings[name] = int(rng.integers(2**31))
    if n_jobs is not None and hasattr(model, "n_estimators") and hasattr(model, "n_jobs"):
        settings["n_jobs"] = n_jobs
    return model.set_params(**settings)
