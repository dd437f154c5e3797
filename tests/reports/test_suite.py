"""The page of the target `suite`, on made-up numbers."""

import pandas as pd
import pytest
import yaml
from support.made_up_results import record, results

from selfbound.experiments.locations import CONF
from selfbound.experiments.results.records import new_record
from selfbound.reports.suite import write_suite

SUITE = yaml.safe_load((CONF / "experiment/suite.yaml").read_bytes())
CLAIM = {"metric": "bound", "algorithm": "lacasse", "high": 0}
CLAIMS = [
    {"text": "Beats Alg.2", "against": ["seeger"], **CLAIM},
    {"text": "Beats MinCq", "against": ["mincq"], **CLAIM},
]


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    """Of 12 tables, the first 8 have two classes and the last 7 have dependent rows."""
    folder, records = tmp_path_factory.mktemp("suite"), []
    for number in range(12):
        task, classes = f"t{number}", 2 if number < 8 else 3
        bounds = {"lacasse": 0.3, "seeger": 0.4} | ({"mincq": 0.2} if classes == 2 else {})
        records += [
            record(task, name, 0.1, bound + number / 100, grid="methods", n_classes=classes)
            for name, bound in bounds.items()
        ]
        row = {"grid": "dependence", "dataset": task, "status": "ok", "copies": number == 0}
        found = {"sign": "order", "finding": f"Runs in {task}."} if number >= 5 else {}
        records.append(new_record({"dataset": {"name": task}}, row | found))
    files = [folder / name for name in SUITE["reports"]["suite"]["files"]]
    write_suite(results(folder, records, experiment=SUITE), files, claims=CLAIMS)
    assert set(folder.iterdir()) == set(files)
    return folder


def test_each_claim_has_a_verdict_on_each_set_of_tables(folder):
    verdicts = pd.read_csv(folder / "verdicts.csv", index_col="Claim").T
    assert list(verdicts.index) == ["All tables (12)", "Two classes (8)", "No dependence found (5)"]
    # Five tables cannot give a p-value below 1/16.
    assert list(verdicts["Beats Alg.2"]) == ["supported", "supported", "inconclusive"]
    assert list(verdicts["Beats MinCq"]) == ["contradicted", "contradicted", "inconclusive"]


def test_the_tables_with_dependent_rows_are_named_and_marked(folder):
    dependent = [f"t{number}" for number in range(5, 12)]
    assert list(pd.read_csv(folder / "dependence.csv")["Table"]) == dependent
    for name in "report.html", "summary.txt":
        assert f"dependent rows: {', '.join(dependent)}." in (folder / name).read_text("utf-8")
    tasks = pd.read_csv(folder / "by_task.csv")["Task"].unique()
    assert [task for task in tasks if "§" in task] == [f"{task} §" for task in dependent]


def test_a_method_for_two_classes_does_not_shrink_the_means_of_the_others(folder):
    every, two = (
        pd.read_csv(folder / f"{name}.csv", index_col="Method")["Certificate mean"].to_dict()
        for name in ("means", "means_two_classes")
    )
    assert every == pytest.approx({"Alg.3": 0.355, "Alg.2": 0.455})
    assert two == pytest.approx({"MinCq": 0.235, "Alg.3": 0.335, "Alg.2": 0.435})
