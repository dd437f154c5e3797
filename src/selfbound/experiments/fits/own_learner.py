"""Calling a user's own learner, and checking what it returns."""

from dataclasses import replace
from inspect import signature
from typing import Any

import numpy as np

from selfbound.core.certificate import Certificate
from selfbound.core.methods.problem import normalised
from selfbound.core.vote import Vote
from selfbound.errors import InputError
from selfbound.experiments.cache.importing import import_function
from selfbound.experiments.config.schema import Tree
from selfbound.experiments.config.settings import Fit
from selfbound.experiments.voters.votes import Votes


def learn(function: str, votes: Votes, options: Tree) -> Any:
    """It gets copies: the votes are shared with later fits, and with the certificate."""
    options = options | {"classes": np.array(options["classes"])}
    if votes.oob_mask is not None:
        options["oob_mask"] = votes.oob_mask.copy()
    own = import_function(function)
    if votes.abstain is not None:
        options["abstain"] = votes.abstain
    if votes.prior is not None and "prior" in signature(own).parameters:
        options.setdefault("prior", votes.prior.copy())
    learned = own(votes.votes.copy(), votes.y.copy(), **options)
    n_voters = votes.votes.shape[1]
    if isinstance(learned, Vote) and learned.weights.size != n_voters * (1 + learned.negations):
        raise InputError(
            f"{function} returned a Vote that is not over the run's {n_voters} voters."
        )
    if learned is None:
        raise InputError(f"{function} must return a weight for each voter, or a Vote.")
    return learned


def checked(vote: Vote, fit: Fit, votes: Votes) -> tuple[Vote, str | None]:
    """The vote, or the vote without its certificate and the reason why that does not hold here."""
    if vote.certificate is None:
        return vote, None
    objection = _objection(vote, vote.certificate, fit, votes)
    return (replace(vote, certificate=None) if objection else vote), objection


def _objection(vote: Vote, certificate: Certificate, fit: Fit, votes: Votes) -> str | None:
    from selfbound.tool.verifying import verify

    if certificate.delta > fit.delta:
        return f"its certificate is at δ = {certificate.delta:g}, and the run at δ = {fit.delta:g}"
    if not _covers(certificate, vote, votes):
        return "its certificate is about another predictor than the vote that it returned"
    # Both are valid only if chosen without the rows, and the function has seen the rows.
    fixed = fit.algorithm.options.get("prior"), None if votes.prior is None else list(votes.prior)
    if _uneven(certificate.prior) and certificate.prior not in fixed:
        return "its prior may depend on the certifying rows; give it as algorithm.options.prior"
    learned = _uneven(certificate.weights) and not _is_prior(vote, votes)
    if certificate.method == "holdout" and learned:
        return "its hold-out bound is of weights that may depend on the certifying rows"
    try:
        given = {"oob_mask": votes.oob_mask, "classes": votes.classes, "abstain": votes.abstain}
        verify(certificate, votes.votes, votes.y, **given)
    except ValueError as error:
        return f"its certificate does not hold for the run's votes: {error}"
    return None


def _covers(certificate: Certificate, vote: Vote, votes: Votes) -> bool:
    alpha = certificate.parameters.get("alpha") if vote.stochastic else None
    return (
        certificate.weights == vote.weights.tolist()
        and (certificate.covers == "stochastic vote") == vote.stochastic
        and alpha == (None if vote.alpha is None else vote.alpha.tolist())
        and vote.first_half is None
        and vote.abstain == votes.abstain
        and bool(np.isin(vote.classes, votes.classes).all() and (np.diff(vote.classes) > 0).all())
    )


def _is_prior(vote: Vote, votes: Votes) -> bool:
    return votes.prior is not None and np.array_equal(vote.weights, normalised(votes.prior))


def _uneven(weights: list[float] | None) -> bool:
    return weights is not None and min(weights) != max(weights)
