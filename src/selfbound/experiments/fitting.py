"""One fit: settings and votes in, result records out. It calls the library as any user would."""

import time
from dataclasses import replace
from functools import lru_cache
from typing import Any

import numpy as np

from selfbound.api import certify, learn, learn_halves
from selfbound.bounds.values import Array
from selfbound.errors import InputError
from selfbound.experiments.cache import stable_seed
from selfbound.experiments.code import import_function
from selfbound.experiments.published_mincq import published_columns
from selfbound.experiments.records import Record, new_record
from selfbound.experiments.settings import Settings
from selfbound.experiments.votes import Votes
from selfbound.vote import Vote
from selfbound.votes.pairs import Moments
from selfbound.votes.sample import Sample

COLUMNS = (
    *("dataset", "dataset_title", "voters", "algorithm", "certificate", "seed", "solver", "method"),
    *("delta", "covers", "certified", "protocol", "status", "test_risk", "bound", "train_risk"),
    *("test_half_error", "gibbs_risk", "joint_error", "disagreement", "kl", "m", "n_voters"),
    *("n_train", "n_test", "n_features", "n_classes", "converged", "seconds", "grow_seconds"),
    *("fingerprint", "error"),
)
_TIE_TOLERANCE = 1e-12


def fit(settings: Settings, votes: Votes) -> list[Record]:
    """A record for the learned vote, then one for each entry of `also_certify`."""
    votes = _cut(votes, **settings["use"])
    start = time.perf_counter()
    vote = _learn(settings, votes)
    records = [_record(settings, votes, vote, "own", time.perf_counter() - start)]
    for label, request in settings["algorithm"]["also_certify"].items():
        start = time.perf_counter()
        again = _certified(vote.weights, settings, votes, **request)
        again = replace(again, solver=vote.solver, converged=vote.converged)
        records.append(_record(settings, votes, again, label, time.perf_counter() - start))
    return records


def failed_record(settings: Settings, error: Exception) -> Record:
    row = {"status": "failed", "error": str(error) or repr(error), "certified": False}
    row = {**_blank_row(settings, "own"), **row}
    return new_record(settings, row, vote=None, certificate=None)


def _learn(settings: Settings, votes: Votes) -> Vote:
    algorithm = settings["algorithm"]
    name, solver = algorithm["learn"], algorithm["solver"]
    seed = stable_seed(settings["dataset"]["name"], name, settings["seed"], settings["draw"])
    options = {"delta": settings["delta"], "classes": votes.classes, "random_state": seed}
    options |= algorithm["options"] | (algorithm[solver] if solver in ("paper", "adam") else {})
    if "." in name:
        _refuse_halves(votes, name)
        if votes.oob_mask is not None:
            options["oob_mask"] = votes.oob_mask.copy()
        # Copies: the votes are shared with later fits, and with the certificate.
        learned = import_function(name)(votes.votes.copy(), votes.y.copy(), **options)
        if learned is None:
            raise InputError(f"{name} must return a weight for each voter, or a Vote.")
        if isinstance(learned, Vote):
            return learned
        return _certified(learned, settings, votes, algorithm["method"])
    if (middle := votes.first_half) is None:
        return learn(_sample(votes), None, name, solver=solver, **options)
    first, second = np.hsplit(votes.votes, 2)
    halves = (first[:middle], votes.y[:middle]), (second[middle:], votes.y[middle:])
    return learn_halves(*halves, name, solver=solver, **options)


def _certified(
    weights: Array, settings: Settings, votes: Votes, method: str, options: Settings | None = None
) -> Vote:
    _refuse_halves(votes, "also_certify")
    certificate = certify(
        _sample(votes), None, weights, method=method, delta=settings["delta"], **(options or {})
    )
    if certificate.covers != "vote":
        raise InputError(f"Here {method} must certify a fixed vote: set its `stochastic: false`.")
    return Vote(
        weights=np.array(certificate.weights), classes=votes.classes, certificate=certificate
    )


# Neighbouring fits often meet the same votes, and then share one pass over them.
_cut = lru_cache(maxsize=1)(Votes.cut)


@lru_cache(maxsize=1)
def _sample(votes: Votes) -> Sample:
    return Sample(votes.votes, votes.y, votes.classes, votes.oob_mask)


def _refuse_halves(votes: Votes, what: str) -> None:
    if votes.first_half is not None:
        raise InputError(f"{what} needs one bound sample, not two halves. Use voters=forest.")


def _record(settings: Settings, votes: Votes, vote: Vote, label: str, seconds: float) -> Record:
    row = _blank_row(settings, label) | votes.columns | _measurements(votes, vote)
    row |= {"status": "ok", "seconds": seconds, "converged": vote.converged}
    row["solver"] = vote.solver or row["solver"]
    row["covers"] = "stochastic vote" if vote.stochastic else "vote"
    if certificate := vote.certificate:
        row |= {"method": certificate.method, "covers": certificate.covers}
        row |= {"bound": certificate.raw_bound, "m": certificate.n_samples}
    else:
        row["protocol"] = "the method gives no certificate"
    if settings["algorithm"]["published_bound"] and label == "own":
        row |= published_columns(row)
    row["protocol"] = "; ".join(filter(None, [row["protocol"], votes.protocol])) or None
    row["certified"] = row["protocol"] is None
    if not row["certified"]:
        vote = replace(vote, certificate=None)  # its number is in the row, marked as what it is
    stored = vote.to_dict()
    return new_record(settings, row, vote=stored, certificate=stored["certificate"])


def _blank_row(settings: Settings, label: str) -> dict[str, Any]:
    return dict.fromkeys(COLUMNS) | {
        **{group: settings[group]["name"] for group in ("dataset", "voters", "algorithm")},
        "dataset_title": settings["dataset"].get("title"),
        "certificate": label,
        "seed": settings["seed"],
        "solver": settings["algorithm"]["solver"],
        "delta": settings["delta"],
    }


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
    right = vote.shares(votes)[np.arange(len(y)), np.searchsorted(vote.classes, y)]
    return float(np.mean(right <= 0.5 + _TIE_TOLERANCE))
