from functools import partial

import pytest
import torch
from support.devices import DEVICES
from support.votes import VOTES, WEIGHTS, Y

import selfbound as sb
import selfbound.torch as sbt

SAME_AS_CERTIFY = [
    *("mcallester", "seeger", "lacasse", "first_order", "tandem"),
    *("binomial", "dirichlet", "cctnd", "split_kl", "ccpbb"),
]
ERRORS, ALPHA = torch.from_numpy(VOTES != 0), torch.from_numpy(40 * WEIGHTS)


@pytest.mark.parametrize("device", DEVICES)
@pytest.mark.parametrize("name", SAME_AS_CERTIFY)
def test_on_hard_errors_a_loss_is_the_certificate(name, device):
    prior = [1, 2, 1, 0.5, 1]
    expected = sb.certify(VOTES, Y, ALPHA.numpy(), method=name, prior=prior, delta=0.01).raw_bound
    loss = getattr(sbt, name)(ERRORS.to(device), ALPHA.to(device), prior=prior, delta=0.01)
    assert loss.item() == pytest.approx(expected)


def test_margin_and_monte_carlo_losses():
    ratio = sbt.dirichlet_margin(ERRORS, 10 * ALPHA, margin=0.05, delta=0.005)
    assert ratio.item() == pytest.approx(0.17238592, abs=1e-8)
    torch.manual_seed(0)
    assert sbt.dirichlet_mc(ERRORS, ALPHA, samples=500).item() == pytest.approx(0.1255, abs=0.01)


@pytest.mark.parametrize(
    "loss",
    [
        *(getattr(sbt, name) for name in [*SAME_AS_CERTIFY, "dirichlet_margin"]),
        partial(sbt.seeger, barrier=True),
    ],
)
def test_gradcheck_in_errors_and_weights(loss):
    generator = torch.Generator().manual_seed(0)
    errors = (0.02 + 0.7 * torch.rand(7, 4, generator=generator).double() ** 2).requires_grad_()
    weights = (2 + 3 * torch.rand(4, generator=generator).double()).requires_grad_()
    assert 0 < loss(errors, weights, n_samples=3000) < 1
    assert torch.autograd.gradcheck(partial(loss, n_samples=3000), (errors, weights), atol=1e-7)


@pytest.mark.parametrize("lower", [False, True])
def test_kl_inverse_broadcasts_and_passes_gradcheck(lower):
    q = torch.tensor([[0.1], [0.6]], dtype=torch.float64, requires_grad=True)
    budget = torch.tensor([0.05, 0.01, 0.3], dtype=torch.float64, requires_grad=True)
    inverse = partial(sbt.kl_inverse, lower=lower)
    assert inverse(q, budget)[0, 0].item() == pytest.approx(0.03127840 if lower else 0.22007860)
    assert torch.autograd.gradcheck(inverse, (q, budget))
    assert torch.autograd.gradcheck(inverse, (q[0, 0], budget[0]))


@pytest.mark.parametrize("device", DEVICES)
@pytest.mark.parametrize("name", [*SAME_AS_CERTIFY, "dirichlet_margin", "dirichlet_mc"])
def test_losses_follow_device_and_type_and_survive_perfect_voters(name, device):
    weights = torch.tensor([1.0, 2.0, 1e-3], device=device, requires_grad=True)
    loss = getattr(sbt, name)(torch.zeros(200, 3, device=device), weights)
    loss.backward()
    assert (loss.dtype, loss.device.type) == (torch.float32, device)
    assert loss.isfinite()
    assert weights.grad.isfinite().all()


@pytest.mark.parametrize(
    ("errors", "weights"), [(ERRORS, ALPHA[:3]), (2.0 * ERRORS, ALPHA), (ERRORS, -ALPHA)]
)
def test_bad_tensors_are_refused(errors, weights):
    with pytest.raises(ValueError, match="errors must"):
        sbt.tandem(errors, weights)


def test_cocob_follows_the_published_recurrence_and_resumes():
    parameter = torch.tensor([0.5], dtype=torch.float64, requires_grad=True)
    optimiser = sbt.COCOB([parameter])
    z, largest, absolute, total, reward = 0.5, 1e-9, 0.0, 0.0, 0.0
    for step in range(400):
        if step == 50:
            state, optimiser = optimiser.state_dict(), sbt.COCOB([parameter])
            optimiser.load_state_dict(state)
        optimiser.zero_grad()
        ((parameter - 3) ** 2).sum().backward()
        optimiser.step()
        g = -2 * (z - 3)
        largest, absolute, total = max(largest, abs(g)), absolute + abs(g), total + g
        reward = max(0, reward + (z - 0.5) * g)
        z = 0.5 + total * (largest + reward) / (largest * max(absolute + largest, 100 * largest))
        assert parameter.item() == pytest.approx(z, abs=1e-9)
    assert z == pytest.approx(3)
