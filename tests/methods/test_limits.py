"""Work that is too large is refused before it starts, and MinCq scales to many voters."""

from itertools import repeat
from types import SimpleNamespace

import numpy as np
import psutil
import pytest
from scipy import sparse
from support.votes import noisy_votes

import selfbound as sb
from selfbound.core.votes.sample import Sample


def zeros(*shape):
    return np.broadcast_to(np.int8(0), shape)


@pytest.fixture
def little_memory(monkeypatch):
    monkeypatch.setattr(psutil, "virtual_memory", lambda: SimpleNamespace(available=2e7))


@pytest.mark.parametrize("algorithm", ["auto", "holdout", "sparse", "dirichlet"])
def test_rows_that_cannot_be_kept_are_refused_without_reading_them(algorithm):
    with pytest.raises(ValueError, match=r"GB of memory.*'tandem'"):
        sb.learn(zeros(10**11, 1000), zeros(10**11), algorithm)


@pytest.mark.parametrize(
    ("call", "work"),
    [
        (lambda: sb.learn(zeros(5, 2000), zeros(5), "lacasse"), "all pairs"),
        (lambda: sb.certify(repeat((zeros(10**4, 100), zeros(10**4)))), "Joining the chunks"),
        (lambda: sb.certify(sparse.csr_array((10**4, 10**4)), zeros(10**4)), "Unpacking votes"),
        (lambda: sb.certify(*noisy_votes(rows=5000, voters=2000)), "distinct rows"),
        (lambda: sb.learn(*noisy_votes(), "dirichlet_mc", samples=10**6), "1,000,000 draws"),
        (
            lambda: sb.certify(
                *noisy_votes(rows=20_000, voters=30),
                method="dirichlet_margin",
                form="plurality",
                classes=range(30),
            ),
            "plurality form",
        ),
    ],
)
def test_each_large_table_is_refused_by_name(little_memory, call, work):
    if "draws" in work:
        pytest.importorskip("torch")
    with pytest.raises(ValueError, match=f"{work}.* GB of memory"):
        call()


def test_the_remedy_works(little_memory):
    assert sb.learn(zeros(10**6, 3), zeros(10**6), "tandem").certificate.bound < 1e-3
    with pytest.raises(ValueError, match="'tandem'"):
        sb.learn(zeros(10**6, 3), zeros(10**6))


@pytest.mark.parametrize("rows", [100, 1000])
def test_mincq_on_many_voters_solves_its_program(rows):
    cp = pytest.importorskip("cvxpy")
    from selfbound.core.learners import mincq

    pairs = Sample(*noisy_votes(rows=rows, voters=320)).pairs
    margins, products = pairs.signed()
    for margin, weights in mincq.solve(pairs, [1e-4, 0.3, 0.5]).items():
        scaled = cp.Variable(320)
        moment = cp.quad_form(scaled, cp.psd_wrap(products / 320))
        limits = [margins @ scaled == 320 * margin, cp.abs(scaled) <= 1]
        least = cp.Problem(cp.Minimize(moment), limits).solve(cp.CLARABEL) / 320
        signed = np.subtract(*np.split(weights, 2))
        assert weights.min() >= 0 and margins @ signed == pytest.approx(margin, rel=1e-4)
        assert signed @ products @ signed == pytest.approx(least, rel=1e-3)
