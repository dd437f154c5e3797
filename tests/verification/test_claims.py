"""No number of a certificate with claims can be changed without ``verify`` noticing."""

from copy import deepcopy
from functools import cache

import pytest
from support.clinic import risk, visits

import selfbound as sb
from selfbound.core.certificate import checksum
from selfbound.core.verification import VerificationError
from selfbound.errors import InputError

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")

TABLE = visits(400, 120)
CASES = {"groups": TABLE.patient, "time": TABLE.seen, "by": TABLE.sex}
KINDS = {
    "subjects": ({"groups": TABLE.patient, "time": TABLE.seen}, {"max_error": 0.3}),
    "order statistic": ({}, {"min_sensitivity": 0.8}),
    "grid": ({"by": TABLE.sex}, {"min_sensitivity": 0.6, "thresholds": [0.2, 0.5]}),
    "everything": (CASES, {"min_sensitivity": 0.5, "max_error": 0.4}),
}


@cache
def issued(kind):
    cases, asked = KINDS[kind]
    return sb.certify_model(risk, TABLE, TABLE.state, positive="sick", **cases, **asked).to_dict()


def sealed(content):
    return content | {"checksum": checksum(content)}


def recheck(content, kind):
    return sb.verify(sealed(content), TABLE, TABLE.state, model=risk, **KINDS[kind][0])


def numbers(value, path=()):
    if isinstance(value, dict | list):
        for key in value if isinstance(value, dict) else range(min(len(value), 3)):
            yield from numbers(value[key], (*path, key))
    elif isinstance(value, int | float):
        yield path


def changed(content, path, change):
    content = holder = deepcopy(content)
    for key in path[:-1]:
        holder = holder[key]
    holder[path[-1]] = change(holder[path[-1]])
    return content


@pytest.mark.parametrize("kind", KINDS)
def test_an_honest_certificate_passes(kind):
    assert "the claims" in recheck(issued(kind), kind).checked


@pytest.mark.parametrize("kind", ["subjects", "order statistic", "grid"])
def test_every_number_of_a_claim_is_derived_without_the_rows(kind):
    content = issued(kind)
    for path in numbers(
        {name: content.get(name) for name in ("claims", "delta_split", "subjects")}
    ):
        forged = changed(content, path, lambda v: v + 1 if isinstance(v, int) else v * 0.9999)
        with pytest.raises(VerificationError):
            sb.verify(sealed(forged))


@pytest.mark.parametrize(
    ("kind", "path", "change"),
    [
        ("subjects", ["claims", 5, "bound"], lambda bound: bound - 1e-6),
        ("subjects", ["claims", 4, "bound"], lambda bound: bound + 1e-6),
        ("subjects", ["subjects"], lambda _: {}),
        ("subjects", ["question", "max_error"], lambda _: 0.01),
        ("subjects", ["question", "referral", "value"], lambda _: 0.123),
        ("subjects", ["question", "referral", "grid"], lambda grid: grid[:5]),
        ("subjects", ["question"], lambda asked: asked | {"note": "for children too"}),
        ("order statistic", ["question", "cutoff", "rank"], lambda rank: rank - 1),
        ("order statistic", ["question", "min_sensitivity"], lambda _: 0.5),
        ("order statistic", ["claims", 3, "bound"], lambda bound: bound + 1e-6),
        ("order statistic", ["claims"], lambda claims: claims[:3]),
        ("grid", ["claims", 4, "where"], lambda _: {"sex": "Male"}),
        ("grid", ["claims", 1, "side"], lambda _: "at most"),
        ("grid", ["question", "by", 0, "values"], lambda values: values[:1]),
        ("everything", ["question", "by", 0, "source"], lambda _: "rows"),
        ("everything", ["question", "by", 0, "source"], lambda _: "caller"),
        ("grid", ["statements"], lambda _: {}),
        ("everything", ["claims"], lambda _: []),
    ],
)
def test_forgeries_that_need_no_rows(kind, path, change):
    with pytest.raises(VerificationError):
        sb.verify(sealed(changed(issued(kind), path, change)))


@pytest.mark.parametrize(
    ("kind", "path", "value"),
    [
        ("order statistic", ["question", "cutoff", "value"], 0.9),
        ("order statistic", ["question", "positive"], "well"),
        ("subjects", ["question", "referral", "value"], 0.99),
        ("subjects", ["period", "last"], "2030-01-01"),
        ("subjects", ["period", "follow_up", "longest"], 3650),
    ],
)
def test_forgeries_that_only_the_rows_reveal(kind, path, value):
    forged = changed(issued(kind), path, lambda _: value)
    sb.verify(sealed(forged))
    with pytest.raises(VerificationError):
        recheck(forged, kind)


@pytest.mark.parametrize(("grid", "kind"), [("CUTOFFS", "everything"), ("CONFIDENCES", "subjects")])
def test_a_grid_that_was_cut_down_is_refused(monkeypatch, grid, kind):
    question = issued(kind)["question"]
    picked = question["cutoff" if grid == "CUTOFFS" else "referral"]["value"]
    monkeypatch.setattr(f"selfbound.core.claims.thresholds.{grid}", (picked,))
    with pytest.raises(VerificationError, match="another grid"):
        sb.verify(issued.__wrapped__(kind))


def test_the_rows_are_not_rechecked_without_their_subjects():
    with pytest.raises(InputError, match="give groups="):
        sb.verify(issued("subjects"), TABLE, TABLE.state, model=risk, time=TABLE.seen)


def test_a_method_that_learns_on_the_rows_cannot_borrow_claims():
    votes, y = [[0, 0, 1]] * 50, [0] * 50
    claimed = sb.certify(votes, y, groups=range(50)).to_dict()
    borrowed = {name: claimed[name] for name in ("claims", "subjects")}
    with pytest.raises(VerificationError, match="cannot carry claims"):
        sb.verify(sealed(sb.certify(votes, y, method="tandem").to_dict() | borrowed))
