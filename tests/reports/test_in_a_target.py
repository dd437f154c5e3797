"""Options of reports in a target's file and on the command line of the workflow."""

import inspect
import pkgutil
import re

import pandas as pd
import pytest
import yaml
from support.made_up_results import record, results
from support.pipeline import ROOT, SELFBOUND, configs, run

from selfbound.errors import InputError
from selfbound.experiments.config.overrides import Overrides
from selfbound.experiments.config.targets import read_target
from selfbound.reports.paper import comparison, figures, tables
from selfbound.reports.sweep import write_parts

GRID = """
grids:
  main:
    datasets: [wdbc_sklearn]
    voters: [{use: trees, set: {voters.n_trees: 5}}, stumps]
    algorithms: [holdout, sparse]
    sweep: {delta: [0.05, 0.01]}
    seeds: 2
    job_per: []
"""


def reports(target, *words):
    return read_target(target, configs(), Overrides(list(words))).reports


def test_each_report_gets_the_shared_options_that_it_takes():
    own = "+reports.table1.options.digits=5"
    planned = reports("paper", "report.digits=2", "report.axes=linear", "report.format=svg", own)
    assert planned["table1"].options == {"digits": 5}
    assert planned["page"].options == {"digits": 2}
    assert planned["figure1"].options == {"axes": "linear", "format": "svg"}
    assert planned["figure2"].files == ["figure2.svg", "figure2.png"]
    assert planned["figure2"].options["columns"] == 4


@pytest.mark.parametrize(
    ("target", "word", "message"),
    [
        ("paper", "report.axes=log", "must be sqrt or linear"),
        ("paper", "+report.axis=linear", "Did you mean 'axes'"),
        ("paper", "+reports.table1.options.axes=linear", "no use for the option axes"),
        ("study", "report.pairs=[a:b]", "None of its reports has a use for report.pairs"),
    ],
)
def test_an_option_that_would_do_nothing_stops_the_plan(target, word, message):
    with pytest.raises(InputError, match=message):
        reports(target, word)


@pytest.mark.slow
def test_the_references_target_keeps_unlike_fits_apart_and_redraws_without_refitting(tmp_path):
    page = (ROOT / "docs/reference/reports.md").read_text("utf-8")
    [entries] = re.findall(r"^```yaml\n(.*?)^```", page, re.M | re.S)
    (tmp_path / "mine/experiment").mkdir(parents=True)
    (tmp_path / "mine/experiment/own.yaml").write_text(GRID + entries)
    (tmp_path / "mine.mplstyle").write_text("axes.prop_cycle: cycler(color=['123456'])")
    (tmp_path / "matplotlibrc").write_text("text.usetex: True")
    command = [*SELFBOUND, "reproduce", "own", "--config-dir", "mine", "--cores", "1"]
    command.append("data.routes=[local]")
    run(command, tmp_path, MPLBACKEND="inline_of_a_notebook")
    folder = tmp_path / "results/own"
    text = (folder / "bounds.md").read_text("utf-8")
    bounds = pd.read_csv(folder / "results.csv").groupby(["voters", "delta", "algorithm"])["bound"]
    assert bounds.ngroups == 8
    assert all(f"{own.mean():.3f} ± {own.std():.3f}" in text for _, own in bounds)
    assert "#123456" in (folder / "pairs.svg").read_text("utf-8")

    before = {path: path.stat().st_mtime_ns for path in folder.iterdir()}
    (tmp_path / "mine.mplstyle").write_text("axes.prop_cycle: cycler(color=['654321'])")
    assert "rule fit" not in run([*command, "report.format=[svg,pdf]"], tmp_path)
    redrawn = {path.name for path, time in before.items() if path.stat().st_mtime_ns != time}
    assert redrawn == {"pairs.svg", "pairs.png", "contents.json"}
    assert "#654321" in (folder / "pairs.svg").read_text("utf-8")
    assert (folder / "pairs.pdf").exists()


@pytest.mark.parametrize(
    "function",
    [
        *(tables.write_table1, tables.write_table2, comparison.write_comparison),
        *(figures.against_algorithm_3, figures.c_bound_maps, write_parts),
    ],
)
def test_the_example_in_a_docstring_writes_its_files(tmp_path, function):
    (entry,) = yaml.safe_load(inspect.getdoc(function).partition("::")[2]).values()
    assert pkgutil.resolve_name(entry["function"]) is function
    fits = [record("wdbc", name, 0.1, 0.5) for name in ("lacasse", "tandem")]
    files = [tmp_path / name for name in entry["files"]]
    function(results(tmp_path, fits), files, **entry.get("options", {}))
    assert all(file.stat().st_size for file in files)
