"""What happens on the certifying rows. Every choice made here is paid for with a share of δ."""

from dataclasses import replace
from typing import Any

import numpy as np

from selfbound.api import certify, learn
from selfbound.methods.selection import lowest
from selfbound.vote import Vote
from selfbound.votes.sample import Sample

# The share of δ for each way to learn weights. They pay a penalty of several nats anyway, so a
# small share costs them little, and the hold-out bound keeps nearly all of δ.
_LEARNERS = {"sparse": 0.05, "dirichlet_draw": 0.05}


def hold_out(sample: Sample, weights: np.ndarray, delta: float) -> Vote:
    """Certify weights that were fixed without these rows."""
    certificate = certify(sample, None, weights, method="holdout", delta=delta, weights_fixed=True)
    return Vote(
        weights=np.array(certificate.weights), classes=sample.classes, certificate=certificate
    )


def hold_out_or_learn(sample: Sample, weights: np.ndarray, delta: float, seed: int) -> Vote:
    """The fixed ``weights``, or weights learned on these rows: whichever certifies lower."""
    votes = {"holdout": hold_out(sample, weights, delta * (1 - sum(_LEARNERS.values())))}
    for name, share in _LEARNERS.items():
        votes[name] = learn(sample, None, name, delta=delta * share, random_state=seed)
    certificates: dict[str, Any] = {name: vote.certificate for name, vote in votes.items()}
    name, certificate = lowest(delta, certificates)
    return replace(votes[name], certificate=certificate)
