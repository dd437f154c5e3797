"""What release 0.1.0 stored still opens, verifies and predicts, and its calls give the same."""

import json
import sys
from pathlib import Path

import numpy as np
import pytest
from support.certificates import holds_whole, paths
from support.released import arguments_of, first_column, rows_of, run

import selfbound as sb

FOLDER = Path(__file__).parents[1] / "fixtures" / "library-format-1"
ARRAYS = dict(np.load(FOLDER / "rows.npz"))
CALLS = {
    call["name"]: call
    for call in map(json.loads, (FOLDER / "calls.jsonl").read_text("utf-8").splitlines())
}
CERTIFICATES = {
    name: stored
    for name, call in CALLS.items()
    if (stored := call.get("vote", call)["certificate"])
}


@pytest.mark.parametrize("name", CERTIFICATES)
def test_a_stored_certificate_opens_whole_and_verifies_on_its_rows(name):
    call, text = CALLS[name], json.dumps(CERTIFICATES[name], indent=2)
    certificate = sb.Certificate.from_json(text)
    assert holds_whole(certificate.to_dict(), CERTIFICATES[name])
    assert str(certificate).startswith(call["sentence"])

    pairs, arguments = rows_of(call, ARRAYS), arguments_of(call, ARRAYS)
    given = {key: arguments[key] for key in ("oob_mask", "classes") if key in arguments}
    if call["call"] == "certify_model":
        # The digest of a function covers its bytecode, which changes with Python.
        if sys.version_info[:2] != (3, 11):
            pytest.skip("stored with another Python")
        given["model"] = first_column
    rows = pairs[0] if len(pairs) == 1 else tuple(zip(*pairs, strict=True))
    assert "the statistics" in sb.verify(text, *rows, **given).checked


@pytest.mark.parametrize("name", [name for name, call in CALLS.items() if "vote" in call])
def test_a_stored_vote_opens_whole_and_predicts_as_it_did(name):
    call = CALLS[name]
    vote = sb.Vote.from_dict(call["vote"])
    assert holds_whole(json.loads(json.dumps(vote.to_dict())), call["vote"])
    halves = [votes[:40] for votes, _ in rows_of(call, ARRAYS)]
    votes = halves[0] if len(halves) == 1 else np.hstack(halves)
    assert vote.predict(votes, random_state=0).tolist() == call["predictions"]
    if vote.stochastic:
        assert vote.mean_vote().certificate.raw_bound == pytest.approx(call["mean_bound"], 1e-14)


@pytest.mark.parametrize("name", CERTIFICATES)
def test_the_same_call_gives_the_same_certificate(name):
    result = run(CALLS[name], ARRAYS)
    new, old = getattr(result, "certificate", result).to_dict(), CERTIFICATES[name]
    if "stacked" in new["delta_split"]:  # one more candidate shares δ
        assert new["raw_bound"] < 1.05 * old["raw_bound"]
        return
    for key in ("statistics", "parameters", "fingerprints", "class_bounds"):
        assert [path for path, _ in paths(new[key])] == [path for path, _ in paths(old[key])]
    # Iterative solvers end a little apart on other processors.
    assert new["raw_bound"] == pytest.approx(old["raw_bound"], rel=1e-4)
    for key in ("method", "delta_split", "spent", "covers"):
        assert new[key] == old[key]
    assert new["fingerprints"]["votes"] == old["fingerprints"]["votes"]


def test_a_pickled_vote_opens():
    vote = sb.migrate(FOLDER / "vote.pickle")
    assert holds_whole(json.loads(json.dumps(vote.to_dict())), CALLS["named voters"]["vote"])
    assert vote.certificate == sb.Certificate.from_dict(CERTIFICATES["named voters"])
    ((votes, _),) = rows_of(CALLS["named voters"], ARRAYS)
    assert vote.predict(votes[:40]).tolist() == CALLS["named voters"]["predictions"]
