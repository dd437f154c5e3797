"""From a row of results to its vote, its votes and its trace, for released results too."""

import json
import shutil

import numpy as np
import pandas as pd
import pytest
from support.commands import run
from support.pipeline import ROOT, data, step

from selfbound.errors import InputError
from selfbound.experiments import load_results
from selfbound.experiments.results.folder import Results

RELEASED = ROOT / "tests/fixtures/reported-format-1"


@pytest.fixture(autouse=True)
def in_a_scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def fitted(folder, algorithm, **changes):
    changes = {"voters.n_trees": 5, "algorithm.solver": "auto"} | changes
    records = step(data(folder), algorithm=algorithm, changes=changes).load_records(data(folder))
    Results(folder / algorithm, records, algorithm, [], data=data(folder)).write()
    return folder / algorithm


def test_released_results_open_whole_and_lead_to_their_votes():
    results = load_results(RELEASED)
    assert results.table.to_csv(index=False) == (RELEASED / "results.csv").read_text()
    for index, row in results.table.iterrows():
        vote, votes = results.vote(index), results.votes(index)
        assert vote.certificate.raw_bound == row["bound"]
        assert np.mean(vote.predict(votes.test_votes) != votes.test_y) == row["test_risk"]
    trace = results.trace(0)
    assert trace["bound"].iloc[-1] == pytest.approx(results.table["bound"][0])
    assert trace["kl"].isna().all()
    assert results.trace(3).empty


@pytest.mark.parametrize("algorithm", ["lacasse", "cb_boost", "dirichlet_draw"])
def test_a_trace_ends_at_the_result(tmp_path, algorithm):
    results = load_results(fitted(tmp_path, algorithm))
    trace, columns = results.trace(0), ["bound", "gibbs_risk", "joint_error", "kl"]
    assert list(trace) == ["step", *columns]
    assert trace["step"].is_monotonic_increasing
    assert list(trace.iloc[-1][columns]) == pytest.approx(list(results.table.loc[0, columns]), 1e-5)


def test_old_and_new_fits_share_a_row_but_never_a_mean(tmp_path):
    folders = RELEASED, fitted(tmp_path, "tandem", seed=2), fitted(tmp_path, "lacasse")
    assert run("report", *folders, "--out", "merged", "--format", "png").status == 0
    assert len(load_results("merged").table) == 6
    by_task = pd.read_csv("merged/by_task.csv")
    assert set(by_task["Task"]) == {"wdbc"}
    assert sorted(by_task.loc[by_task["Method"] == "Masegosa", "Seeds"]) == [1, 2]
    assert "were made with other code" in (tmp_path / "merged/table1.md").read_text("utf-8")


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda record: record["row"].update(fingerprint="other"), "have changed"),
        (lambda record: record["settings"]["voters"].update(share=0.6), "are not those"),
        (lambda record: record["settings"]["use"].update(rows=100), "are not those"),
        (lambda record: record.update(vote=None), "has no vote"),
    ],
)
def test_votes_that_are_not_the_results_own_are_refused(tmp_path, change, message):
    path = shutil.copytree(RELEASED, tmp_path / "copy") / "result.json"
    records = json.loads(path.read_text())
    change(records[0])
    path.write_text(json.dumps(records))
    with pytest.raises(InputError, match=message):
        load_results(path.parent).votes(0)


def test_bad_arguments_name_the_remedy():
    with pytest.raises(InputError, match="at least one folder"):
        load_results()
    with pytest.raises(InputError, match="0 to 3"):
        load_results(RELEASED).vote(4)
