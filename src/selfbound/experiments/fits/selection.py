"""The result of a fit with ``select``: that of its candidate with the lowest bound."""

from selfbound.errors import InputError
from selfbound.experiments.config.settings import Fit
from selfbound.experiments.results.records import Record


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
        record | {"settings": fit.as_stored(), "row": record["row"] | columns}
        for record in candidates[best]
    )
    return [own | {"row": own["row"] | {"seconds": seconds}}, *further]
