"""A scikit-learn classifier that certifies its own error."""

from dataclasses import replace
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted

from selfbound.files import reduced
from selfbound.tool.columns import open_frame
from selfbound.tool.fitting import Plan
from selfbound.tool.model_file import codec
from selfbound.tool.predictor import Predictor


def _of_predictor(read: Any, field: str | None = None) -> Any:
    """A fitted attribute. Setting it sets the predictor's ``field``."""

    def get(classifier: Any) -> Any:
        check_is_fitted(classifier)
        if (value := read(classifier.predictor_)) is None:
            raise AttributeError("The rows given to fit had no such columns.")
        return value

    def put(classifier: Any, value: Any) -> None:
        classifier.predictor_ = replace(classifier.predictor_, **{str(field): value})

    return property(get, put if field else None)


def _n_certifying(predictor: Predictor) -> int:
    """``stacked`` fits its weights on some of the held-out rows."""
    if predictor.vote.withheld:
        return len(predictor.split.certifying_rows)
    return predictor.certificate.n_samples


class SelfBoundingClassifier(ClassifierMixin, BaseEstimator):
    """A classifier with a certificate on its own error.

    ``fit`` splits the rows at random, trains the voters on one part, and weighs and certifies them
    on the other. If the rows are independent draws from one distribution, then with probability at
    least ``1 - delta``, ``predict`` errs on at most ``certificate_.bound`` of that distribution.
    Where the rows show that they are not, the classifier predicts but has no certificate.

    Parameters
    ----------
    voters : {"strong", "boosting", "forest"}, estimator, list of estimators or None
        None is ``"strong"``, a blend of unlike models; or ``"forest"`` where ``algorithm`` or
        ``out_of_bag`` needs many voters. An ensemble, or a pipeline that ends in one, lends its
        members. In a list, each classifier is one voter. A ``FrozenEstimator`` is never refitted.
    algorithm : str, default "auto"
        ``"auto"`` gives the lowest certificate that stays valid; or any algorithm of ``learn``.
    delta : float, default 0.05
        The chance that the certificate fails.
    random_state : int, generator or None
        Seeds the split, the learner, and voters without a seed of their own. Keeping the best of
        several seeds voids the certificate.
    certify_size : "auto", float or int
        The share or number of rows, or subjects, that certify. ``"auto"`` is 45% up to 300 rows,
        then 45% × (rows / 300) ** -0.2, and at least 10%. If all voters are frozen, every row does.
    out_of_bag : bool, default False
        Let every row train a bagged forest, and certify each tree on the rows outside its bag.
        A frozen forest is then certified on its own training rows.
    assume_unseen : bool, default False
        State that the rows have shaped neither a frozen voter, nor a search or a pipeline around
        the classifier, whatever the signs. The certificate records it.
    assume_independent : bool, default False
        State that the rows, or their groups, are independent, whatever the signs. The certificate
        records it.
    options : dict or None
        Further arguments for ``learn``, such as ``{"solver": "paper"}``.
    n_jobs : int or None
        Threads for training and predicting. Results do not depend on it.
    positive : label or None
        Also certify the sensitivity, specificity and precision for this class.
    min_sensitivity : float or None
        Set the threshold for ``positive`` so that the certified sensitivity is at least this.
    max_error : float or None
        Refer doubtful cases, so that the certified error on those that it ``answers`` is at most
        this.

    Attributes
    ----------
    certificate_ : Certificate
        Reading it raises ``NoCertificate``, with the reason, if it was withheld.
    algorithm_ : str
        The algorithm that was used, also under ``"auto"``.
    weights_ : ndarray
        One for each voter. ``cb_boost`` and ``mincq`` add one for each negated voter.
    voter_names_ : list of str
        One for each voter.
    vote_ : Vote
        The vote itself, over positions in ``classes_``, before any threshold.
    n_voter_rows_, n_certifying_rows_ : int
        How many rows trained the voters, and how many certified them.
    certifying_rows_ : ndarray
        The positions in ``X`` of the certifying rows.
    classes_, n_features_in_, feature_names_in_
        As in scikit-learn.

    See Also
    --------
    certify_model : Certify a model that was fitted elsewhere.

    Examples
    --------
    >>> import selfbound as sb
    >>> from sklearn.datasets import load_breast_cancer
    >>> X, y = load_breast_cancer(return_X_y=True)
    >>> classifier = sb.SelfBoundingClassifier("forest", random_state=0).fit(X, y)
    >>> classifier.certificate_.bound < 0.1
    True
    """

    certificate_ = _of_predictor(lambda p: p.certificate)
    algorithm_ = _of_predictor(lambda p: p.algorithm, "algorithm")
    weights_ = _of_predictor(lambda p: p.vote.weights)
    voter_names_ = _of_predictor(lambda p: p.voter_names, "voter_names")
    vote_ = _of_predictor(lambda p: p.vote, "vote")
    classes_ = _of_predictor(lambda p: p.classes, "classes")
    n_voter_rows_ = _of_predictor(lambda p: len(p.split.voter_rows))
    n_certifying_rows_ = _of_predictor(_n_certifying)
    certifying_rows_ = _of_predictor(lambda p: p.split.certifying_rows)
    n_features_in_ = _of_predictor(lambda p: p.reader.n_features)
    feature_names_in_ = _of_predictor(lambda p: p.reader.names and np.array(p.reader.names, object))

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
        assume_independent: bool = False,
        options: dict[str, Any] | None = None,
        n_jobs: int | None = None,
        positive: Any = None,
        min_sensitivity: float | None = None,
        max_error: float | None = None,
    ) -> None:
        self.voters = voters
        self.algorithm = algorithm
        self.delta = delta
        self.random_state = random_state
        self.certify_size = certify_size
        self.out_of_bag = out_of_bag
        self.assume_unseen = assume_unseen
        self.assume_independent = assume_independent
        self.options = options
        self.n_jobs = n_jobs
        self.positive = positive
        self.min_sensitivity = min_sensitivity
        self.max_error = max_error

    @classmethod
    def of(cls, predictor: Predictor) -> Self:
        classifier = cls(**predictor.settings)
        classifier.predictor_ = predictor
        return classifier

    def fit(
        self,
        X: Any,
        y: Any,
        *,
        groups: Any = None,
        time: Any = None,
        by: Any = None,
        by_values: Any = None,
    ) -> Self:
        """Train, weigh and certify. There is no ``sample_weight``: rows count as they were drawn.

        Parameters
        ----------
        X : table, array or sparse matrix
            The features. A pipeline among the voters may read other rows, such as sentences.
        y : array-like
            A label for each row: text, whole numbers or booleans.
        groups : array-like, optional
            Each row's subject. Subjects are split whole, and each counts once.
        time : array-like, optional
            Each row's time. The latest rows then certify.
        by : array-like, table or dict, optional
            Columns for whose values the claims are repeated.
        by_values : dict, optional
            For a column of ``by``, its values as you listed them before seeing these rows.

        Returns
        -------
        self

        Raises
        ------
        ValueError
            For bad input, or if the rows are too few for ``min_sensitivity`` or ``max_error``.
        NoCertificate
            If the rows seem to have trained a frozen voter.
        """
        self.__dict__.pop("predictor_", None)  # a failed fit must not leave the last certificate
        plan = Plan(**{name: getattr(self, name) for name in Plan.parameters()})
        spec = plan.spec
        source = open_frame(
            X,
            y,
            groups=groups,
            time=time,
            by=by,
            by_values=by_values,
            encodes=spec.encodes,
            raw=spec.raw,
            trains=spec.needs_rows,
        )
        split = plan.split(source.n_rows, source.metadata)
        table = source.read(split.voter_rows)
        self.predictor_ = plan.fit(table, split, estimator=self)
        return self

    def predict(self, X: Any) -> np.ndarray:
        """The predictions that ``certificate_`` covers. A stochastic vote draws anew each time.

        Parameters
        ----------
        X : table, array or sparse matrix
            Columns are matched by name where both sides have names, and else by position.

        Returns
        -------
        ndarray of shape (n_rows,)

        Raises
        ------
        ValueError
            If a column is missing, or the certificate plainly does not cover such rows.
        """
        check_is_fitted(self)
        return self.predictor_.predict(self.predictor_.reader.rows(X), self.n_jobs)

    def predict_proba(self, X: Any) -> np.ndarray:
        """Each class's share of the vote, or its score. No certificate covers these numbers.

        Parameters
        ----------
        X : table, array or sparse matrix

        Returns
        -------
        ndarray of shape (n_rows, n_classes)
            With a threshold, the scores that it applies to.
        """
        check_is_fitted(self)
        predictor, features = self.predictor_, self.predictor_.reader.rows(X)
        if predictor.thresholds:
            return np.asarray(predictor.outputs(features, self.n_jobs).scores)
        return predictor.scores(features, self.n_jobs)

    def answers(self, X: Any) -> np.ndarray:
        """Which rows ``max_error`` covers.

        Parameters
        ----------
        X : table, array or sparse matrix

        Returns
        -------
        ndarray of bool, of shape (n_rows,)
            False for the rows to refer. Without ``max_error``, all are True.
        """
        check_is_fitted(self)
        return self.predictor_.answers(self.predictor_.reader.rows(X), self.n_jobs)

    def __sklearn_is_fitted__(self) -> bool:
        return "predictor_" in vars(self)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.sparse = tags.input_tags.string = True
        return tags

    def __getstate__(self) -> dict[str, Any]:
        return codec.pickled(self.__dict__)

    def __setstate__(self, state: dict[str, Any]) -> None:
        # A parameter that is newer than the pickle takes its default.
        self.__dict__.update(vars(SelfBoundingClassifier()) | codec.unpickled(state))

    def __reduce_ex__(self, protocol: Any) -> Any:
        if type(self) is not SelfBoundingClassifier:
            return super().__reduce_ex__(protocol)
        return *reduced("SelfBoundingClassifier"), self.__getstate__()
