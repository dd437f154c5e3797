"""The long targets never run in a test, so each kind of fit in them runs here on a few votes."""

from dataclasses import replace

import numpy as np
import pytest
from support import pipeline
from support.votes import noisy_votes

from selfbound.experiments.config.settings import Fit, Use
from selfbound.experiments.fits.fitting import fit
from selfbound.experiments.voters.votes import Votes


def kinds_of_fit(name):
    fits = [row.step.work for row in pipeline.plan(name).rows if isinstance(row.step.work, Fit)]
    return {(repr(each.algorithm), each.voters.split): each for each in fits}.values()


def few_votes(split):
    votes, y = (2 * np.asarray(part, dtype=int) - 1 for part in noisy_votes(rows=120, voters=6))
    mask = np.random.default_rng(0).random(votes.shape) < 0.6 if split == "out_of_bag" else None
    half = 60 if split == "halves" else None
    return Votes(votes, y, votes, y, np.array([-1, 1]), mask, half, protocol="", columns={})


def shortened(settings):
    algorithm = settings.algorithm
    cut = {
        solver: {key: 3 if key in ("steps", "epochs") else v for key, v in options.items()}
        for solver, options in (("paper", algorithm.paper), ("adam", algorithm.adam))
    }
    slips = replace(algorithm.slips, epochs=algorithm.slips.epochs and 2)
    algorithm = replace(algorithm, slips=slips, **cut)
    return replace(settings, algorithm=algorithm, use=Use(None, None))


@pytest.mark.parametrize("name", ["followups", "followups_as_published", "study", "beyond"])
@pytest.mark.slow
def test_every_kind_of_fit_beats_chance(name):
    kinds = kinds_of_fit(name)
    assert kinds
    for settings in kinds:
        most = 1 if settings.algorithm.slips.zero_label else 0.5  # That slip ruins the vote.
        for record in fit(shortened(settings), few_votes(settings.voters.split)):
            assert record["row"]["test_risk"] < most, settings
