"""Every kind of certificate verifies, and none survives a changed number or other rows."""

from dataclasses import replace

import numpy as np
import pytest
from support.certificates import KINDS, issued, noisy_votes, paths, resealed, with_value

import selfbound as sb
from selfbound.core.methods.registry import METHODS
from selfbound.core.verification import VerificationError
from selfbound.core.verification.recount_votes import recheck_votes


@pytest.mark.parametrize("kind", KINDS)
def test_the_library_is_never_below_the_precise_value_and_hardly_above(kind):
    certificate, votes, y, given = issued(kind)
    result = sb.verify(certificate.to_json(), votes, y, **given)
    assert not certificate.vacuous
    assert result.bound < certificate.raw_bound < result.bound + 1e-8
    assert "The rows match" in str(result)


def _enters_the_bound(certificate, path):
    """Leaves out what only the rows can confirm, and all but the first of a list."""
    if path[0] in ("alternatives", "bound", "format_version") or path[-1] in range(1, 99):
        return False
    if path[0] in ("abstention", "classes"):
        return False
    if "fitted_rows" in certificate.parameters and path[0] == "parameters":
        return False
    if path[-1] == "gibbs_risk" and "out_of_bag" in certificate.parameters:
        return certificate.method in ("first_order", "cctnd")
    if "out_of_bag" in certificate.parameters and path[0] in ("statistics", "n_samples"):
        return path[-1] == "kl"
    # Of the grid only the size and the margin used matter.
    return "margins" not in path


@pytest.mark.parametrize("kind", KINDS)
def test_a_changed_number_fails_even_with_a_new_checksum(kind):
    certificate = issued(kind).certificate
    content = certificate.to_dict()
    for path, value in paths(content):
        if type(value) in (int, float) and _enters_the_bound(certificate, path):
            changed = value + 1 if type(value) is int else value * 0.99 + 0.02
            with pytest.raises(VerificationError):
                sb.verify(resealed(with_value(content, path, changed)))
                pytest.fail(f"{path} went unnoticed")


@pytest.mark.parametrize("kind", KINDS)
def test_the_rows_confirm_every_statistic(kind):
    certificate, votes, y, given = issued(kind)
    for path, value in paths(certificate.statistics):
        # These follow from the weights alone.
        costs = ("kl", "divergence", "half_divergences", "log_density_ratio")
        if path[0] not in costs and type(value) in (int, float):
            changed = value + 1 if type(value) is int else value + 0.01
            forged = replace(
                certificate, statistics=with_value(certificate.statistics, path, changed)
            )
            with pytest.raises(VerificationError):
                recheck_votes(forged, votes, y, **given)
                pytest.fail(f"{path} went unnoticed")


@pytest.mark.parametrize(
    ("kind", "path", "value", "complaint"),
    [
        ("tandem", ("raw_bound",), 0.9, "ingredients give"),
        ("dirichlet", ("covers",), "vote", "ingredients give"),
        ("binomial on halves", ("covers",), "vote", "ingredients give"),
        ("tandem", ("covers",), "model", "cannot cover a model"),
        ("tandem on halves", ("covers",), "stochastic vote", "cannot cover a stochastic"),
        ("sparse", ("method",), "holdout", "ingredients give"),
        ("sparse", ("method",), "magic", "unknown"),
        ("ratio form", ("parameters", "margins"), [0.01, 0.3], "not on the grid"),
        ("ratio form", ("parameters", "margins"), [0.05, 0.2, 0.3], "ingredients give"),
        ("auto", ("delta_split",), {"holdout": 0.05, "sparse": 0.05}, "add up to 0.1"),
        ("lacasse", ("parameters",), {"out_of_bag": True}, "cannot certify out of bag"),
        ("tandem out of bag", ("statistics", "paired_rows"), 300, "ingredients give"),
        ("ccpbb", ("parameters", "offset"), 0.0123, "off the grid"),
    ],
)
def test_a_changed_claim_fails(kind, path, value, complaint):
    with pytest.raises(VerificationError, match=complaint):
        sb.verify(resealed(with_value(issued(kind).certificate.to_dict(), path, value)))


def test_a_consistent_lie_passes_alone_and_fails_against_the_rows():
    honest, votes, y, _ = issued("holdout")
    flattering = replace(sb.certify(np.tile(y[:, None], 5), y), fingerprints=honest.fingerprints)
    assert "taken on trust" in str(sb.verify(flattering))
    with pytest.raises(VerificationError, match="0 errors; the rows have"):
        sb.verify(flattering, votes, y)


def test_other_rows_fail():
    certificate, votes, y, given = issued("tandem out of bag")
    other_votes, mask = with_value(votes, (0, 0), (votes[0, 0] + 1) % 3), given["oob_mask"]
    for rows, labels, oob_mask, complaint in [
        (other_votes, y, mask, "other votes"),
        (votes, y, mask[::-1], "other votes"),
        (votes, y[::-1], mask, "other labels"),
        (votes[1:], y[1:], mask[1:], "shape"),
    ]:
        with pytest.raises(VerificationError, match=complaint):
            sb.verify(certificate, rows, labels, oob_mask=oob_mask)


@pytest.mark.parametrize("delta", [0.999, 1e-300])
@pytest.mark.parametrize(("m", "n", "error"), [(1, 1, 0.2), (2, 3, 1), (40, 3, 0), (20_000, 4, 0)])
def test_edges_verify(m, n, error, delta):
    votes, y = noisy_votes(m, m, n, error=error)
    weights = np.arange(n) + (n == 1)
    for method in METHODS.keys() - {"holdout"}:
        if isinstance(METHODS[method].certify, str):
            continue
        certificate = sb.certify(votes, y, weights, method=method, delta=delta)
        assert sb.verify(certificate, votes, y).bound <= certificate.raw_bound
    certificate = sb.certify(votes, y, delta=delta)
    assert sb.verify(certificate, votes, y).bound <= certificate.raw_bound
