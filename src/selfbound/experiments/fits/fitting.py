"""One fit: settings and votes in, result records out. It calls the library as any user would."""

import time
from dataclasses import replace
from functools import lru_cache
from typing import Any

import numpy as np

from selfbound.core.api import certify, learn, learn_halves
from selfbound.core.bounds.values import Array
from selfbound.core.methods.registry import METHODS
from selfbound.core.vote import Vote
from selfbound.core.votes.pairs import Moments
from selfbound.core.votes.sample import Sample
from selfbound.errors import InputError
from selfbound.experiments.cache.cache import stable_seed
from selfbound.experiments.config.schema import Tree, with_number_keys
from selfbound.experiments.config.settings import ABSENT, AlsoCertify, Fit, select
from selfbound.experiments.fits.published import learning, mincq
from selfbound.experiments.fits.published.bounds import mincq_columns, restated
from selfbound.experiments.results.records import Record, new_record
from selfbound.experiments.voters.votes import Votes

COLUMNS = (
    *("dataset", "dataset_title", "voters", "algorithm", "certificate", "seed", "solver", "method"),
    *("delta", "covers", "certified", "protocol", "status", "test_risk", "bound", "train_risk"),
    *("test_half_error", "gibbs_risk", "joint_error", "disagreement", "kl", "m", "n_voters"),
    *("n_train", "n_test", "n_features", "n_classes", "converged", "seconds", "grow_seconds"),
    *("fingerprint", "error"),
)
_SETTINGS_COLUMNS = {
    **{group: f"{group}.name" for group in ("dataset", "voters", "algorithm")},
    **{"dataset_title": "dataset.title", "solver": "algorithm.solver"},
    **{"seed": "seed", "delta": "delta"},
}
_TIE_TOLERANCE = 1e-12


def fit(settings: Fit, votes: Votes) -> list[Record]:
    """A record for the learned vote, then one for each entry of `also_certify`."""
    assert not settings.candidates, "each candidate is a fit of its own"
    votes = _cut(votes, settings.use.rows, settings.use.voters)
    start, slips = time.perf_counter(), settings.algorithm.slips
    reason: str | None
    if settings.algorithm.bound:
        vote, reason, columns = _minimise_own_bound(settings, votes)
    elif slips.names and not slips.restates:
        (vote, columns), reason = _learn_with_slips(settings, votes), slips.protocol
        columns = {name: float(value) for name, value in columns.items()}
    else:
        (vote, reason), columns = _learn(settings, votes), {}
    record = _record(settings, votes, vote, "own", time.perf_counter() - start, reason)
    records = [record | {"row": record["row"] | columns}]
    if slips.restates:
        return [restated(records[0], settings.as_stored())]
    for label, also in settings.algorithm.also_certify.items():
        start = time.perf_counter()
        again = _certified(vote.weights, settings, votes, also)
        again = replace(again, solver=vote.solver, converged=vote.converged)
        records.append(_record(settings, votes, again, label, time.perf_counter() - start))
    return records


def failed_record(settings: Tree, error: BaseException) -> Record:
    """``settings`` may be those that could not be parsed."""
    message = str(error) if isinstance(error, InputError | OSError) else repr(error)
    row = _blank_row(settings, "own") | {"status": "failed", "error": message, "certified": False}
    return new_record(settings, row, vote=None, certificate=None)


def _learn(settings: Fit, votes: Votes) -> tuple[Vote, str | None]:
    """The vote, and why the certificate that it came with was taken from it."""
    algorithm, name = settings.algorithm, settings.algorithm.function
    seed = _seed(settings)
    options: Tree = {"delta": settings.delta, "classes": votes.classes, "random_state": seed}
    options |= _learned_prior(votes, name) | algorithm.options | algorithm.solver_options
    if algorithm.own:
        from selfbound.experiments.fits import own_learner

        _refuse_halves(votes, name)
        learned = own_learner.learn(name, votes, with_number_keys(options))
        if isinstance(learned, Vote):
            return own_learner.checked(learned, settings, votes)
        return _certified(learned, settings, votes, AlsoCertify(algorithm.method)), None
    if _is_published_mincq(settings, votes):
        return mincq.learn(votes.votes, votes.y, votes.classes, options.get("margin")), None
    if votes.first_half is None:
        return learn(_sample(votes), None, name, solver=algorithm.solver, **options), None
    first, second = _parts(votes)
    return learn_halves(first, second, name, solver=algorithm.solver, **options), None


def _is_published_mincq(settings: Fit, votes: Votes) -> bool:
    """Votes that MinCq cannot take are left to the library, which says why."""
    algorithm = settings.algorithm
    asked = algorithm.published_bound and (algorithm.learn, algorithm.solver) == ("mincq", "paper")
    plain = votes.first_half is None and votes.oob_mask is None and votes.abstain is None
    return asked and plain and len(votes.classes) == 2


def _minimise_own_bound(settings: Fit, votes: Votes) -> tuple[Vote, str, dict[str, Any]]:
    """A vote without a certificate, the reason for that, and the columns of the user's bound."""
    from selfbound.experiments.fits import own_bound

    algorithm, wrong = settings.algorithm, votes.votes != votes.y[:, None]
    if votes.abstain is not None:
        raise InputError("algorithm.bound needs voters that never abstain, such as trees.")
    name = algorithm.function
    objective = own_bound.Objective.of(name, algorithm.options, wrong, settings.delta, votes.prior)
    vote, bound, kl = own_bound.minimise(
        objective, _sample(votes), bool(algorithm.concave), _seed(settings)
    )
    return vote, own_bound.UNVERIFIED, {"method": name, "bound": bound, "kl": kl}


def _learn_with_slips(settings: Fit, votes: Votes) -> tuple[Vote, dict[str, Any]]:
    algorithm, test = settings.algorithm, learning.Labelled(votes.test_votes, votes.test_y)
    method = algorithm.function, algorithm.slips, algorithm.options
    return learning.learn(
        *method, _parts(votes), test, votes.classes, settings.delta, _seed(settings)
    )


def _seed(settings: Fit) -> int:
    name = settings.dataset["name"]
    return stable_seed(name, settings.algorithm.function, settings.seed, settings.draw)


def _parts(votes: Votes) -> list[learning.Labelled]:
    """The bound sample, or its two halves, each with the voters that have not seen it."""
    if (middle := votes.first_half) is None:
        return [learning.Labelled(votes.votes, votes.y)]
    first, second = np.hsplit(votes.votes, 2)
    halves = (first[:middle], votes.y[:middle]), (second[middle:], votes.y[middle:])
    return [learning.Labelled(*half) for half in halves]


def _certified(weights: Array, settings: Fit, votes: Votes, also: AlsoCertify) -> Vote:
    _refuse_halves(votes, "also_certify")
    method, options = also.method, _learned_prior(votes, also.method) | also.options
    certificate = certify(
        _sample(votes), None, weights, method=method, delta=settings.delta, **options
    )
    if certificate.covers != "vote":
        raise InputError(f"Here {method} must certify a fixed vote: set its `stochastic: false`.")
    return Vote(
        weights=np.array(certificate.weights),
        classes=votes.classes,
        certificate=certificate,
        abstain=votes.abstain,
    )


def _learned_prior(votes: Votes, method: str) -> Tree:
    """For the library's methods that take a prior."""
    if votes.prior is None:
        return {}
    return {"prior": votes.prior} if method in METHODS and METHODS[method].takes_prior else {}


# Neighbouring fits often meet the same votes, and then share one pass over them.
_cut = lru_cache(maxsize=1)(Votes.cut)


@lru_cache(maxsize=1)
def _sample(votes: Votes) -> Sample:
    return Sample(votes.votes, votes.y, votes.classes, votes.oob_mask, abstain=votes.abstain)


def _refuse_halves(votes: Votes, what: str) -> None:
    if votes.first_half is not None:
        raise InputError(f"{what} needs one bound sample, not two halves. Use voters=forest.")


def _record(
    settings: Fit, votes: Votes, vote: Vote, label: str, seconds: float, reason: str | None = None
) -> Record:
    row = _blank_row(settings.as_stored(), label) | votes.columns | _measurements(votes, vote)
    row |= {"status": "ok", "seconds": seconds, "converged": vote.converged}
    row["solver"] = vote.solver or row["solver"]
    row["covers"] = "stochastic vote" if vote.stochastic else "vote"
    if certificate := vote.certificate:
        row |= {"method": certificate.method, "covers": certificate.covers}
        row |= {"bound": certificate.raw_bound, "m": certificate.n_samples}
    else:
        row["protocol"] = reason or "the method gives no certificate"
    if settings.algorithm.published_bound and label == "own":
        row |= mincq_columns(row)
    row["protocol"] = "; ".join(filter(None, [row["protocol"], votes.protocol])) or None
    row["certified"] = row["protocol"] is None
    if not row["certified"]:
        vote = replace(vote, certificate=None)  # its number is in the row, marked as what it is
    stored = vote.to_dict()
    return new_record(settings.as_stored(), row, vote=stored, certificate=stored["certificate"])


def _blank_row(settings: Tree, label: str) -> dict[str, Any]:
    found = {column: select(settings, key) for column, key in _SETTINGS_COLUMNS.items()}
    known = {column: value for column, value in found.items() if value is not ABSENT}
    return dict.fromkeys(COLUMNS) | known | {"certificate": label}


def _measurements(votes: Votes, vote: Vote) -> dict[str, Any]:
    measured = {
        "test_risk": vote.risk(votes.test_votes, votes.test_y),
        "test_half_error": _half_error(vote, votes.test_votes, votes.test_y),
        "m": len(votes.y),
        "n_voters": votes.votes.shape[1],
    }
    if votes.first_half is not None or votes.oob_mask is not None:
        # Every row trained some of these voters, so only the certificate's own rates mean anything.
        statistics = vote.certificate.statistics if vote.certificate else {}
        return measured | {name: statistics.get(name) for name in Moments._fields}
    moments = vote.moments(_sample(votes))
    return measured | moments._asdict() | {"train_risk": vote.risk(votes.votes, votes.y)}


def _half_error(vote: Vote, votes: Array, y: Array) -> float:
    """How often the wrong voters hold at least half of the (mean) weights."""
    shares = vote.shares(votes)
    right = shares[np.arange(len(y)), np.searchsorted(vote.classes, y)]
    answering = 1 if vote.abstain is None else shares.sum(axis=1)
    return float(np.mean(right <= (0.5 + _TIE_TOLERANCE) * answering))
