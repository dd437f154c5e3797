"""A program against release 0.1.0: every name and argument of its page on torch."""

import numpy as np
import pytest

import selfbound as sb

torch, sbt = pytest.importorskip("torch"), pytest.importorskip("selfbound.torch")

rng = np.random.default_rng(0)
Y = rng.integers(2, size=400)
VOTES = Y[:, None] ^ (rng.random((400, 5)) < [0.05, 0.1, 0.1, 0.15, 0.2])
WEIGHTS = np.array([5.0, 4, 3, 2, 1])
ERRORS = torch.tensor(Y[:, None] != VOTES, dtype=torch.float64)


@pytest.mark.parametrize(
    ("name", "options"),
    [
        *((name, {}) for name in ("lacasse", "first_order", "tandem", "cctnd", "split_kl")),
        *((name, {"barrier": False}) for name in ("mcallester", "seeger")),
        ("ccpbb", {}),
        ("binomial", {"draws": 10}),
        ("dirichlet", {}),
        ("dirichlet_mc", {"samples": 500}),
        ("dirichlet_margin", {"margin": 0.05}),
    ],
)
def test_a_torch_loss(name, options):
    torch.manual_seed(0)
    weights, key = torch.tensor(WEIGHTS, requires_grad=True), "weights"
    if name.startswith("dirichlet"):
        key = "alpha"
    shared = {"delta": 0.1, "prior": [1, 2, 1, 2, 1]}
    loss = getattr(sbt, name)(errors=ERRORS, **{key: weights}, n_samples=400, **shared, **options)
    loss.backward()
    assert loss.dtype == weights.dtype and weights.grad.abs().sum() > 0
    if name not in ("dirichlet_mc", "dirichlet_margin"):
        own = options if name == "binomial" else {}
        certificate = sb.certify(VOTES, Y, WEIGHTS, method=name, **shared, **own)
        assert loss.item() == pytest.approx(certificate.raw_bound)


def test_the_kl_inverse_and_cocob():
    q = torch.tensor([0.1, 0.5])
    assert (sbt.kl_inverse(q=q, budget=0.01, lower=True) < q).all()
    assert (sbt.kl_inverse(q, 0.01) > q).all()

    logits = torch.zeros(5, dtype=torch.float64, requires_grad=True)
    optimiser, losses = sbt.COCOB(params=[logits], alpha=100), []
    assert isinstance(optimiser, torch.optim.Optimizer)
    for _ in range(5):
        optimiser.zero_grad()
        losses.append(sbt.seeger(ERRORS, logits.softmax(0), barrier=True))
        losses[-1].backward()
        optimiser.step()
    assert losses[-1] < losses[0]
