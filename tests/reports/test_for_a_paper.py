"""Wins, ranks, curves and banners: what a paper prints."""

import pandas as pd
import pytest
from PIL import Image
from support.made_up_results import record, results, svg_text

from selfbound.errors import InputError
from selfbound.reports import curves
from selfbound.reports.averages import Spread
from selfbound.reports.fits import Fits
from selfbound.reports.scores import Scores
from selfbound.reports.sweep import write_parts


def ordered(n_tasks):
    """Four methods in one order on every task, two of them vacuous on the first."""
    return [
        record(
            f"t{task}", name, 0.1, (0.9 if task == 0 else task / 50) + place / 16 * (1 + task / 99)
        )
        for task in range(n_tasks)
        for place, name in enumerate("abcd")
    ]


@pytest.mark.parametrize(("n_tasks", "separated"), [(6, "none"), (12, "6")])
def test_the_diagram_and_the_table_give_one_verdict_and_say_what_was_clipped(
    tmp_path, n_tasks, separated
):
    made = results(tmp_path, ordered(n_tasks))
    write_parts(made, [tmp_path / name for name in ("ranks.svg", "tests.csv", "tests.md")])
    for text in svg_text(tmp_path / "ranks.svg"), (tmp_path / "tests.md").read_text("utf-8"):
        assert "Certificate: Friedman's test finds a difference" in text
        assert f"separate {separated} of the 6 pairs" in text
        assert "Test risk: Friedman's test finds no difference" in text
        assert f"this lowers 2 of {4 * n_tasks}" in text
        assert ("too few" in text) == (n_tasks == 6)
    significant = pd.read_csv(tmp_path / "tests.csv").query("Significant")
    assert len(significant) == (6 if n_tasks == 12 else 0)
    assert Scores(Fits.of(made)).comparisons["bound"].groups == [list("abcd")] * (n_tasks == 6)


def test_wins_ties_and_losses_count_task_means_on_shared_seeds(tmp_path):
    bounds = {"won": [0.1, 0.45], "tied": [0.2, 0.4], "lost": [0.5, 0.2], "lost too": [0.4, 0.4]}
    fits = [record(t, "a", 0.1, b, seed=s) for t in bounds for s, b in enumerate(bounds[t])]
    fits += [record(task, "b", 0.2, 0.3, seed=seed) for task in bounds for seed in (0, 1)]
    fits += [record("won", "a", 0.1, 0.9, seed=2), record("only a", "a", 0.1, 0.1)]
    write_parts(results(tmp_path, fits), [tmp_path / "wins.md", tmp_path / "wins.csv"])
    text = (tmp_path / "wins.md").read_text("utf-8")
    assert "| Certificate | a | 1/1/2 | – |" in text
    assert "| Certificate | b | – | 2/1/1 |" in text
    assert "| Test risk | a | 4/0/0 | – |" in text
    assert "lacks are left out: 1." in text
    row = pd.read_csv(tmp_path / "wins.csv").set_index(["Quantity", "Method"]).iloc[1]
    assert row[["b", "b ties", "b losses"]].tolist() == [1, 1, 2]


def points(made, against):
    found = curves.curve_points(made, Fits.of(made), against, Spread("sd"))
    return found.set_index(["task", "label", "x"]).sort_index()


def test_each_task_has_curves_against_its_own_rows_and_voters(tmp_path):
    fits = [
        record(
            task,
            "x",
            0.1,
            60 / (rows or size) + 1 / trees + seed / 10,
            seed=seed,
            m=rows or size,
            n_voters=trees,
            settings={"use": {"rows": rows}, "voters": {"n_trees": trees}},
        )
        for task, size in {"small": 100, "large": 600}.items()
        for rows in (50, None)
        for trees in (5, 10)
        for seed in (0, 1)
    ]
    made = results(tmp_path, fits)
    by_rows, by_voters = points(made, "rows"), points(made, "voters")
    curve = by_rows.loc["large", "x, n_trees=10"]
    assert curve["bound"].to_dict() == pytest.approx({50: 1.35, 600: 0.25})  # none is clipped
    assert curve["bound_width"].tolist() == pytest.approx([0.1 / 2**0.5] * 2)
    assert list(by_rows.loc["small", "x, n_trees=5"].index) == [50, 100]
    assert by_voters.loc["small", "x, rows=50"]["bound"].to_dict() == pytest.approx(
        {5: 1.45, 10: 1.35}
    )
    # Runs are not averaged step by step: the curve is the first seed's.
    steps = points(made, "steps").loc["large", "x, rows=50, n_trees=5"]["bound"]
    assert steps.to_dict() == pytest.approx({0: 1, 1: 1.4})


def test_tasks_of_different_sizes_make_no_curve_and_a_target_gets_the_reason(tmp_path):
    fits = [record(f"t{m}", "x", 0.1, 0.2, m=m, delta=d) for m in (10, 20) for d in (0.1, 0.01)]
    write_parts(results(tmp_path, fits), [tmp_path / "by_rows.svg"])
    assert "sweep use.rows" in svg_text(tmp_path / "by_rows.svg")
    with pytest.raises(InputError, match=r"no winz. It has: table1"):
        write_parts(results(tmp_path, fits), [tmp_path / "winz.md"])


@pytest.mark.parametrize("banner", [True, False])
def test_the_banner_can_leave_a_figure_and_stays_in_the_notes(tmp_path, banner):
    made = results(tmp_path, ordered(1), overrides=["delta=0.5"])
    write_parts(made, [tmp_path / "pareto.svg", tmp_path / "means.md"], banner=banner)
    assert ("Settings changed" in svg_text(tmp_path / "pareto.svg")) == banner
    assert "delta=0.5" in Image.open(tmp_path / "pareto.png").info["Description"]
    assert "delta=0.5" in (tmp_path / "means.md").read_text("utf-8")
