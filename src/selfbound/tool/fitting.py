"""One fit, the same from Python and from the shell: split, guard, train, weigh and certify."""

import json
import warnings
from collections.abc import Callable
from dataclasses import dataclass, field, fields, replace
from functools import cached_property
from typing import Any

import numpy as np
import sklearn

from selfbound.core.certificate import Draft
from selfbound.core.claims.independence import correlated_errors, settled
from selfbound.core.claims.joint import require_feasible, warn_of_rare_class, with_claims
from selfbound.core.claims.outputs import Outputs
from selfbound.core.claims.rates import HeldOut
from selfbound.core.claims.request import Request
from selfbound.core.methods import arguments, drafting
from selfbound.core.methods.registry import METHODS
from selfbound.core.vote import DraftVote
from selfbound.core.votes.labels import distinct, settle_classes
from selfbound.core.votes.metadata import Metadata
from selfbound.core.votes.sample import Sample
from selfbound.errors import InputError, NoCertificate
from selfbound.files import picked
from selfbound.tool.columns import Table
from selfbound.tool.columns.inputs import take_rows
from selfbound.tool.ensembles import out_of_bag
from selfbound.tool.ensembles.memory import require_room_for_trees
from selfbound.tool.ensembles.panel import members_of, positions, unwrap
from selfbound.tool.ensembles.training import FittedVoters, VoterSpec
from selfbound.tool.ensembles.weighing import TrainingSet, weigh
from selfbound.tool.guards.behaviour import require_no_record_number, require_repeatable
from selfbound.tool.guards.copies import copied_units
from selfbound.tool.guards.dependence import require_independent
from selfbound.tool.guards.seen import require_first_to_see, require_unseen
from selfbound.tool.model_file.fingerprints import data_fingerprint
from selfbound.tool.predictor import OWN_SCORES, Predictor, as_voters_know, thresholds_of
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
    assume_independent: bool = False
    options: dict[str, Any] | None = None
    n_jobs: int | None = None
    positive: Any = None
    min_sensitivity: float | None = None
    max_error: float | None = None

    def __post_init__(self) -> None:
        method = METHODS[arguments.checked_choice(self.algorithm, "algorithm", METHODS)]
        arguments.checked_delta(self.delta)
        arguments.checked_flag(self.assume_unseen, "assume_unseen")
        arguments.checked_flag(self.assume_independent, "assume_independent")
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
        spec = VoterSpec.of(self.voters, self.algorithm, self.out_of_bag, rng, self.n_jobs)
        return replace(spec, with_scores=self.request.needs_scores and spec.name is None)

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

    def fit(
        self, table: Table, split: Split, *, estimator: Any = None, shell: bool = False
    ) -> Predictor:
        """Where a guard withholds the certificate, the ``shell`` stops; Python still predicts.

        ``estimator`` is the classifier that is being fitted, perhaps by a search or a pipeline.
        """
        X, y, order, metadata = table.features, table.labels, table.order, table.metadata
        self.request.positive_among(np.unique(y))
        split = self._holding_out_copies(table, split)
        verdict = self._guarded(table, split, estimator, shell)
        self._require_feasible(table, split)
        if order is not None:
            y = as_voters_know(order)[positions(y, order)]
        X_voters, y_voters = take_rows(X, split.voter_rows), y[split.voter_rows]
        X_certify, y_certify = take_rows(X, split.certifying_rows), y[split.certifying_rows]
        require_room_for_trees(self.spec, X_voters, y_voters, len(y))

        units = metadata.units[split.voter_rows]
        subjects = None if metadata.n_units == metadata.n_rows else units
        fitted = self.spec.fit(X_voters, y_voters, blind=self.out_of_bag, units=subjects)
        classes = settle_classes(fitted.panel.classes, distinct(y, "y"), None)
        votes = fitted.panel.votes(X_certify, classes, self.n_jobs)
        if not fitted.panel.is_plain:
            require_repeatable(lambda batch: fitted.panel.votes(batch, classes), X_certify)
        if self.out_of_bag:
            forest = out_of_bag.bagged_forest(fitted.models[0])
            if not self.spec.needs_rows:
                out_of_bag.require_training_rows(forest, X, y)
            split = replace(split, oob_mask=out_of_bag.out_of_bag_mask(forest, len(y)))

        truth = np.searchsorted(classes, y_certify)
        sample = Sample(votes, truth, range(len(classes)), split.oob_mask)
        training = TrainingSet(X_voters, y_voters, classes, units)
        weighed = self._weigh(sample, fitted, training, metadata, split)
        if weighed.draft is None or (weighed.vote.negations and len(fitted.panel.classes) < 2):
            raise InputError(f"{self.algorithm} cannot certify these voters; use algorithm='auto'.")
        own_scores = self.request.needs_scores and fitted.panel.has_own_scores
        predictor = Predictor(
            reader=table.reader,
            panel=fitted.panel.knowing(X, metadata, self._shaping_rows(split, weighed.draft)),
            voter_names=fitted.names,
            classes=classes if order is None else order,
            vote=weighed.vote,
            split=split,
            algorithm=weighed.draft.method if self.algorithm == "auto" else self.algorithm,
            settings=plain_settings(picked(self, self.parameters())),
            thresholds={"score": OWN_SCORES} if own_scores else {},
        )
        held_out = self._held_out(predictor, table, split.certifying_rows, votes)
        if fitted.frozen and not self.out_of_bag:
            self._guard_frozen(fitted.frozen, predictor, table, held_out, verdict)
        return self._certified(predictor, weighed.draft, table, held_out, verdict)

    def _holding_out_copies(self, table: Table, split: Split) -> Split:
        """Exact copies are certified both ways, where the predictor can be fixed beforehand."""
        can = self.algorithm in ("auto", "holdout") and not self.out_of_bag
        can &= not (self.assume_independent or table.metadata.declared)
        if split.kind == "all":
            # The certifying rows decide here, so they may raise a bound but not pick its method.
            n_voters = sum(len(members_of(unwrap(model)[1])) for model in self.spec.models)
            can &= self.min_sensitivity is None and (self.algorithm == "holdout" or n_voters == 1)
        units = copied_units(table.features, table.labels, split.deciding_rows) if can else None
        return split if units is None else split.holding_out_copies(units)

    def _guarded(self, table: Table, split: Split, estimator: Any, shell: bool) -> "_Verdict":
        """The guards that need no fitted voter."""
        verdict = _Verdict(shell)
        verdict.ask(require_first_to_see, estimator, self.assume_unseen)
        verdict.ask(
            require_independent,
            table.features if table.frame is None else table.frame,
            table.labels,
            table.metadata,
            self.assume_independent,
            shell=shell,
            trains=self.spec.needs_rows,
            others=table.others,
            both_ways=split.distinct_rows is not None,
        )
        return verdict

    def _require_feasible(self, table: Table, split: Split) -> None:
        trained = np.unique(table.labels[split.deciding_rows])
        if len(trained) == 1 and self.spec.needs_rows:
            warnings.warn(
                f"All the training rows are of the class {trained.tolist()[0]!r}, so the model "
                "predicts no other. Collect more rows of the other classes.",
                stacklevel=2,
            )
        # Only two classes without copies allow the cutoff that needs the fewest positives.
        n_classes = len(trained) if split.distinct_rows is None else 0
        for rows in (split.certifying_rows, split.distinct_rows):
            if rows is not None:
                metadata = table.metadata.take(rows)
                require_feasible(self.request, table.labels[rows], metadata, self.delta, n_classes)

    def _shaping_rows(self, split: Split, draft: Draft) -> np.ndarray:
        """Rows that shaped the voters, the weights or a threshold cannot certify them again."""
        is_fixed = list(draft.delta_split) == ["holdout"] and not self.request.needs_scores
        shaped = np.ones(split.n_rows, dtype=bool)
        shaped[split.certifying_rows] = self.out_of_bag or not is_fixed
        return shaped

    def _held_out(
        self, predictor: Predictor, table: Table, rows: np.ndarray, votes: Any = None
    ) -> HeldOut:
        if self.request.needs_scores or votes is None:
            outputs = predictor.outputs(take_rows(table.features, rows), self.n_jobs)
            outputs = replace(outputs, n_known=len(predictor.panel.classes))
        else:
            outputs = Outputs(predictor.classes, predictor.vote.predict(votes, random_state=0))
        metadata = table.metadata.take(rows, predictor.split.voter_rows)
        return HeldOut(outputs, predictor.positions(table.labels[rows]), metadata)

    def _guard_frozen(
        self,
        models: list[Any],
        predictor: Predictor,
        table: Table,
        held_out: HeldOut,
        verdict: "_Verdict",
    ) -> None:
        """The guards of ``certify_model``, for voters that were fitted elsewhere."""
        X, y, rows = table.features, table.labels, predictor.split.certifying_rows
        wrong = np.full(len(y), np.nan)
        wrong[rows] = held_out.outcomes("error")[1]
        verdict.statements.append(
            require_unseen(
                models, X, y, table.metadata, wrong, self.assume_unseen, only_frozen=True
            )
        )

        def errs(batch: Any) -> np.ndarray:
            return np.asarray(predictor.outputs(batch, self.n_jobs).labels != y[rows])

        verdict.ask(require_no_record_number, errs, take_rows(X, rows), self.assume_independent)

    def _certified(
        self,
        predictor: Predictor,
        draft: Draft,
        table: Table,
        held_out: HeldOut,
        verdict: "_Verdict",
    ) -> Predictor:
        """With its thresholds, and with its certificate or the reason why it has none."""
        split, of_copies = predictor.split, None
        if split.distinct_rows is not None:
            of_copies = self._held_out(predictor, table, split.distinct_rows)
        draft = with_claims(draft, *held_out, self.request, of_copies).of_kind("fit")
        predictor = replace(predictor, thresholds=thresholds_of(draft))
        wrong = held_out.operating(draft.question).outcomes("error")[1]
        spells = correlated_errors(wrong, held_out.truth, held_out.metadata)
        verdict.ask(settled, spells, self.assume_independent)
        if verdict.withheld:
            return replace(predictor, vote=replace(predictor.vote, withheld=verdict.withheld))

        if self.positive is None:
            seen = None if self.out_of_bag else wrong
            warn_of_rare_class(table.labels, split.certifying_rows, seen)
        for statements in verdict.statements:
            draft = draft.adding(statements)
        data = data_fingerprint(table.features, table.labels)
        vote = DraftVote(predictor.vote, draft).issue(
            fingerprints={"data": data, "model": predictor.fingerprint()} | table.fingerprints,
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

    def _weigh(
        self,
        sample: Sample,
        fitted: FittedVoters,
        training: TrainingSet,
        metadata: Metadata,
        split: Split,
    ) -> DraftVote:
        seed = int(stream(self.seed, "learner").integers(2**53))
        if self.out_of_bag or self.algorithm not in ("auto", "holdout"):
            options = self.options or {}
            return drafting.learn(
                sample, self.algorithm, delta=self.delta, random_state=seed, **options
            )
        # The forest's trees are strong and alike, so the hold-out bound gets all of δ.
        may_learn = self.algorithm == "auto" and self.spec.name != "forest"
        may_learn &= split.distinct_rows is None and not self.request.needs_claims(metadata)
        return weigh(
            sample, self.spec, fitted, training, may_learn=may_learn, delta=self.delta, seed=seed
        )


@dataclass
class _Verdict:
    """What the guards have said so far: the statements to record, or the first refusal."""

    stops: bool
    statements: list[dict[str, Any]] = field(default_factory=list)
    withheld: str | None = None

    def ask(self, guard: Callable[..., dict[str, Any]], *given: Any, **options: Any) -> None:
        if self.withheld:
            return
        try:
            self.statements.append(guard(*given, **options))
        except NoCertificate as refusal:
            if self.stops:
                raise
            self.withheld = str(refusal)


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
