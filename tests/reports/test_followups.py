import runpy

import numpy as np
import pandas as pd
import pytest
import yaml
from support.made_up_results import record, results
from support.pipeline import ROOT, SELFBOUND, run

from selfbound.core.methods.registry import METHODS
from selfbound.core.vote import Vote
from selfbound.reports.followups import comparison, ladder, table
from selfbound.reports.followups.figures import bar_panels
from selfbound.reports.followups.means import NOTEBOOKS, means
from selfbound.reports.followups.moons import chance_of_second_class
from selfbound.reports.followups.table import named_fits

CONF = ROOT / "conf/experiment"
SCRIPT = runpy.run_path(str(ROOT / "scripts/check_followups.py"))
HELD = ["haberman", "tictactoe", "mushrooms", "phishing", "adult"]


def fit(grid, dataset, algorithm, test_risk, bound, **columns):
    columns = {"grid": grid, "voters": grid, "n_classes": 2, "n_voters": 16, "m": 100} | columns
    return record(dataset, algorithm, test_risk, bound, **columns)


@pytest.fixture
def two_seeds(tmp_path):
    drawn, void = {"covers": "stochastic vote"}, {"certified": False, "protocol": "it peeked"}
    records = [
        fit("stumps", "a", "tandem", 0.1, 0.6),
        fit("stumps", "a", "tandem", 0.3, 1.4, seed=1),
        fit("stumps", "a", "dirichlet", 0.2, 0.25, **drawn),
        fit("stumps_published", "a", "tandem", 0.1, 0.5, **void),
        fit("halves", "b", "dirichlet", 0.1, 0.2, n_classes=10, **drawn),
    ]
    return results(tmp_path, records)


def test_the_table_gives_mean_and_sd_of_clipped_certificates_and_what_they_cover(two_seeds):
    [stumps] = table.wide_tables(two_seeds, "stumps")
    assert "| Second order | deterministic | certificate | 0.800 ± 0.283 |" in stumps.markdown()
    assert "| test error | 0.200 ± 0.141 |" in stumps.markdown()
    assert "| Dirichlet | stochastic | certificate | 0.250 |" in stumps.markdown()
    assert not any(mark in stumps.markdown() for mark in "†§")


def test_what_is_no_certificate_or_no_plain_error_is_footnoted(two_seeds):
    [published] = table.wide_tables(two_seeds, "stumps_published")
    assert published.rows[0][2] == "bound†"
    assert "† Not a certificate: it peeked." in published.notes
    [halves] = table.wide_tables(two_seeds, "halves")
    assert halves.rows[1][2] == "test error§"
    assert (
        "stumps_published,a,Second order,deterministic,False" in table.long_table(two_seeds).csv()
    )


def test_bars_have_the_means_as_heights_and_only_stochastic_ones_are_hatched(two_seeds):
    [axis] = bar_panels(named_fits(two_seeds, "stumps")).axes
    assert [bar.get_height() for bar in axis.patches] == pytest.approx([0.8, 0.2, 0.25, 0.2])
    assert [bool(bar.get_hatch()) for bar in axis.patches] == [False, False, True, False]


def test_a_towering_bar_runs_off_its_panel_with_its_value(tmp_path):
    records = [fit("stumps", "a", "tandem", 0.001, 0.9), fit("stumps", "a", "binomial", 0, 0.01)]
    [axis] = bar_panels(named_fits(results(tmp_path, records), "stumps")).axes
    assert axis.get_ylim() == pytest.approx((0, 0.015))
    assert [text.get_text() for text in axis.texts] == ["↑ 0.90"]


def test_the_ladder_averages_draws_and_holds_only_certificates_of_deterministic_votes(tmp_path):
    records = [
        *(
            fit("ladder", "a", "dirichlet_draw", 0.1, bound, draw=draw)
            for draw, bound in enumerate([0.1, 0.2, 0.6])
        ),
        fit("ladder", "b", "dirichlet_draw", 0.3, 0.5),
        fit("ladder", "a", "dirichlet_margin", 0.1, 0.9, certificate="gao_zhou"),
        fit("ladder", "a", "dirichlet", 0.1, 0.01, covers="stochastic vote"),
        fit("ladder", "a", "mincq", 0.1, 0.01, certified=False),
    ]
    rungs = ladder.rungs(ladder.ladder_fits(results(tmp_path, records)))
    assert list(rungs.index) == ["gao_zhou", "dirichlet_draw"]
    assert list(rungs.loc["dirichlet_draw"]) == pytest.approx([0.4, 0.2])


def test_the_ladder_runs_every_method_that_certifies_trees():
    grids = yaml.safe_load((CONF / "followups/ladder.yaml").read_bytes())["grids"].values()
    methods = set()
    for entry in (entry for grid in grids for entry in grid["algorithms"]):
        entry = entry if isinstance(entry, dict) else {"use": entry, "set": {}}
        methods |= {entry["use"], *entry["set"].get("algorithm.also_certify", ())}
    assert set(METHODS) - methods == {"naive_bayes"}


def test_shaded_regions_show_how_often_a_stochastic_vote_predicts_the_second_class():
    alpha = np.array([0.5, 2.0, 4.0])
    vote = Vote(weights=alpha / alpha.sum(), classes=np.array([-1, 1]), alpha=alpha)
    votes = np.array([[1, 1, -1], [-1, -1, 1], [1, 1, 1], [1, 1, -1], [-1, -1, -1]], dtype=np.int8)
    draws = np.random.default_rng(0).dirichlet(alpha, 100_000)
    observed = np.mean(draws @ votes.T > 0, axis=0)
    assert chance_of_second_class(vote, votes) == pytest.approx(observed, abs=0.006)
    assert list(chance_of_second_class(vote.mean_vote(), votes)) == [0, 1, 1, 0, 0]


def on_target():
    records = [
        fit("ladder", str(n), name, 0.06, 0.09) for n in range(16) for name in SCRIPT["LADDER"]
    ]
    records += [
        fit("moons", "moons", name, 0, 0.1) for name in ("dirichlet", "dirichlet_mc", "binomial")
    ]
    return records + [
        fit(grid, dataset, name, 0.1, 0.315)
        for grid in ("stumps", "stumps_published")
        for dataset in HELD
        for name in ("first_order", "tandem", "dirichlet")
    ]


def published():
    rows = [
        (
            NOTEBOOKS,
            "binary",
            dataset,
            "stumps_10_per_feature",
            method,
            "bound",
            0.3,
            0.001,
        )
        for dataset in HELD
        for method in ("first_order", "second_order", "dirichlet_exact")
    ]
    columns = ["source", "table", "dataset", "voters", "method", "metric", "mean", "std"]
    return pd.DataFrame(rows, columns=columns)


def misses(made):
    found = SCRIPT["checks"](made, means(made), published())
    return [name for name, value, most in found if not value <= most]


def test_the_checks_pass_on_target_and_name_a_worse_or_missing_result(tmp_path):
    assert misses(results(tmp_path, on_target())) == []
    records = on_target()
    records[-1]["row"]["bound"] = 0.321
    records[49]["row"]["test_risk"] = 0.011
    assert misses(results(tmp_path, records[1:])) == [
        "ladder, dirichlet_margin: certificate",
        "ladder, dirichlet_margin: test risk",
        "two moons, dirichlet_mc: worst test error from 16 stumps on",
        "stumps_published, adult, dirichlet_exact: bound",
    ]


def verdict(tmp_path, plain, *runs):
    """The published mean is 0.3 ± 0.01. A run is its slips, its mean and its number of seeds."""
    records = [
        fit("stumps_published", "adult", "tandem", 0.1, bound, seed=seed, settings=settings)
        for slips, bound, seeds in [({}, plain, 10), *runs]
        for settings in [{"algorithm": {"slips": slips}}]
        for seed in range(seeds)
    ]
    theirs = published().query("dataset == 'adult' and method == 'second_order'").assign(std=0.01)
    [row] = comparison.compare(means(results(tmp_path, records)), theirs).to_dict("records")
    return row["verdict"], row["switches"]


ONE, TWO = {"one_delta": True}, {"one_delta": True, "optimiser": "adam"}


@pytest.mark.parametrize(
    ("plain", "runs", "expected"),
    [
        (0.31, [(ONE, 0.3, 10)], ("", "")),
        (0.4, [], ("unexplained", "")),
        (0.4, [(ONE, 0.41, 10)], ("unexplained", "one_delta")),
        (0.4, [(ONE, 0.35, 10)], ("suspected", "one_delta")),
        (0.4, [(ONE, 0.35, 10), (TWO, 0.31, 10)], ("shown", "one_delta, adam")),
        (0.4, [(TWO, 0.3, 10), (ONE, 0.31, 10)], ("shown", "one_delta")),
        # One seed cannot tell 0.32 from 0.3, with the switch or without it.
        (0.32, [(ONE, 0.319, 1)], ("suspected", "one_delta")),
    ],
)
def test_a_cause_is_shown_only_where_its_switch_closes_a_gap(tmp_path, plain, runs, expected):
    assert verdict(tmp_path, plain, *runs) == expected


def test_a_page_keeps_its_opening_and_has_the_means_beside_it(tmp_path):
    page = tmp_path / "page.md"
    page.write_text(f"# Ours\n{SCRIPT['MARKER']}old")
    SCRIPT["write_page"](page, means(results(tmp_path, on_target())), published())
    assert "Of 15 published means, 0 agree with ours and 15 differ" in page.read_text("utf-8")
    assert page.read_text("utf-8").startswith("# Ours")
    beside = pd.read_csv(page.with_suffix(".csv"))
    assert beside["grid"].value_counts().to_dict() == {"stumps": 15, "stumps_published": 15}
    assert set(beside["ours"]) == {0.315}


@pytest.mark.slow
def test_a_partial_run_writes_every_file_and_says_that_it_is_partial(tmp_path):
    subset = ["seeds=1", "grids=[moons]", "without=[dirichlet_mc]"]
    run([*SELFBOUND, "reproduce", "followups", "--cores", "1", *subset], tmp_path)
    folder = tmp_path / "results/followups"
    [report] = yaml.safe_load((CONF / "followups.yaml").read_bytes())["reports"].values()
    assert all((folder / name).stat().st_size for name in report["files"])
    assert all("Partial run" in (folder / name).read_text() for name in ("table.md", "ladder.md"))
    means = pd.read_csv(folder / "table.csv").set_index(["Method", "Data set"])
    assert means.loc[("Dirichlet", "16 stumps"), "Test error mean"] < 0.01
    assert means.loc[("First order", "16 stumps"), "Test error mean"] > 0.1
