"""Bounds and learners as a user writes them: true, false, or with a slip of the pen."""

import math

import numpy as np
import torch

import selfbound as sb
from selfbound.torch import kl_inverse

HERE = "support.own_bounds"


def cost(m, delta):
    return math.log(2 * m**0.5 / delta)


def first_order(gibbs_risk, kl, m, delta, *, factor: float = 2, complexity: float = 1):
    return factor * kl_inverse(gibbs_risk, (complexity * kl + cost(m, delta)) / m)


def tandem(joint_error, kl, m, delta, *, factor: float = 4, complexity: float = 2):
    return factor * kl_inverse(joint_error, (complexity * kl + cost(m, delta)) / m)


def seeger(gibbs_risk, disagreement, kl, m, delta):
    risk = kl_inverse(gibbs_risk, (kl + cost(m, delta / 2)) / m).clamp(max=0.5)
    split = kl_inverse(disagreement, (2 * kl + cost(m, delta / 2)) / m, lower=True)
    return 1 - (1 - 2 * risk) ** 2 / (1 - 2 * split)


def tandem_by_rows(wrong, weights, prior, m, delta):
    kl = weights @ torch.log(weights / prior)
    kl += torch.log(torch.tensor(2 * m**0.5 / delta)) / 2
    wrong *= weights
    return 4 * kl_inverse((wrong.sum(dim=1) ** 2).mean(), 2 * kl / m)


def lucky_voters(wrong, weights, m, delta):
    return 2 * kl_inverse((wrong @ weights).mean(), cost(m, delta) / m)


def with_a_rate(gibbs_risk, kl, m, delta, *, rate: float):
    return 2 * (gibbs_risk + (kl + cost(m, delta)) / (rate * m)) / (1 - rate / 2)


def branching(gibbs_risk, kl, m, delta):
    bound = first_order(gibbs_risk, kl, m, delta)
    return bound if bound < 1 else 1.0


def convex(gibbs_risk, kl, m):
    return gibbs_risk**2 + kl / m


def slightly_convex(gibbs_risk, kl, m):
    return torch.sqrt(gibbs_risk) + (kl + 0.01 * kl**2) / m


def falling(gibbs_risk, kl, m):
    return gibbs_risk - kl / m


def not_a_number(gibbs_risk, kl):
    return torch.sqrt(gibbs_risk - 2) + kl


def nan_gradient(gibbs_risk, kl):
    return torch.where(kl >= 0, gibbs_risk, torch.sqrt(-kl))


def constant(gibbs_risk, m):
    return 0 * gibbs_risk + 1 / m


def no_weights(m, delta):
    return 1 / m


def cut_off(gibbs_risk, kl, m, delta):
    return 2 * (gibbs_risk + math.sqrt((kl + cost(m, delta)) / (2 * m)))


def with_numpy(gibbs_risk, kl, m):
    return gibbs_risk + np.sqrt(kl / m)


def noisy(gibbs_risk):
    return gibbs_risk + torch.rand(())


def empirical(gibbs_risk):
    return 2 * gibbs_risk


def counting(wrong, weights):
    return (wrong @ weights >= 0.5).double().mean()


def misspelt(gibs_risk, kl):
    return gibs_risk + kl


def torch_on_a_number(gibbs_risk, m):
    return gibbs_risk + 1 / torch.sqrt(m)


def single_precision(gibbs_risk):
    return gibbs_risk.float()


def for_each_voter(weights):
    return weights


def no_return(gibbs_risk):
    gibbs_risk + 1


def lowest_of_many(votes, y, *, delta, classes, **_):
    tried = (
        sb.learn(votes, y, "stacked", delta=delta, classes=classes, random_state=seed)
        for seed in range(8)
    )
    return min(tried, key=lambda vote: vote.certificate.bound)


def fussy(votes, y, **_):
    return [1] * 20
