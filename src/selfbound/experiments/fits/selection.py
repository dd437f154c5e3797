"""The result of a fit with ``select``: that of its candidate with the lowest bound."""

from dataclasses import replace

from selfbound.core.certificate import Draft
from selfbound.core.vote import Vote
from selfbound.errors import InputError
from selfbound.experiments.config.settings import Fit
from selfbound.experiments.results.records import Record

OTHER_CANDIDATES = "the other candidates of select"


def lowest(fit: Fit, candidates: list[list[Record]]) -> list[Record]:
    """``candidates`` holds the records of each of ``fit.candidates``. The first wins a tie.

    Each had an equal share of δ, so all their bounds hold together, and the lowest with them.
    """
    bounds = {i: records[0]["row"]["bound"] for i, records in enumerate(candidates)}
    bounds = {i: bound for i, bound in bounds.items() if bound is not None}
    if not bounds:
        reason = candidates[0][0]["row"]["protocol"]
        raise InputError(f"`select` needs bounds to choose by, and there is none: {reason}.")
    best = min(bounds, key=bounds.__getitem__)
    columns = {f"chosen.{key}": value for key, value in fit.points[best].items()}
    columns |= {"candidates": len(candidates), "delta_spent": fit.candidates[best].delta}
    columns["delta"] = fit.delta
    seconds = sum(records[0]["row"]["seconds"] for records in candidates)
    own, *further = (
        record
        | {"settings": fit.as_stored(), "row": record["row"] | columns}
        | (_at_the_whole_delta(record, fit.delta) if len(candidates) > 1 else {})
        for record in candidates[best]
    )
    return [own | {"row": own["row"] | {"seconds": seconds}}, *further]


def _at_the_whole_delta(record: Record, delta: float) -> Record:
    """Once it is chosen, a certificate may no longer claim the confidence of its own share."""
    if record["certificate"] is None:
        return {}
    vote = Vote.from_dict(record["vote"])
    draft = Draft(**vars(vote.certificate))
    certificate = draft.sharing(delta, {OTHER_CANDIDATES: delta - draft.delta}).issue()
    stored = replace(vote, certificate=certificate).to_dict()
    return {"vote": stored, "certificate": stored["certificate"]}
