"""What a reviewer runs on a folder of results."""

import json
import shutil

import pytest
from support.commands import run
from support.made_up_results import record, results, sweep
from support.pipeline import ROOT, data, step

from selfbound.experiments import load_results
from selfbound.experiments.results.folder import Results

FIXTURES = ROOT / "tests/fixtures"


def fits(change=0.0, **columns):
    return [
        record("t", "x", 0.1, 1 / n + change * (n == 30), settings={"voters": {"n": n}}, **columns)
        for n in (10, 30)
    ]


@pytest.mark.parametrize(("tolerance", "status"), [([], 3), (["--tolerance", 1e-3], 0)])
def test_compare_lists_the_cells_beyond_the_tolerance(tmp_path, tolerance, status):
    results(tmp_path / "a", fits()).write()
    b = sweep(tmp_path / "b", fits(1e-4, seconds=99)[::-1])
    outcome = run("compare", tmp_path / "a", b, *tolerance)
    listed = [line for line in outcome.out.splitlines() if "->" in line]
    assert outcome.status == status
    assert [line.split(" 0.03")[0] for line in listed] == [
        "dataset=t algorithm=x seed=0 voters.n=30: bound"
    ] * bool(status)
    assert "largest difference between numbers is 0.0001" in outcome.out


@pytest.mark.parametrize(
    ("other", "line"),
    [
        (fits()[:1], "voters.n=30: only in"),
        (fits(seed=1), "seed=1 voters.n=10: only in"),
        (fits(certified=False), "certified True -> False"),
        (fits(delta=0.01), "Settings and inputs that differ in these rows: delta."),
        (fits(joint_error=None), "joint_error 0.1 -> (empty)"),
    ],
)
def test_compare_misses_no_kind_of_difference(tmp_path, other, line):
    a, b = sweep(tmp_path / "a", fits()), sweep(tmp_path / "b", other)
    outcome = run("compare", a, b, "--tolerance", 0.01)
    assert (outcome.status, line in outcome.out) == (3, True), outcome.out
    assert run("compare", b, a).status == 3


def test_compare_refuses_bad_input(tmp_path):
    a = sweep(tmp_path / "a", fits())
    for words, message in [
        ([a, "--tolerance", "nan"], "at least 0"),
        ([a / "0/result.json"], "Name the folder"),
        ([tmp_path / "absent"], "No result.json"),
    ]:
        outcome = run("compare", a, *words)
        assert (outcome.status, message in outcome.err) == (2, True)


@pytest.mark.parametrize("version", [1, 2])
@pytest.mark.parametrize("kind", ["target", "sweep"])
def test_released_results_verify_and_equal_their_rewritten_copy(tmp_path, version, kind):
    folder = FIXTURES / f"results-format-{version}" / kind
    verdict = json.loads(run("verify", folder, "--json").out)
    released = load_results(folder)
    assert verdict["problems"] == []
    assert verdict["certificates"] == released.table["certified"].sum() > 0
    Results(tmp_path, released.records, "copy", released.swept).write()
    assert run("compare", folder, tmp_path, "--tolerance", 0).status == 0


def lower_everywhere(record):
    for certificate in record["certificate"], record["vote"]["certificate"]:
        certificate["raw_bound"] = certificate["bound"] = record["row"]["bound"] = 0.01


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda r: r["row"].update(bound=0.01), "its bound is 0.01"),
        (lambda r: r["row"].update(delta=0.001), "its δ is 0.001"),
        (lambda r: r["settings"].update(select={"use.rows": [1, 2]}), "holds at δ = 0.1"),
        (lambda r: r.update(certificate=None), "has no certificate"),
        (lambda r: r["vote"]["weights"].reverse(), "weights are not those"),
        (lower_everywhere, "Row 0"),
    ],
)
def test_verify_catches_an_edited_record(tmp_path, change, message):
    released = load_results(FIXTURES / "reported-format-1")
    change(released.records[0])
    Results(tmp_path, released.records, "edited", []).write()
    outcome = run("verify", tmp_path)
    assert (outcome.status, message in outcome.out) == (1, True), outcome.out


def test_verify_catches_an_edited_table_and_passes_no_folder_without_a_certificate(tmp_path):
    folder = shutil.copytree(FIXTURES / "results-format-2/target", tmp_path / "copy")
    table, bound = folder / "results.csv", load_results(folder).table["bound"][0]
    assert "Not checked: the statistics" in run("verify", folder).out
    table.write_text(table.read_text().replace(str(bound), "0.01"))
    outcome = run("verify", table)
    assert (outcome.status, "bound is '0.01'" in outcome.out) == (1, True)

    outcome = run("verify", sweep(tmp_path / "own", fits(certified=False, protocol="it is mine")))
    assert outcome.status == 1
    assert "no certificate to verify: 2 (it is mine)" in outcome.out


@pytest.mark.parametrize("voters", ["trees", "trees_halves", "forest_oob"])
def test_with_the_votes_verify_catches_a_test_risk_too(tmp_path, monkeypatch, voters):
    monkeypatch.chdir(tmp_path)
    changes = {"voters.n_trees": 5, "algorithm.solver": "auto"}
    fit = step(data(tmp_path), voters=voters, algorithm="first_order", changes=changes)
    made = Results(tmp_path / "run", fit.load_records(data(tmp_path)), "", [], data=data(tmp_path))
    made.write()
    assert run("verify", "run", "--votes").status == 0
    made.records[0]["row"]["test_risk"] = 0.0
    Results(made.folder, made.records, "", [], data=made.data).write()
    assert (run("verify", "run").status, run("verify", "run", "--votes").status) == (0, 1)
