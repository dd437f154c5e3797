"""A scikit-learn classifier that certifies its own error."""

from dataclasses import replace
from typing import Any, Self

import numpy as np
import sklearn
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils import Tags, check_array, column_or_1d
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, validate_data

from selfbound.api import learn
from selfbound.bounds.values import TIE
from selfbound.certificate import Certificate
from selfbound.errors import InputError
from selfbound.estimator import auto, codec, out_of_bag
from selfbound.estimator.fingerprints import data_fingerprint
from selfbound.estimator.growing import Grown, Recipe
from selfbound.estimator.inputs import checked_labels, count_rows, take_rows
from selfbound.estimator.leaks import require_unseen
from selfbound.estimator.rehearsal import Rehearsal
from selfbound.estimator.repeatable import require_repeatable
from selfbound.estimator.splitting import split_rows, stream
from selfbound.limits import MAX_ROWS_BY_CLASSES
from selfbound.methods import arguments
from selfbound.methods.registry import METHODS
from selfbound.vote import Vote
from selfbound.votes.labels import distinct, merge, settle_classes
from selfbound.votes.sample import Sample


class SelfBoundingClassifier(ClassifierMixin, BaseEstimator):
    """A majority vote with a certificate on its own error.

    ``fit`` splits the rows at random, grows the voters on one part, and weighs and certifies them
    on the other. If the rows are independent draws from one distribution, then with probability at
    least ``1 - delta``, ``predict`` errs on at most ``certificate_.bound`` of that distribution.

    Parameters
    ----------
    voters : estimator, list of estimators or None
        None grows a forest. An ensemble, or a pipeline that ends in one, lends its members. In a
        list, each classifier is one voter. A ``FrozenEstimator`` is never refitted.
    algorithm : str
        ``"auto"`` gives the lowest certificate that stays valid; or any algorithm of ``learn``.
    delta : float
        The chance that the certificate fails.
    certify_size : "auto", float or int
        The share or number of rows that certify. If all voters are frozen, every row does.
    out_of_bag : bool
        Let every row train a bagged forest, and certify each tree on the rows outside its bag.
        A frozen forest is then certified on its own training rows.
    assume_unseen : bool
        Accept rows that seem to have trained frozen voters. The certificate records it.
    options : dict or None
        Further arguments for ``learn``, such as ``{"solver": "paper"}``.
    n_jobs : int or None
        Threads for growing forests and for their predictions. Results do not depend on it.
    random_state : int, generator or None
        Seeds the split, the voters and the learner. Keeping the best of several seeds voids the
        certificate.

    Attributes
    ----------
    certificate_ : Certificate
    algorithm_ : str
        The algorithm that was used, also under ``"auto"``.
    weights_, voter_names_
        One for each voter; ``cb_boost`` and ``mincq`` add a weight for each negated voter.
    vote_ : Vote
        The vote itself, over positions in ``classes_``.
    n_voter_rows_, n_certifying_rows_ : int
    certifying_rows_ : array
        The positions in ``X`` of the certifying rows.

    Examples
    --------
    >>> import selfbound as sb
    >>> from sklearn.datasets import load_breast_cancer
    >>> X, y = load_breast_cancer(return_X_y=True)
    >>> sb.SelfBoundingClassifier(random_state=0).fit(X, y).certificate_.bound < 0.1
    True
    """

    def __init__(
        self,
        voters: Any = None,
        algorithm: str = "auto",
        delta: float = 0.05,
        random_state: Any = None,
        *,
        certify_size: Any = "auto",
        out_of_bag: bool = False,
        assume_unseen: bool = False,
        options: dict[str, Any] | None = None,
        n_jobs: int | None = None,
    ) -> None:
        self.voters = voters
        self.algorithm = algorithm
        self.delta = delta
        self.random_state = random_state
        self.certify_size = certify_size
        self.out_of_bag = out_of_bag
        self.assume_unseen = assume_unseen
        self.options = options
        self.n_jobs = n_jobs

    def fit(self, X: Any, y: Any) -> Self:
        """Grow, weigh and certify. There is no ``sample_weight``: rows count as they were drawn."""
        # A fit that fails must not leave the last certificate beside new columns.
        for name in [name for name in vars(self) if name.endswith("_") and name[0] != "_"]:
            delattr(self, name)
        self._check_settings()
        seed = arguments.checked_seed(self.random_state)
        recipe = Recipe.of(self.voters, self.out_of_bag, stream(seed, "voters"), self.n_jobs)
        X = self._checked_rows(X, recipe.encodes, reset=True)
        y = self._checked_labels(y, count_rows(X), recipe)
        voter_rows, rows = self._split(len(y), recipe, seed)
        X_voters, y_voters = take_rows(X, voter_rows), y[voter_rows]
        X_certify, y_certify = take_rows(X, rows), y[rows]

        grown = recipe.fit(X_voters, y_voters, blind=self.out_of_bag)
        voted = merge(*(group.classes.tolist() for group in grown.panel.groups))
        classes = settle_classes(voted, distinct(y, "y"), None)
        votes = grown.panel.votes(X_certify, classes, self.n_jobs)
        if not grown.panel.is_plain:
            require_repeatable(lambda batch: grown.panel.votes(batch, classes), X_certify)
        mask, statements = None, {}
        if self.out_of_bag:
            forest = out_of_bag.bagged_forest(grown.models[0])
            if not recipe.needs_rows:
                out_of_bag.require_training_rows(forest, X, y)
            mask = out_of_bag.out_of_bag_mask(forest, len(y))
        elif grown.frozen:
            statements = require_unseen(grown.frozen, X, y, self.assume_unseen, only_frozen=True)

        sample = Sample(votes, np.searchsorted(classes, y_certify), range(len(classes)), mask)
        vote = self._weigh(sample, recipe, grown, Rehearsal(X_voters, y_voters, classes), seed)
        if vote.certificate is None or (vote.negations and len(voted) < 2):
            raise InputError(f"{self.algorithm} cannot certify these voters; use algorithm='auto'.")
        self._panel, self._oob_mask = grown.panel, mask
        self.classes_, self.voter_names_ = classes, grown.names
        self.algorithm_ = vote.certificate.method if self.algorithm == "auto" else self.algorithm
        self.n_voter_rows_, self.certifying_rows_ = len(voter_rows), rows
        fingerprints = {"data": data_fingerprint(X, y), "model": codec.fingerprint(self, vote)}
        certificate = replace(
            vote.certificate,
            statements=vote.certificate.statements | statements,
            fingerprints=vote.certificate.fingerprints | fingerprints,
            versions=vote.certificate.versions | {"scikit-learn": sklearn.__version__},
        )
        self.vote_ = replace(vote, certificate=certificate)
        return self

    def predict(self, X: Any) -> np.ndarray:
        """The predictions that ``certificate_`` covers. A stochastic vote draws anew each time."""
        votes = self._votes(X)
        return self.classes_[self.vote_.predict(votes)]

    def predict_proba(self, X: Any) -> np.ndarray:
        """Each class's share of the vote. These are not calibrated probabilities."""
        votes = self._votes(X)
        shares = self.vote_.shares(votes)
        # Make ties exact, so that the first largest share is the predicted class.
        top = shares.max(axis=1, keepdims=True)
        return np.where(shares >= top - TIE, top, shares).clip(0, 1)

    @property
    def certificate_(self) -> Certificate:
        check_is_fitted(self)
        assert self.vote_.certificate is not None
        return self.vote_.certificate

    @property
    def weights_(self) -> np.ndarray:
        check_is_fitted(self)
        return self.vote_.weights

    @property
    def n_certifying_rows_(self) -> int:
        return self.certificate_.n_samples

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "vote_")

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.sparse = tags.input_tags.string = True
        return tags

    def _fingerprint(self) -> str:
        return codec.fingerprint(self, self.vote_)

    def _votes(self, X: Any) -> np.ndarray:
        check_is_fitted(self)
        X = self._checked_rows(X, any(group.encoded for group in self._panel.groups), reset=False)
        return self._panel.votes(X, self.classes_, self.n_jobs)

    def _check_settings(self) -> None:
        """Before any voter is grown, which can take long."""
        method = METHODS[arguments.checked_choice(self.algorithm, "algorithm", METHODS)]
        arguments.checked_delta(self.delta)
        arguments.checked_flag(self.assume_unseen, "assume_unseen")
        if not isinstance(self.options, dict | None):
            raise InputError(f"options must be a dict or None; got {self.options!r}.")
        if self.options and self.algorithm in ("auto", "holdout"):
            raise InputError(f"algorithm={self.algorithm!r} takes no options; name another.")
        own = {k: v for k, v in (self.options or {}).items() if k not in ("solver", "prior")}
        arguments.checked_options(own, method.learn, self.algorithm)
        if arguments.checked_flag(self.out_of_bag, "out_of_bag") and self.voters is not None:
            out_of_bag.bagged_forest(self.voters)

    def _checked_rows(self, X: Any, is_table: bool, reset: bool) -> Any:
        """Only a pipeline or a frozen model can read what is not a table, such as sentences."""
        if not hasattr(X, "columns") and is_table:
            # Among strings, NumPy would turn numbers and gaps into text.
            mixed = isinstance(X, list | tuple) and np.asarray(X).dtype.kind == "U"
            X = np.array(X, dtype=object) if mixed else X
            X = check_array(X, dtype=None, accept_sparse="csr", ensure_all_finite=False)
        if count_rows(X) == 0 or 0 in getattr(X, "shape", ()):
            raise InputError("X is empty: it needs at least one row and one column.")
        return validate_data(self, X, reset=reset, skip_check_array=True)

    def _checked_labels(self, y: Any, n_rows: int, recipe: Recipe) -> np.ndarray:
        if getattr(y, "ndim", 1) == 2:
            y = column_or_1d(y, warn=True)
        if y is not None and np.asarray(y).dtype.kind == "f" and np.isfinite(y).all():
            check_classification_targets(y)
        y = checked_labels(y, n_rows)
        n_classes = len(distinct(y, "y"))
        if recipe.needs_rows and n_classes < 2:
            raise InputError(f"y holds one class, {y[0].item()!r}; a classifier needs two or more.")
        if self.voters is None and n_classes > 10 and n_classes * n_rows > MAX_ROWS_BY_CLASSES:
            raise InputError(
                f"Full trees on {n_rows:,} rows and {n_classes:,} classes could take tens of "
                "gigabytes. Check that the labels are classes; then use fewer rows, or smaller "
                "voters such as RandomForestClassifier(min_samples_leaf=20)."
            )
        return y

    def _split(self, n_rows: int, recipe: Recipe, seed: int) -> tuple[np.ndarray, np.ndarray]:
        every_row = np.arange(n_rows)
        if self.out_of_bag:
            return every_row, every_row
        if not recipe.needs_rows:
            return every_row[:0], every_row
        return split_rows(n_rows, self.certify_size, random_state=seed)

    def _weigh(
        self, sample: Sample, recipe: Recipe, grown: Grown, rehearsal: Rehearsal, seed: int
    ) -> Vote:
        seed = int(stream(seed, "learner").integers(2**53))
        if self.out_of_bag or self.algorithm not in ("auto", "holdout"):
            options = self.options or {}
            return learn(
                sample, None, self.algorithm, delta=self.delta, random_state=seed, **options
            )
        # The default trees are strong and alike, so the hold-out bound gets all of δ.
        may_learn = self.algorithm == "auto" and self.voters is not None
        return auto.weigh(
            sample, recipe, grown, rehearsal, may_learn=may_learn, delta=self.delta, seed=seed
        )
