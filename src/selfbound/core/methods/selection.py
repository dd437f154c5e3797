"""Taking the lowest of several certificates, which is valid when they share δ."""

from dataclasses import replace
from math import fsum

from selfbound.core.certificate import Draft
from selfbound.core.vote import DraftVote


def lowest(delta: float, candidates: dict[str, Draft]) -> tuple[str, Draft]:
    """Each candidate must have been drafted at a share of ``delta`` that was fixed in advance."""
    split = {
        name if len(candidate.delta_split) == 1 else f"{name}/{inner}": share
        for name, candidate in candidates.items()
        for inner, share in candidate.delta_split.items()
    }
    if fsum(split.values()) > delta * (1 + 1e-14):
        raise RuntimeError(f"The shares {split} add up to more than delta = {delta}.")
    name = min(candidates, key=lambda name: candidates[name].raw_bound)
    winner = candidates[name]
    return name, replace(
        winner,
        delta=delta,
        delta_split=split,
        spent=name if len(winner.delta_split) == 1 else f"{name}/{winner.spent}",
        alternatives={other: c.raw_bound for other, c in candidates.items() if other != name},
    )


def lowest_vote(delta: float, candidates: dict[str, DraftVote]) -> DraftVote:
    name, draft = lowest(delta, {name: c.draft for name, c in candidates.items() if c.draft})
    return DraftVote(candidates[name].vote, draft)
