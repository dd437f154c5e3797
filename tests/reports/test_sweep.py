import pandas as pd
import pytest
from support.made_up_results import record

from selfbound.experiments.results.records import write_records
from selfbound.tool.cli import main


def write_sweep(folder, runs):
    """Each run is a record and the overrides that Hydra was given for it."""
    for number, (fit, overrides) in enumerate(runs):
        given = {key: str(value) for key, value in overrides.items()}
        row = {key: value for key, value in fit["row"].items() if key != "grid"}
        write_records(
            [{**fit, "row": row, "overrides": given}], folder / str(number) / "result.json"
        )


def test_swept_settings_become_columns_and_failures_no_numbers(tmp_path, capsys):
    runs = []
    for task in "<script>", "$x$":
        for trees in 10, 30:
            for name in "=1+1", "lacasse":
                fit = record(
                    task, name, 0.1, 3 / trees, settings={"voters": {"name": "t", "n": trees}}
                )
                runs.append((fit, {"dataset": task, "algorithm": name, "voters.n": trees}))
    runs[0][0]["row"] |= {"status": "failed", "error": "it broke", "bound": None, "test_risk": None}
    write_sweep(tmp_path, runs)
    assert main(["report", str(tmp_path)]) == 0
    assert capsys.readouterr().out.strip() == str(tmp_path / "report.html")
    page = (tmp_path / "report.html").read_text("utf-8")
    assert "<script>" not in page
    assert "1 of 8 runs failed" in page
    assert "tasks: 1," in page
    by_task = pd.read_csv(tmp_path / "by_task.csv")
    assert len(by_task) == 7
    assert set(by_task["Method"]) == {"'=1+1", "Alg.3"}
    assert (by_task["Certificate mean"] == 3 / by_task["voters.n"]).all()
    assert (tmp_path / "trends.png").exists()


def test_a_setting_of_the_data_makes_tasks_and_marks_are_explained(tmp_path):
    runs = [
        (
            record("moons", name, 0.1, noise, settings={"dataset": {"kind": noise}}, **columns),
            {"algorithm": name, "dataset.kind": noise},
        )
        for noise in (0.1, 0.3)
        for name, columns in {"a": {"certified": False}, "b": {"covers": "stochastic vote"}}.items()
    ]
    write_sweep(tmp_path / "sweep", runs)
    assert main(["report", str(tmp_path / "sweep"), "--out", str(tmp_path / "out")]) == 0
    means = pd.read_csv(tmp_path / "out" / "means.csv").set_index("Method")["Certificate mean"]
    assert means.to_dict() == pytest.approx({"a†": 0.2, "b*": 0.2})
    assert "† No certificate" in (tmp_path / "out" / "means.md").read_text("utf-8")


def test_a_run_without_a_certificate_is_listed_but_not_compared(tmp_path):
    write_sweep(tmp_path, [(record("a", "naive_bayes", 0.1, None, certified=False), {})])
    assert main(["report", str(tmp_path)]) == 0
    assert "| 0.1000 |" in (tmp_path / "by_task.md").read_text("utf-8")
    assert "Methods are not compared" in (tmp_path / "report.html").read_text("utf-8")


def test_nothing_to_report_is_one_message(tmp_path, capsys):
    assert main(["report", str(tmp_path)]) == 2
    assert "No result.json" in capsys.readouterr().err
    write_sweep(tmp_path, [(record("a", "b", None, None, status="failed", error="it broke"), {})])
    assert main(["report", str(tmp_path)]) == 2
    assert "it broke" in capsys.readouterr().err


def test_a_targets_own_report_is_not_overwritten(tmp_path, capsys):
    write_records([record("a", "b", 0.1, 0.2, grid="methods")], tmp_path / "result.json")
    assert main(["report", str(tmp_path)]) == 2
    assert "writes its own report.html" in capsys.readouterr().err
