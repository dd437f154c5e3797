import re
import runpy
from pathlib import Path

import pandas as pd
import pytest
from support.made_up_results import record, results

from selfbound.experiments.results.records import new_record
from selfbound.reports.paper import comparison, figures, report, tables

ROOT = Path(__file__).parents[2]
PRINTED = pd.read_csv(Path(comparison.__file__).with_name("table1_as_printed.csv"))


def test_table_1_has_the_papers_emphasis_and_means(tmp_path):
    published = {"certified": False, "settings": {"algorithm": {"published_bound": True}}}
    records = [record(*row, **published if row[1] == "mincq" else {}) for row in PRINTED.to_numpy()]
    table = tables.table1(results(tmp_path, records))
    assert (
        "| letter_a_b | 0.009 | 0.323 | 0.018 | 0.114 | **0.000** | **0.085** | **0.000** | "
        "**0.104** | 0.009 | 0.451 | <ins>0.004</ins> | <ins>0.070</ins> | *0.018* | *0.056* |"
    ) in table.markdown()
    means = [cell.value for cell in table.rows[-1][2::2]]
    assert means == pytest.approx([0.526, 0.434, 0.378, 0.405, 0.925, 0.393, 0.313], abs=1e-3)
    assert "MinCq†" in table.groups
    assert table.notes[-1].startswith("† MinCq")


def fits(dataset, algorithm, valid, as_published, **changes):
    """A cell of both tables, each given as its risk and bound, with the paper's settings."""
    settings = {
        "voters": {"name": "trees", "family": "trees", "split": "one_way"},
        "use": {"rows": None, "voters": None},
        "algorithm": {"solver": "paper", "paper": {}},
    }
    settings["voters"] |= {"n_trees": 100, "share": 0.5}
    slipped = settings | {"algorithm": settings["algorithm"] | {"slips": {"previous_kl": True}}}
    shared = {"large": dataset in ("adult", "fashion_co_sh"), **changes}
    return [
        record(dataset, algorithm, *valid, settings=settings, **shared),
        record(
            dataset,
            algorithm,
            *as_published,
            settings=slipped,
            grid="table1_as_published",
            **shared,
        ),
    ]


@pytest.mark.parametrize(
    ("dataset", "algorithm", "valid", "as_published", "cause"),
    [
        ("wdbc", "lacasse", (0.0317, 0.5234), (0.0317, 0.5226), ""),
        ("heart", "tandem", (0.243, 1.187), (0.243, 1.194), ""),
        ("wdbc", "lacasse", (0.032, 0.524), (0.032, 0.523), "shown: previous_kl"),
        ("wdbc", "lacasse", (0.032, 0.524), (0.032, 0.524), "unexplained"),
        ("wdbc", "lacasse", (0.032, 0.523), (0.033, 0.523), "unexplained"),
        ("wdbc", "tandem", (0.035, 0.505), (0.035, 0.512), "unexplained"),
        ("wdbc", "mincq", (0.039, 0.9), (0.039, 0.9), "unexplained"),
        ("adult", "mincq", (0.21, 0.9), (0.21, 0.9), "suspected: other 400 rows"),
    ],
)
def test_a_cause_is_shown_only_if_its_switch_gives_the_printed_pair(
    tmp_path, dataset, algorithm, valid, as_published, cause
):
    run = results(tmp_path, fits(dataset, algorithm, valid, as_published))
    assert comparison.comparison(run).rows[0][-1].value == cause


@pytest.mark.parametrize(
    ("overrides", "changes", "named"),
    [
        (["data.routes=[local]", "datasets=[wdbc]"], {}, True),
        (["dataset.scale=none"], {}, False),
        ([], {"delta": 1e-6}, False),
        ([], {"seed": 1}, False),
    ],
)
def test_with_changed_settings_no_cause_is_named(tmp_path, overrides, changes, named):
    records = fits("wdbc", "mincq", (0.039, 0.9), (0.039, 0.9), **changes)
    text = comparison.comparison(results(tmp_path, records, overrides=overrides)).markdown()
    assert ("suspected" in text, "unexplained" in text) == (named, named)
    assert "| 0.039 | 0.039 | 0.039 | 0.992 | 0.900 | 0.900 |" in text


@pytest.mark.parametrize(
    ("wrong", "passes"),
    [
        ("algorithm == 'mincq' and index < 77", True),
        ("algorithm == 'mincq' and index < 84", False),
        ("algorithm == 'tandem' and dataset == 'glass'", False),
    ],
)
def test_the_check_needs_101_printed_pairs_and_all_of_masegosas(tmp_path, wrong, passes):
    script = runpy.run_path(str(ROOT / "scripts" / "check_paper.py"))
    ours = PRINTED.assign(bound=PRINTED["bound"] - 0.001 * PRINTED.eval(wrong))
    run = results(tmp_path, [record(*row, grid="table1_as_published") for row in ours.to_numpy()])
    checks = script["printed_checks"](run)
    assert all(least <= value <= most for _, value, least, most in checks) == passes


@pytest.mark.parametrize("column", [None, "bound", "joint_error", "disagreement"])
@pytest.mark.parametrize("algorithm", ["lacasse", "tandem", "first_order", "cb_boost"])
def test_the_check_catches_a_point_of_figures_2_and_3_that_has_moved(algorithm, column):
    script = runpy.run_path(str(ROOT / "scripts" / "check_paper.py"))
    published = PRINTED.assign(joint_error=0.1, disagreement=0.2, mu=None)
    ours = published.copy()
    if column:
        ours.loc[(ours["algorithm"] == algorithm) & (ours["dataset"] == "adult"), column] += 0.004
    checks = script["as_published_checks"](ours, published)
    assert all(least <= value <= most for _, value, least, most in checks) == (column is None)


@pytest.mark.parametrize(("version", "warned"), [("1.10.0", False), ("1.1.0", True)])
def test_another_scikit_learn_is_pointed_out(tmp_path, version, warned):
    fit = {**record("wdbc", "lacasse", 0.032, 0.523), "versions": {"scikit-learn": version}}
    comparison.write_comparison(results(tmp_path, [fit]), [tmp_path / "comparison.md"])
    assert ("the trees may differ" in (tmp_path / "comparison.md").read_text("utf-8")) == warned


def test_the_comparison_knows_the_pinned_scikit_learn():
    pins = re.findall(r"scikit-learn==(\d+\.\d+)", (ROOT / "constraints.txt").read_text())
    assert pins and set(pins) <= set(comparison.SAME_TREES)


@pytest.mark.parametrize(("reach", "verdict"), [(0.398, "shown"), (0.43, "suspected")])
def test_other_rows_are_shown_only_if_the_authors_margin_is_out_of_reach(tmp_path, reach, verdict):
    records = fits("fashion_co_sh", "mincq", (0.19, 0.9), (0.19, 0.9))
    records = [each | {"vote": {"details": {"reach": reach}}} for each in records]
    table = comparison.comparison(results(tmp_path, records))
    assert table.rows[0][-1].value == f"{verdict}: other 400 rows"
    assert (f"more than {reach}" in table.notes[-1]) == (verdict == "shown")


@pytest.mark.parametrize(
    ("bounds", "verdict"),
    [([0.95, 0.9112], "shown"), ([0.9, 0.92], "suspected"), ([0.92, 0.93], "not the cause")],
)
def test_rounding_is_shown_only_if_an_order_gives_the_printed_pair(tmp_path, bounds, verdict):
    cell = {"dataset": "glass", "algorithm": "cb_boost", "test_risk": 0.0374}
    rows = [new_record({}, cell | {"bound": bound}) for bound in bounds]
    comparison.write_orders(results(tmp_path, rows), [tmp_path / "orders.md"])
    assert f"of 2 | {verdict} |" in (tmp_path / "orders.md").read_text("utf-8")


def test_the_summary_has_the_means_and_counts_the_pairs_that_agree(tmp_path):
    records = fits("wdbc", "lacasse", (0.03, 0.5), (0.032, 0.523))
    records += fits("glass", "lacasse", (0.05, 0.8), (0.05, 0.8))
    text = " ".join(comparison.summary(results(tmp_path, records)).split())
    assert "2 tasks: Alg.3 Test risk 0.040 Bound 0.650 Bound in the paper 0.66" in text
    assert "1 of 2 pairs" in text


@pytest.mark.parametrize("grid", ["table1", pytest.param("table1_exact", marks=pytest.mark.slow)])
def test_a_partial_run_writes_every_file_and_says_so(tmp_path, grid):
    fits = [record("glass", "tandem", 0.05, 0.9, grid=grid)]
    run = results(tmp_path, fits, left_out={"datasets": ["adult"]})
    names = "table1.md", "table1_exact.tex", f"{grid}.csv"
    tables.write_table1(run, [tmp_path / name for name in names])
    tables.write_table2(run, [tmp_path / "table2.md"])
    comparison.write_comparison(run, [tmp_path / "comparison.md"])
    figures.against_algorithm_3(run, [tmp_path / "figure1.pdf"])
    figures.c_bound_maps(run, [tmp_path / "figure2.pdf"], large=True, columns=4)
    figures.c_bound_maps(run, [tmp_path / "figure3.pdf"], large=False, columns=3)
    report.write_html(run, [tmp_path / "report.html"])
    for name in "table1.md", "table1_exact.tex", "table2.md", "comparison.md", "report.html":
        assert "Left out: adult" in (tmp_path / name).read_text("utf-8")
    assert "Mean (partial)" in (tmp_path / f"{grid}.csv").read_text("utf-8")


@pytest.mark.parametrize("algorithm", [None, *PRINTED["algorithm"].unique()])
@pytest.mark.parametrize("fault", [0.3, float("nan")])
def test_the_check_against_the_authors_results_catches_one_bad_cell(algorithm, fault):
    script = runpy.run_path(str(ROOT / "scripts" / "check_paper.py"))
    large = PRINTED["dataset"].str.match("mnist|fashion|adult")
    published = PRINTED.assign(gibbs_risk=0.25, mu=large.map({True: 0.5}))
    ours = published.copy()
    ours.loc[ours["algorithm"] == "tandem", "bound"] -= 0.001
    ours.loc[(ours["algorithm"] == algorithm) & (ours["dataset"] == "adult"), "bound"] += fault
    checks = script["checks"](ours, published)
    assert all(least <= value <= most for _, value, least, most in checks) == (algorithm is None)
