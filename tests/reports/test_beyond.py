"""The page of `beyond` answers from its numbers, and pays for choosing K."""

import pandas as pd
import pytest
import yaml
from support.made_up_results import record, results

from selfbound.experiments.locations import CONF
from selfbound.reports.beyond import networks, regions
from selfbound.reports.beyond.report import fits_of, write_beyond

REPORT = yaml.safe_load((CONF / "experiment/beyond.yaml").read_bytes())["reports"]["beyond"]


def fit(grid, task, algorithm, bound, seed, voters, **more):
    columns = {"grid": grid, "seed": seed, "delta": 0.01, "m": 500, "gibbs_risk": 0.01} | more
    return record(task, algorithm, bound / 2, bound, settings={"voters": voters}, **columns)


def with_regions(task, bounds):
    return [
        fit("regions", task, "dirichlet", bound, seed, {"regions": K}, covers="stochastic vote")
        for K, by_seed in bounds.items()
        for seed, bound in enumerate(by_seed)
    ]


def with_losses(disagreements, bounds):
    pairs = {
        "cross_entropy": [(0.001, 0.02)] * 2,
        "lacasse": zip(disagreements, bounds, strict=True),
    }
    return [
        fit("losses", "mnist_4_9", "holdout", bound, seed, {"loss": loss}, disagreement=apart)
        for loss, by_seed in pairs.items()
        for seed, (apart, bound) in enumerate(by_seed)
    ]


def test_the_best_k_is_chosen_for_each_seed_and_pays_with_delta(tmp_path):
    records = with_regions("bent", {1: [0.4, 0.4], 2: [0.1, 0.3], 4: [0.3, 0.2]})
    records += with_regions("lucky", {1: [0.2, 0.2], 2: [0.1, 0.199]})
    records += [fit("pairs", "mnist_4_9", "holdout", b, s, {}) for s, b in enumerate([0.01, 0.02])]
    files = [tmp_path / name for name in REPORT["files"]]
    write_beyond(results(tmp_path, records), files, **REPORT["options"])
    assert all(file.exists() for file in files)

    table = pd.read_csv(tmp_path / "regions.csv").set_index(["Task", "K"])
    best = table.loc["bent", "best"]
    assert [best["δ"], best["Dirichlet* Certificate"]] == pytest.approx([0.03, 0.15])
    [row] = pd.read_csv(tmp_path / "networks.csv").to_dict("records")
    assert (row["Certificate Hold-out"], row["Published Pick-to-Learn"]) == (0.015, 0.0283)
    page = files[0].read_text(encoding="utf-8")
    assert "Regions pay for Dirichlet on bent." in page
    assert "This part was not run." in page


@pytest.mark.parametrize(
    ("disagreements", "bounds", "answer"),
    [
        ([0.01, 0.01], [0.01, 0.01], "in 1 of 1"),
        ([0.01, 0.01], [0.001, 0.021], "in none of 1"),
        ([0.01, 0.001], [0.01, 0.01], "in none of 1"),
    ],
)
def test_diversity_is_useful_only_if_it_lowers_the_bound_on_every_seed(
    disagreements, bounds, answer, tmp_path
):
    fits = fits_of(results(tmp_path, with_losses(disagreements, bounds)), "losses")
    assert answer in networks.answer(fits)


def test_a_question_without_its_baseline_gets_no_answer(tmp_path):
    records = with_regions("bent", {2: [0.1], 4: [0.3]}) + with_losses([0.1] * 2, [0.1] * 2)[2:]
    run = results(tmp_path, records)
    assert regions.answer(fits_of(run, "regions")) == networks.answer(fits_of(run, "losses")) == ""
