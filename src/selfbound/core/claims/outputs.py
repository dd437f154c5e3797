"""What a fixed predictor says of some rows, and how thresholds on its scores change that."""

from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from selfbound.core.bounds.values import Array
from selfbound.core.votes.labels import as_labels, distinct, encode, merge
from selfbound.errors import InputError


@dataclass(frozen=True)
class Outputs:
    """``predicted`` holds positions in ``classes``, and ``scores`` has a column for each class.

    ``n_known`` is how many classes the predictor had before it met these rows. One that is
    ``only_score`` has no labels of its own, and predicts by the cutoff ½ unless another is picked.
    """

    classes: Array
    predicted: Array
    scores: Array | None = None
    score_name: str = "score"
    n_known: int | None = None
    only_score: bool = False
    answered: Array | None = None

    @classmethod
    def of_score(cls, score: Any, labels: list[Any], positive: Any, name: str) -> Self:
        """From one number for each row, which is higher the likelier ``positive`` is."""
        if positive is None:
            raise InputError(
                "A score needs positive= (in the shell, --positive): the label that high scores "
                "point to."
            )
        classes = np.array(labels)
        if len(classes) != 2 or positive not in classes.tolist():
            raise InputError(
                f"A score tells positive={positive!r} from one other label, but the labels are "
                f"{classes.tolist()[:10]}. Recode them as two."
            )
        score = as_labels(score, "the score", 1)
        score = finite_scores(score, score.shape)
        own = classes.tolist().index(positive)
        scores = np.column_stack([1 - score, score][:: 2 * own - 1])
        return cls(classes, np.where(score >= 0.5, own, 1 - own), scores, name, 2, only_score=True)

    @classmethod
    def of_labels(cls, predictions: Array, y: Array, known: Any = ()) -> Self:
        classes = np.array(merge(distinct(predictions, "the predictions"), distinct(y, "y"), known))
        return cls(classes, encode(predictions, classes))

    @property
    def labels(self) -> Array:
        return self.classes[self.predicted]

    def score_of(self, positive: int) -> Array:
        assert self.scores is not None
        return self.scores[:, positive]

    @property
    def confidence(self) -> Array:
        """The score of the class that is predicted."""
        assert self.scores is not None
        return self.scores[np.arange(len(self.predicted)), self.predicted]

    def cut(self, positive: int, cutoff: float) -> Self:
        """Positive exactly where its score is at least ``cutoff``; elsewhere the best other."""
        assert self.scores is not None
        others = np.where(np.arange(len(self.classes)) == positive, -np.inf, self.scores)
        otherwise = np.where(self.predicted == positive, others.argmax(axis=1), self.predicted)
        predicted = np.where(self.score_of(positive) >= cutoff, positive, otherwise)
        return replace(self, predicted=predicted)

    def referring(self, below: float) -> Self:
        return replace(self, answered=self.confidence >= below)

    def operating(self, question: dict[str, Any]) -> Self:
        """With the thresholds that a certificate's ``question`` records."""
        outputs = self
        if "cutoff" in question:
            positive = self.classes.tolist().index(question["positive"])
            outputs = outputs.cut(positive, question["cutoff"]["value"])
        if "referral" in question:
            outputs = outputs.referring(question["referral"]["value"])
        return outputs

    def require_probabilities(self, remedy: str) -> None:
        assert self.scores is not None
        if not (self.scores.min() >= 0 and self.scores.max() <= 1):
            raise InputError(f"The scores must lie between 0 and 1 here, and do not. {remedy}")


def finite_scores(scores: Any, shape: tuple[int, ...]) -> Array:
    try:
        array = np.asarray(scores, dtype=float)
    except (TypeError, ValueError):
        raise InputError("The scores must be numbers; labels cannot carry a threshold.") from None
    if array.shape != shape or not np.isfinite(array).all():
        raise InputError(
            f"The scores must be finite numbers in the shape {shape}; they have the shape "
            f"{array.shape}, and {np.count_nonzero(~np.isfinite(array)):,} are missing or infinite."
        )
    return array
