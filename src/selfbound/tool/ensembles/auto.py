"""``algorithm="auto"``: the voters' rows name the candidates, and those share δ."""

import numpy as np

from selfbound.core.methods import drafting
from selfbound.core.methods.selection import lowest_vote
from selfbound.core.vote import DraftVote, Vote
from selfbound.core.votes.sample import Sample
from selfbound.tool.ensembles.growing import Grown, Recipe
from selfbound.tool.ensembles.rehearsal import Rehearsal

# The share of δ for each way to learn weights on the certifying rows. They pay several nats
# anyway, so a small share costs them little, and the hold-out bound keeps nearly all of δ.
_LEARNERS = {"sparse": 0.05, "dirichlet_draw": 0.05}
# Among this few, cross-validation finds the good voters, and learned weights cannot win.
_FEW_VOTERS = 10


def weigh(
    sample: Sample,
    recipe: Recipe,
    grown: Grown,
    rehearsal: Rehearsal,
    *,
    may_learn: bool,
    delta: float,
    seed: int,
) -> DraftVote:
    """The candidate with the lowest certificate. Unless ``may_learn``, there is only one."""
    rehearsed = recipe.is_list and recipe.needs_rows and sample.n_voters > 1
    weights = rehearsal.cross_validated_weights(recipe) if rehearsed else grown.weights
    if not may_learn or sample.n_voters <= (_FEW_VOTERS if rehearsed else 1):
        return _hold_out(sample, weights, delta)

    fixed = {"holdout": weights}
    if recipe.needs_rows and (selected := rehearsal.selected_weights(grown, weights)) is not None:
        fixed["holdout of selected voters"] = selected
    each = delta * (1 - sum(_LEARNERS.values())) / len(fixed)
    votes = {name: _hold_out(sample, weights, each) for name, weights in fixed.items()}
    for name, share in _LEARNERS.items():
        votes[name] = drafting.learn(sample, name, delta=delta * share, random_state=seed)
    return lowest_vote(delta, votes)


def _hold_out(sample: Sample, weights: np.ndarray, delta: float) -> DraftVote:
    draft = drafting.certify(sample, weights, method="holdout", delta=delta, weights_fixed=True)
    return DraftVote(Vote(weights=np.array(draft.weights), classes=sample.classes), draft)
