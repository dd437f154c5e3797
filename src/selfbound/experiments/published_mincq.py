"""MinCq's bound as Viallard et al. (2021) print it. It is no certificate, so it lives here."""

from dataclasses import replace
from typing import Any

from selfbound import api
from selfbound.bounds.cbound import lacasse
from selfbound.vote import Vote
from selfbound.votes.sample import Sample

_MARGINS_TRIED = 20


def learn(votes: Any, y: Any, *, delta: float, **options: Any) -> Vote:
    """The library's MinCq vote, with the published bound in place of its certificate."""
    vote = api.learn(votes, y, "mincq", delta=delta, **options)
    moments = vote.moments(Sample(votes, y))
    bound = lacasse(moments.gibbs_risk, moments.joint_error, 0.0, len(y), delta / _MARGINS_TRIED)
    uncertified = {
        "method": "lacasse",
        "bound": bound.value,
        "kl": 0.0,
        "protocol": "KL is taken as 0, for which no proof is known",
    }
    return replace(vote, certificate=None, details={**vote.details, "uncertified": uncertified})
