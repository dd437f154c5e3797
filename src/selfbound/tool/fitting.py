"""One fit, the same from Python and from the shell: split, grow, weigh and certify."""

import json
from dataclasses import dataclass, fields, replace
from functools import cached_property
from typing import Any

import numpy as np
import sklearn

from selfbound.core.certificate import Draft
from selfbound.core.claims.joint import warn_of_rare_class, with_claims
from selfbound.core.claims.outputs import Outputs
from selfbound.core.claims.request import Request
from selfbound.core.methods import arguments, drafting
from selfbound.core.methods.registry import METHODS
from selfbound.core.vote import DraftVote
from selfbound.core.votes.labels import distinct, merge, settle_classes
from selfbound.core.votes.metadata import Metadata
from selfbound.core.votes.sample import Sample
from selfbound.errors import InputError
from selfbound.files import picked
from selfbound.tool.columns import Table
from selfbound.tool.columns.inputs import take_rows
from selfbound.tool.ensembles import out_of_bag
from selfbound.tool.ensembles.memory import require_room_for_trees
from selfbound.tool.ensembles.panel import positions
from selfbound.tool.ensembles.training import FittedVoters, VoterSpec
from selfbound.tool.ensembles.weighing import TrainingSet, weigh
from selfbound.tool.guards.leaks import require_unseen
from selfbound.tool.guards.repeatable import require_repeatable
from selfbound.tool.model_file.fingerprints import data_fingerprint
from selfbound.tool.predictor import Predictor, as_voters_know, thresholds_of
from selfbound.tool.splitting import Split, stream


@dataclass(frozen=True, kw_only=True)
class Plan:
    """The parameters of ``SelfBoundingClassifier``, checked before any long work."""

    voters: Any = None
    algorithm: str = "auto"
    delta: float = 0.05
    random_state: Any = None
    certify_size: Any = "auto"
    out_of_bag: bool = False
    assume_unseen: bool = False
    options: dict[str, Any] | None = None
    n_jobs: int | None = None
    positive: Any = None
    min_sensitivity: float | None = None
    max_error: float | None = None

    def __post_init__(self) -> None:
        method = METHODS[arguments.checked_choice(self.algorithm, "algorithm", METHODS)]
        arguments.checked_delta(self.delta)
        arguments.checked_flag(self.assume_unseen, "assume_unseen")
        if not isinstance(self.options, dict | None):
            raise InputError(f"options must be a dict or None; got {self.options!r}.")
        if self.options and self.algorithm in ("auto", "holdout"):
            raise InputError(f"algorithm={self.algorithm!r} takes no options; name another.")
        own = {k: v for k, v in (self.options or {}).items() if k not in ("solver", "prior")}
        arguments.checked_options(own, method.learn, self.algorithm)
        arguments.checked_flag(self.out_of_bag, "out_of_bag")
        self._require_fit_for(Metadata(0))

    @classmethod
    def parameters(cls) -> list[str]:
        return [item.name for item in fields(cls)]

    @cached_property
    def seed(self) -> int:
        return arguments.checked_seed(self.random_state)

    @cached_property
    def spec(self) -> VoterSpec:
        rng = stream(self.seed, "voters")
        return VoterSpec.of(self.voters, self.algorithm, self.out_of_bag, rng, self.n_jobs)

    @cached_property
    def request(self) -> Request:
        return Request.read(self.positive, self.min_sensitivity, self.max_error)

    def split(self, n_rows: int, metadata: Metadata | None = None) -> Split:
        metadata = metadata or Metadata(n_rows)
        self._require_fit_for(metadata)
        if self.out_of_bag:
            return Split.bagged(n_rows)
        if not self.spec.needs_rows:
            return Split.certifying_all(n_rows)
        return Split.of_metadata(metadata, self.certify_size, self.seed)

    def fit(self, table: Table, split: Split) -> Predictor:
        X, y, order = table.features, table.labels, table.order
        metadata = table.metadata
        self.request.positive_among(np.unique(y))
        if order is not None:
            y = as_voters_know(order)[positions(y, order)]
        X_voters, y_voters = take_rows(X, split.voter_rows), y[split.voter_rows]
        X_certify, y_certify = take_rows(X, split.certifying_rows), y[split.certifying_rows]
        require_room_for_trees(self.spec, X_voters, y_voters, len(y))

        units = metadata.units[split.voter_rows]
        subjects = None if metadata.n_units == metadata.n_rows else units
        fitted = self.spec.fit(X_voters, y_voters, blind=self.out_of_bag, units=subjects)
        voted = merge(*(group.classes.tolist() for group in fitted.panel.groups))
        classes = settle_classes(voted, distinct(y, "y"), None)
        votes = fitted.panel.votes(X_certify, classes, self.n_jobs)
        if not fitted.panel.is_plain:
            require_repeatable(lambda batch: fitted.panel.votes(batch, classes), X_certify)
        statements: dict[str, Any] = {}
        if self.out_of_bag:
            forest = out_of_bag.bagged_forest(fitted.models[0])
            if not self.spec.needs_rows:
                out_of_bag.require_training_rows(forest, X, y)
            split = replace(split, oob_mask=out_of_bag.out_of_bag_mask(forest, len(y)))
        elif fitted.frozen:
            statements = require_unseen(fitted.frozen, X, y, self.assume_unseen, only_frozen=True)

        truth = np.searchsorted(classes, y_certify)
        sample = Sample(votes, truth, range(len(classes)), split.oob_mask)
        weighed = self._weigh(
            sample, fitted, TrainingSet(X_voters, y_voters, classes, units), metadata
        )
        if weighed.draft is None or (weighed.vote.negations and len(voted) < 2):
            raise InputError(f"{self.algorithm} cannot certify these voters; use algorithm='auto'.")
        # Rows that shaped the weights or a threshold cannot certify this predictor a second time.
        fixed = self.out_of_bag or list(weighed.draft.delta_split) == ["holdout"]
        fixed &= not self.request.needs_scores
        predictor = Predictor(
            reader=table.reader,
            panel=fitted.panel if fixed else fitted.panel.having_seen(X_certify),
            voter_names=fitted.names,
            classes=classes if order is None else order,
            vote=weighed.vote,
            split=split,
            algorithm=weighed.draft.method if self.algorithm == "auto" else self.algorithm,
            settings=plain_settings(picked(self, self.parameters())),
        )
        if self.request.needs_scores:
            outputs = replace(predictor.outputs(X_certify, self.n_jobs), n_known=len(voted))
        else:
            outputs = Outputs(predictor.classes, weighed.vote.predict(votes, random_state=0))
        draft = self._claims(weighed.draft, outputs, truth, table, split, metadata)
        weighed = DraftVote(weighed.vote, draft.of_kind("fit"))
        predictor = replace(predictor, thresholds=thresholds_of(draft))
        digests = {"data": data_fingerprint(X, table.labels), "model": predictor.fingerprint()}
        vote = weighed.issue(
            statements=statements,
            fingerprints=digests | table.fingerprints,
            versions={"scikit-learn": sklearn.__version__},
        )
        return replace(predictor, vote=vote)

    def _require_fit_for(self, metadata: Metadata) -> None:
        asks = self.request.needs_claims(metadata)
        if self.out_of_bag and (asks or metadata.declared):
            raise InputError(
                "Bags are drawn row by row, and certify the error alone. Leave out_of_bag off to "
                "use groups, time, by, positive or max_error."
            )
        if asks and self.algorithm not in ("auto", "holdout"):
            raise InputError(
                f"{self.algorithm} learns on the certifying rows, but groups, by, positive and "
                "max_error need a predictor that was fixed before. Leave the algorithm at 'auto'."
            )

    def _claims(
        self,
        draft: Draft,
        outputs: Outputs,
        truth: np.ndarray,
        table: Table,
        split: Split,
        metadata: Metadata,
    ) -> Draft:
        rows = split.certifying_rows
        if self.positive is None:
            wrong = None if self.out_of_bag else outputs.predicted != truth
            warn_of_rare_class(table.labels, rows, wrong)
        return with_claims(
            draft, outputs, truth, metadata.take(rows, split.voter_rows), self.request
        )

    def _weigh(
        self, sample: Sample, fitted: FittedVoters, training: TrainingSet, metadata: Metadata
    ) -> DraftVote:
        seed = int(stream(self.seed, "learner").integers(2**53))
        if self.out_of_bag or self.algorithm not in ("auto", "holdout"):
            options = self.options or {}
            return drafting.learn(
                sample, self.algorithm, delta=self.delta, random_state=seed, **options
            )
        # The forest's trees are strong and alike, so the hold-out bound gets all of δ.
        may_learn = self.algorithm == "auto" and self.spec.name != "forest"
        may_learn &= not self.request.needs_claims(metadata)
        return weigh(
            sample, self.spec, fitted, training, may_learn=may_learn, delta=self.delta, seed=seed
        )


def plain_settings(parameters: dict[str, Any]) -> dict[str, Any]:
    """What a saved model keeps of the classifier's parameters."""
    # Threads suit a machine, not a model.
    settings = {name: value for name, value in parameters.items() if name != "n_jobs"}
    if not isinstance(settings["random_state"], int | np.integer):
        settings["random_state"] = None
    # Unfitted voters are no part of the predictor, and would tie the file to scikit-learn.
    if not isinstance(settings["voters"], str | None):
        settings["voters"] = repr(settings["voters"])
    return dict(json.loads(json.dumps(settings, default=_plain)))


def _plain(value: Any) -> Any:
    array = np.asarray(value)
    return repr(value) if array.dtype == object and not array.ndim else array.tolist()
