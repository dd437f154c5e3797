"""Everything that one fit made."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np

from selfbound.core.bounds.values import TIE
from selfbound.core.certificate import Certificate, Ingredients
from selfbound.core.claims.outputs import Outputs
from selfbound.core.vote import Vote
from selfbound.core.votes.metadata import Metadata
from selfbound.tool.columns.inputs import count_rows
from selfbound.tool.columns.reading import Reader, cells_digest
from selfbound.tool.ensembles.panel import Panel, positions
from selfbound.tool.model_file.fingerprints import (
    has_data_fingerprint,
    has_fingerprint,
    holds_library_function,
    model_fingerprint,
)
from selfbound.tool.splitting import Split

# The name of the score where voters have their own. Otherwise it is "predict_proba".
OWN_SCORES = "predict_proba, from its voters' own scores"


@dataclass(frozen=True, kw_only=True, eq=False)
class Predictor:
    """The classifier, saving, verifying, the command line and the page all work from this.

    Its methods take features, which ``reader`` makes of a user's rows.
    """

    reader: Reader
    panel: Panel
    voter_names: list[str]
    classes: np.ndarray  # in the order that breaks ties
    vote: Vote  # over positions in ``classes``
    split: Split
    algorithm: str  # the one that was used, also under "auto"
    settings: dict[str, Any] = field(default_factory=dict)  # of the fit, as plain values
    # The certificate's question, if that puts a threshold on the scores.
    thresholds: dict[str, Any] = field(default_factory=dict)

    @property
    def certificate(self) -> Certificate:
        """Raises ``NoCertificate`` if the guards withheld it."""
        assert self.vote.certificate is not None
        return self.vote.certificate

    def votes(self, features: Any, n_jobs: int | None = None) -> np.ndarray:
        """For each row and voter, a position in ``classes``."""
        return self.panel.votes(features, as_voters_know(self.classes), n_jobs)

    def scores(self, features: Any, n_jobs: int | None = None) -> np.ndarray:
        """Each class's share of the vote, or a blend's score. The first of the largest wins."""
        if self.panel.blend and not self.vote.negations:
            return self.panel.scores(features, as_voters_know(self.classes), n_jobs)
        shares = self.vote.shares(self.votes(features, n_jobs))
        top = shares.max(axis=1, keepdims=True)
        return np.where(shares >= top - TIE, top, shares).clip(0, 1)

    def outputs(self, features: Any, n_jobs: int | None = None) -> Outputs:
        """The predictions before any threshold, with the scores that thresholds apply to."""
        scores, name = self.scores(features, n_jobs), self.thresholds.get("score", "predict_proba")
        predicted = scores.argmax(axis=1)
        if name == OWN_SCORES:
            scores = self.panel.own_scores(
                features, as_voters_know(self.classes), self.vote.weights
            )
        # The last digits of a sum can depend on the batch, and must not decide a tied score.
        return Outputs(self.classes, predicted, scores.round(10), name)

    def answers(self, features: Any, n_jobs: int | None = None) -> np.ndarray:
        if "referral" not in self.thresholds:
            return np.ones(count_rows(features), dtype=bool)
        return np.asarray(self.outputs(features, n_jobs).operating(self.thresholds).answered)

    def predict(self, features: Any, n_jobs: int | None = None) -> np.ndarray:
        if self.thresholds:
            return self.outputs(features, n_jobs).operating(self.thresholds).labels
        return self.classes[self.vote.predict(self.votes(features, n_jobs))]

    def seen(self, features: Any, metadata: Metadata | None = None) -> np.ndarray:
        """Which rows were given to the fit, or are of its subjects. Chance repeats are not."""
        seen, subjects = self.panel.knows(features), self.panel.known_subjects
        return seen | subjects.among_subjects(metadata) if subjects and metadata else seen

    def positions(self, labels: np.ndarray) -> np.ndarray:
        return positions(labels, self.classes).astype(np.intp)

    def fingerprint(self) -> str:
        """Of everything that ``predict`` depends on."""
        return model_fingerprint(self._deciding())

    def has_fingerprint(self, digest: str | None) -> bool:
        """Unlike a comparison with ``fingerprint``, this also knows those of earlier releases."""
        return has_fingerprint(self._deciding(), digest)

    @property
    def has_fragile_fingerprint(self) -> bool:
        """Releases 0.1.0 and 0.2.0, which both say 0.1.0, digested the code of library functions.

        Under another Python or scikit-learn, nothing can repeat such a digest.
        """
        is_released = self.certificate.versions.get("selfbound") == "0.1.0"
        return is_released and holds_library_function(self._deciding())

    @property
    def fits_certificate(self) -> bool:
        """As far as a fingerprint can tell."""
        digest = self.certificate.fingerprints["model"]
        return self.has_fingerprint(digest) or self.has_fragile_fingerprint

    def _deciding(self) -> list[Any]:
        from selfbound.tool.model_file.codec import deciding  # It builds this class.

        return deciding(self)

    def was_fitted_on(self, features: Any, y: np.ndarray, *, resaved: bool = False) -> bool:
        """``resaved`` rows went through a file or another library, and may have lost digits."""
        if has_data_fingerprint(features, y, self.certificate.fingerprints.get("data")):
            return True
        schema, cells = self.reader.schema, self.reader.cells
        return bool(
            resaved and schema and cells and cells == cells_digest(features, schema.columns, y)
        )


def thresholds_of(certificate: Ingredients | None) -> dict[str, Any]:
    return dict(certificate.question) if certificate and "score" in certificate.question else {}


def as_voters_know(classes: np.ndarray) -> np.ndarray:
    """Voters break ties in sorted order, so they learn classes in any other as positions."""
    return classes if (classes[:-1] < classes[1:]).all() else np.arange(len(classes))
