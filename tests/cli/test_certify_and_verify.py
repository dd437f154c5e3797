import json
import shutil

import numpy as np
import pandas as pd
import pytest
from scipy.stats import beta
from support.certificates import resealed
from support.commands import run
from support.tables import as_csv, records, saved

import selfbound as sb

NAMES = ["truth", "a", "b", "c"]
_rng = np.random.default_rng(0)
TRUTH = _rng.choice([2, 10], 300)
VOTES = np.where(_rng.random((300, 3)) < [0.95, 0.7, 0.7], TRUTH[:, None], 12 - TRUTH[:, None])
ROWS = np.column_stack([TRUTH, VOTES]).tolist()
WEIGHTS = "voter,weight\nc,1\nA,6\nb,1\n"


@pytest.fixture
def certify(tmp_path):
    def certify(*flags, rows=ROWS, names=NAMES, weights=None):
        if weights:
            flags = (*flags, "--weights", saved(tmp_path, weights, "weights.csv"))
        return run(
            "certify", saved(tmp_path, as_csv(rows, names)), "--target", "truth", "--json", *flags
        )

    return certify


def holdout(predicted):
    errors = (predicted != TRUTH).sum()
    return pytest.approx(beta.ppf(0.95, errors + 1, len(TRUTH) - errors))


def test_equal_weights(certify):
    assert json.loads(certify().out)["bound"] == holdout(np.median(VOTES, axis=1))


def test_ties_go_to_the_smaller_number(certify):
    assert json.loads(certify("--ignore", "c").out)["bound"] == holdout(VOTES[:, :2].min(axis=1))


def test_weights_get_the_holdout_bound_only_on_the_users_word(certify):
    fixed = json.loads(certify("--weights-fixed", weights=WEIGHTS).out)
    assert fixed["bound"] == holdout(VOTES[:, 0])
    assert fixed["statements"] == {"weights_fixed": True}
    assert fixed["parameters"]["voters"] == ["a", "b", "c"]
    free = json.loads(certify(weights=WEIGHTS).out)
    assert free["bound"] == sb.certify(VOTES, TRUTH, [6, 1, 1]).bound > fixed["bound"]
    refused = certify("--method", "holdout", weights=WEIGHTS)
    assert (refused.status, refused.out) == (2, "")
    assert "--weights-fixed" in refused.err


def test_ids_and_number_formats_change_nothing(certify):
    rows = [[i, "2024-01-01", *row[:3], f"{row[3]}.0"] for i, row in enumerate(ROWS)]
    assert certify(rows=rows, names=["id", "date", *NAMES]).out == certify().out


def test_tiny_delta(certify):
    assert (
        json.loads(certify().out)["bound"] < json.loads(certify("--delta", "1e-300").out)["bound"]
    )


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ({"rows": []}, "no rows"),
        ({"rows": [*ROWS, [2, 2, "", 2]]}, "line 302 has no vote in column 'b'"),
        ({"rows": [*ROWS, [2, 2, 0.73, 2]]}, "not scores"),
        ({"rows": [[*row[:3], "yes"] for row in ROWS]}, "column 'c' holds 'yes'"),
        ({"rows": [row[:1] for row in ROWS], "names": ["truth"]}, "no column of votes"),
        ({"weights": "voter,weight\na,1\nb,1\n"}, "not for 'c'"),
        ({"weights": WEIGHTS + "b,2\n"}, "not for 'b'"),
        ({"weights": WEIGHTS.replace("6", "-6")}, "not negative"),
        ({"weights": WEIGHTS.replace("6", "")}, "finite"),
    ],
)
def test_refusals(certify, given, message):
    outcome = certify(**given)
    assert (outcome.status, outcome.out) == (2, "")
    assert message in outcome.err


def test_verify_rechecks_the_votes(certify, tmp_path):
    certify("--out", saved_at := tmp_path / "c.json", weights=WEIGHTS)
    verify = ["verify", saved_at, "--target", "truth", "--data"]
    assert run(*verify, tmp_path / "table.csv").status == 0
    other = saved(tmp_path, as_csv([[12 - ROWS[0][0], *ROWS[0][1:]], *ROWS[1:]], NAMES))
    assert run(*verify, other).status == 1


def test_verify_rechecks_the_model_on_its_rows(fitted, tmp_path):
    certificate = fitted / "model/certificate.json"
    alone = json.loads(run("verify", certificate, "--json").out)
    resaved = saved(tmp_path, as_csv(records(200), delimiter="\t").encode("utf-16"))
    with_rows = json.loads(run("verify", certificate, "--json", "--data", resaved).out)
    assert alone["verified"] and set(with_rows["checked"]) > set(alone["checked"])
    other = saved(tmp_path, as_csv(records(200, seed=1)))
    outcome = run("verify", certificate, "--json", "--data", other)
    assert (outcome.status, json.loads(outcome.out)["verified"]) == (1, False)


def test_verify_tells_a_changed_number_from_a_wrong_file(fitted, tmp_path):
    path = shutil.copy(fitted / "model/certificate.json", tmp_path / "c.json")
    content = json.loads(path.read_text("utf-8"))
    path.write_text(json.dumps({**content, "bound": 0.001, "raw_bound": 0.001}))
    assert run("verify", path).status == 1
    assert run("verify", fitted / "table.csv").status == 2
    assert run("verify", tmp_path).status == 2


@pytest.mark.parametrize(
    ("labels", "order"),
    [
        ([2, 10], [2, 10]),
        ([2, 10, "other"], ["2", "10", "other"]),
        ([-1.5, 2, 10, "other"], ["-1.5", "2", "10", "other"]),
        (["ham", "Spam"], ["ham", "Spam"]),
    ],
)
def test_no_row_changes_who_wins_a_tie(certify, tmp_path, labels, order):
    first, second = (label for label in labels if label not in ("other", -1.5))
    rows = [[first, first, second]] * 60 + [[label] * 3 for label in labels] * 2
    path = tmp_path / "c.json"
    certificate = json.loads(certify("--out", path, rows=rows, names=NAMES[:3]).out)
    assert (certificate["statistics"]["errors"], certificate["tie_order"]) == (0, order)
    assert run("verify", path, "--target", "truth", "--data", tmp_path / "table.csv").status == 0
    reversed_order = resealed(certificate | {"tie_order": order[::-1]})
    table = pd.read_csv(tmp_path / "table.csv")
    assert sb.verify(certificate, table[["a", "b"]], table["truth"]).bound < 0.1
    with pytest.raises(ValueError, match="not the certified rows"):
        sb.verify(reversed_order, table[["a", "b"]], table["truth"])


def test_verify_finds_the_voters_by_name(certify, tmp_path):
    certify("--weights-fixed", "--out", path := tmp_path / "c.json", weights=WEIGHTS)

    def verified(rows, names):
        data = saved(tmp_path, as_csv(rows, names), "again.csv")
        return run("verify", path, "--target", "truth", "--data", data)

    assert verified([row[::-1] for row in ROWS], NAMES[::-1]).status == 0
    outcome = verified(ROWS, ["truth", "b", "a", "c"])
    assert outcome.status == 1
    assert "not the certified rows" in outcome.err and "fails" not in outcome.err
    assert "no column 'c'" in verified(ROWS, ["truth", "a", "b", "d"]).err
