"""From settings to records, for every file of conf/algorithm/ and conf/voters/."""

import json

import numpy as np
import pandas as pd
import pytest
from support import pipeline

import selfbound as sb
from selfbound.core.bounds.cbound import lacasse
from selfbound.core.methods.registry import METHODS
from selfbound.errors import InputError
from selfbound.experiments.fits.fitting import COLUMNS, failed_record, fit
from selfbound.experiments.results.folder import Results
from selfbound.experiments.results.records import read_records, write_records

FEW = {"voters.n_trees": 9}


@pytest.fixture(scope="module")
def data(tmp_path_factory):
    return pipeline.data(tmp_path_factory.mktemp("fits"))


def fitted(data, **choices):
    step = pipeline.step(data, **choices)
    votes = step.votes.load_votes(data)
    return votes, fit(step.work, votes)


def test_every_method_of_the_library_has_a_config():
    assert set(pipeline.configs().files.names("algorithm")) == {
        *METHODS,
        "mincq_published",
        "tandem_published",
    }


@pytest.mark.parametrize("name", sorted(METHODS))
def test_a_row_holds_what_the_library_gives(name, data):
    votes, [record] = fitted(data, algorithm=name, changes=FEW | {"algorithm.solver": "auto"})
    row, vote = record["row"], sb.Vote.from_dict(record["vote"])
    assert tuple(row) == COLUMNS
    assert row["certified"] == (name != "naive_bayes") == (row["bound"] is not None)
    if not vote.stochastic:
        assert row["test_risk"] == np.mean(vote.predict(votes.test_votes) != votes.test_y)
    if not vote.negations:
        wrong = (votes.votes != votes.y[:, None]) @ vote.weights
        assert row["gibbs_risk"] == pytest.approx(wrong.mean())
        assert row["joint_error"] == pytest.approx((wrong**2).mean())
        wrong = (votes.test_votes != votes.test_y[:, None]) @ vote.weights
        assert row["test_half_error"] == np.mean(wrong >= 0.5 - 1e-12)
    # These have no bound, or a random one.
    if name not in ("naive_bayes", "dirichlet_mc", "dirichlet_draw", "stacked", "auto"):
        direct = sb.learn(votes.votes, votes.y, name).certificate
        assert (row["bound"], row["covers"]) == (direct.raw_bound, direct.covers)


@pytest.mark.parametrize("voters", sorted({*pipeline.configs().files.names("voters")} - {"given"}))
def test_every_kind_of_voters_can_be_certified(voters, data):
    own = pipeline.tree(voters=voters)["voters"]
    changes = {"voters.thresholds": 2} | FEW
    changes = {key: v for key, v in changes.items() if key.removeprefix("voters.") in own}
    changes["algorithm.solver"] = "auto"
    algorithm = "sparse" if "regions" in own else "first_order"
    _, [record] = fitted(data, voters=voters, algorithm=algorithm, changes=changes)
    assert record["row"]["test_risk"] < record["row"]["bound"] < 0.7
    valid = voters not in ("stumps_published", "stumps_inner")
    assert record["row"]["certified"] == valid == (record["certificate"] is not None)


def test_published_mincq_is_marked_and_leaves_no_certificate(data):
    changes = {"algorithm.options.margin": 1 - 2 * 0.3420868421}
    _, [record] = fitted(data, algorithm="mincq_published", changes=changes)
    row = record["row"]
    assert row["bound"] == pytest.approx(0.992, abs=1.5e-3)  # Table 1, wdbc
    assert row["bound"] == lacasse(row["gibbs_risk"], row["joint_error"], 0, 143, 0.05 / 20).value
    assert (row["certified"], record["certificate"], record["vote"]["certificate"]) == (
        False,
        None,
        None,
    )
    assert "KL" in row["protocol"]


def test_further_certificates_are_about_the_same_weights(data):
    changes = FEW | {"algorithm.also_certify": {"second": {"method": "tandem"}}}
    votes, (own, second) = fitted(data, algorithm="cctnd", changes=changes)
    expected = sb.certify(votes.votes, votes.y, own["vote"]["weights"], method="tandem")
    assert (second["row"]["certificate"], second["row"]["bound"]) == ("second", expected.raw_bound)
    changes["algorithm.also_certify"] = {"void": {"method": "holdout"}}
    with pytest.raises(InputError, match="void"):
        fitted(data, algorithm="cctnd", changes=changes)


def test_use_keeps_the_first_rows_and_voters(data):
    votes, [record] = fitted(data, changes=FEW | {"use.rows": 50, "use.voters": 3})
    assert record["row"]["bound"] == sb.certify(votes.votes[:50, :3], votes.y[:50]).raw_bound
    with pytest.raises(InputError, match="only 9"):
        fitted(data, changes=FEW | {"use.voters": 10})


def test_draws_differ_and_can_be_repeated(data):
    def weights(draw):
        _, [record] = fitted(data, algorithm="dirichlet_draw", changes=FEW | {"draw": draw})
        return record["vote"]["weights"]

    assert weights(0) == weights(0) != weights(1)


def test_a_failure_is_never_cached_and_never_a_number(tmp_path):
    settings = pipeline.settings(changes=FEW | {"use.voters": 10})
    with pytest.raises(InputError) as failure:
        data = pipeline.data(tmp_path)
        pipeline.step(data, changes=FEW | {"use.voters": 10}).load_records(data)
    assert list(tmp_path.glob("cache/votes/**/*.npz")) and not list(
        tmp_path.glob("cache/**/*.json")
    )
    write_records([failed_record(settings, failure.value)], tmp_path / "0" / "result.json")
    [row] = Results.read(tmp_path).table.to_dict("records")
    assert (row["status"], row["certified"]) == ("failed", False)
    assert np.isnan([row["bound"], row["test_risk"]]).all()


def test_a_name_that_looks_like_a_formula_stays_text_in_the_table(data, tmp_path):
    _, records = fitted(data, changes=FEW | {"algorithm.name": "=1+1"})
    Results(tmp_path, records, "test", []).write()
    assert pd.read_csv(tmp_path / "results.csv")["algorithm"].tolist() == ["'=1+1"]
    assert Results.read(tmp_path).table["algorithm"].tolist() == ["=1+1"]


def test_a_result_of_format_1_opens():
    """Never regenerate this fixture: every later version must read it as it is."""
    results = Results.read(pipeline.ROOT / "tests" / "fixtures" / "result-format-1")
    [row] = results.table.to_dict("records")
    assert (row["dataset"], row["algorithm"], row["m"]) == ("wdbc_sklearn", "lacasse", 143)
    assert sb.Vote.from_dict(results.records[0]["vote"]).certificate.raw_bound == row["bound"]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('[{"format_ver', "damaged"),
        ("[1]", "damaged"),
        (json.dumps([{"format_version": 99}]), "Upgrade"),
        (json.dumps([{"format_version": 1, "inputs": {}}]), "the key 'inputs'"),
    ],
)
def test_unreadable_results_are_refused(text, message, tmp_path):
    (tmp_path / "result.json").write_text(text)
    with pytest.raises(InputError, match=message):
        read_records(tmp_path / "result.json")
