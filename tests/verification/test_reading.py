"""Certificates as files: the frozen format, bad arguments, and damage of every sort."""

import json
from pathlib import Path

import numpy as np
import pytest
from support.certificates import KINDS, issued, noisy_votes, paths, resealed, with_value

import selfbound as sb
from selfbound.core.verification import VerificationError
from selfbound.errors import InputError

FIXTURE = Path(__file__).parents[1] / "fixtures" / "certificate-format-1.json"
ODD_VALUES = [
    *(None, True, False, "", "<b>", "0.5", [], {}, [[]], [None], {"a": 1}, [0.5, 0.5], ["a", "b"]),
    *(0, -1, 1, 2, 0.0, 0.5, 1.0, -1e-9, 5e-324, 1e-300, 1e8, 1e308, 10**14, 10**400),
    *(float("nan"), float("inf")),
]


def holds_all_of_the_fixture(certificate):
    stored, now = json.loads(FIXTURE.read_bytes()), certificate.to_dict()
    return all(now[key] == stored[key] for key in stored.keys() - {"format_version", "checksum"})


def test_format_1_opens_for_ever_and_its_fingerprints_still_match():
    votes = np.array([[0, 0, 0], [0, 1, 0], [2, 1, 1], [2, 2, 2], [1, 0, 1]]).repeat(80, axis=0)
    y = np.array([0, 0, 1, 2, 1]).repeat(80)
    for source in (FIXTURE, str(FIXTURE), FIXTURE.read_bytes(), json.loads(FIXTURE.read_bytes())):
        result = sb.verify(source, votes, y)
        assert holds_all_of_the_fixture(result.certificate)


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_resaving_in_an_editor_changes_nothing(encoding):
    text = json.dumps(json.loads(FIXTURE.read_bytes()), indent=4, sort_keys=True)
    assert " 0.0," in text
    text = text.replace(" 0.0,", " 0,")  # as JavaScript writes it
    assert sb.verify(text.replace("\n", "\r\n").encode(encoding)).bound == sb.verify(FIXTURE).bound


@pytest.mark.parametrize(
    ("source", "message"),
    [
        (b"", "not JSON"),
        (b"\xff\x00\x01", "not JSON"),
        ("[" * 100_000, "not JSON"),
        ("[1]", "not a certificate"),
        (3, "not a certificate"),
        ({"format": "selfbound.certificate", "format_version": 99}, "Upgrade"),
    ],
    ids=range(6),
)
def test_what_is_no_certificate_is_bad_input_and_not_a_failure(source, message):
    with pytest.raises(InputError, match=message) as caught:
        sb.verify(source)
    assert not isinstance(caught.value, VerificationError)


def test_an_edit_breaks_the_checksum_and_a_field_may_not_be_given_twice():
    text = FIXTURE.read_text()
    with pytest.raises(VerificationError, match="altered"):
        sb.verify(text.replace("independent", "any"))
    with pytest.raises(VerificationError, match="twice"):
        sb.verify(text.replace("{", '{"bound": 0.001,', 1))


def test_rows_that_cannot_be_checked_are_refused_by_name():
    votes, y = noisy_votes(0, 500, 5)
    for kind, arguments, message in [
        ("tandem", {"y": y}, "give the rows"),
        ("tandem", {"rows": votes}, "y is missing"),
        ("tandem out of bag", {"rows": votes, "y": y}, "oob_mask"),
        ("tandem on halves", {"rows": votes, "y": y}, "two halves"),
    ]:
        with pytest.raises(InputError, match=message):
            sb.verify(issued(kind).certificate, **arguments)


def test_damaged_bytes_never_give_another_certificate():
    original, rng = FIXTURE.read_bytes(), np.random.default_rng(0)
    for start in rng.integers(len(original), size=400):
        damaged = original[:start] + rng.bytes(rng.integers(2)) + original[start + 1 :]
        for text in (damaged, original[:start]):
            try:
                read = sb.Certificate.from_json(text)
            except InputError:
                continue
            assert holds_all_of_the_fixture(read)


@pytest.mark.parametrize("kind", list(KINDS)[::2])
def test_odd_values_in_any_field_give_one_clear_error_or_a_true_bound(kind):
    certificate, votes, y, given = issued(kind)
    content, rng = certificate.to_dict(), np.random.default_rng(0)
    places = [path for path, _ in paths(content) if path[-1] not in range(1, 99)]
    for place, value in rng.integers([len(places), len(ODD_VALUES)], size=(20, 2)):
        forged = resealed(with_value(content, places[place], ODD_VALUES[value]))
        try:
            result = sb.verify(json.dumps(forged), votes, y, **given)
        except InputError:
            continue
        assert result.bound == pytest.approx(certificate.raw_bound, rel=1e-6)


def test_format_1_fingerprints_stay_the_same_past_one_block_of_rows():
    """They are taken block by block, so tuning the block size would void old certificates."""
    votes = np.arange(70_001 * 9).reshape(-1, 9) // 7 % 2
    votes[-1, 0] = 2
    assert sb.certify(votes, votes[:, 1]).fingerprints == {
        "votes": "970b5b3a6ee14806b332322168e0ed45cc4a14ae6c58b4a7094ba7ecca152a85",
        "labels": "13fac08a77ca613d066fae22495909b1d87858aa9a104c8d27e36927ba0eb05c",
    }
