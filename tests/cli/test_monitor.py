"""`selfbound monitor` on files as they come to be kept."""

import json

import numpy as np
import pandas as pd
import pytest
from support.commands import refused, run


def cases(n_rows, seed, wrong=0.05, start=0):
    rng = np.random.default_rng(seed)
    p = rng.random(n_rows).round(6)
    y = np.where((p > 0.5) ^ (rng.random(n_rows) < wrong), "sick", "well")
    site, day = rng.choice(["01", "02"], n_rows), start + np.arange(n_rows) // 2
    return pd.DataFrame({"p": p, "site": site, "day": day, "y": y})


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("monitored")
    cases(1000, 0).to_csv(first := folder / "first.csv", index=False)
    flags = [first, "--target", "y", "--by", "site", "--time", "day", "--positive", "sick"]
    assert run("fit", *flags, "--voters", "forest", "--out", folder / "model").status == 0
    assert run("certify", *flags, "--score", "p", "--out", folder / "score").status == 0
    return folder


@pytest.fixture(params=["model", "score", "predictions"])
def words(request, folder, tmp_path, monkeypatch):
    """The command for a table, with each kind of thing to be watched."""
    monkeypatch.chdir(tmp_path)

    def words(table, *flags):
        table.assign(said=np.where(table.p > 0.5, "sick", "well")).to_csv("later.csv", index=False)
        if request.param == "model":
            return "monitor", folder / "model", "later.csv", *flags
        own = ["--prediction", "said"] * (request.param == "predictions")
        return "monitor", folder / "score", "later.csv", "--target", "y", *own, *flags

    return words


def verdict(*words):
    outcome = run(*words, "--json")
    assert outcome.out, outcome.err
    found = json.loads(outcome.out)
    assert outcome.status == 3 * found["alarm"]
    return found


def test_a_long_good_run_hides_no_change(words):
    later = pd.concat([cases(20_000, 1, start=500), cases(1000, 2, 0.35, start=20_000)])
    assert 20_000 < verdict(*words(later))["at"] < 21_000


def test_one_odd_subgroup_cell_silences_no_alarm(words):
    bad = cases(60, 2, 0.9, start=900).assign(site="02")
    later = pd.concat([cases(900, 1, start=500).assign(site="01"), bad])
    later = pd.concat([later, cases(1, 3, start=1000).assign(site="NA")])
    assert any(claim["alarm"] and claim["where"] for claim in verdict(*words(later))["watched"])


def test_a_claim_that_cannot_be_watched_is_refused(words):
    assert "'site'" in refused(*words(cases(50, 1, start=500).drop(columns="site")))


def test_rows_go_by_their_time(words):
    later = pd.concat([cases(600, 1, start=500), cases(200, 2, 0.8, start=800)])
    assert 600 < verdict(*words(later[::-1]))["at"] < 700


def test_the_models_own_rows_are_left_out(folder, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    mixed = pd.concat([cases(1000, 0), cases(40, 1, 0.8, start=500)])
    mixed.to_csv(tmp_path / "mixed.csv", index=False)
    found = verdict("monitor", folder / "model", tmp_path / "mixed.csv")
    assert found["alarm"] and found["n_rows"] <= 40
    assert "No row is left" in refused("monitor", folder / "model", folder / "first.csv")


@pytest.mark.parametrize("marker", ["NA", "pending"])
def test_labels_that_have_not_come_are_asked_about(words, marker):
    later = cases(400, 1, start=500)
    later.loc[200:, "y"] = marker
    assert "--missing" in refused(*words(later))
    found = verdict(*words(later, "--missing", marker))
    assert (found["alarm"], found["n_rows"]) == (False, 200)


def test_a_new_class_counts_as_an_error(words):
    later = cases(400, 1, start=500)
    later.loc[200:, "y"] = "injured"
    assert "--new-class" in refused(*words(later))
    assert verdict(*words(later, "--new-class", "injured"))["at"] > 200


def test_rows_that_are_all_positive_so_far_get_a_verdict(words):
    assert verdict(*words(cases(12, 1, start=500).assign(p=0.9, y="sick")))["n_rows"] == 12


def test_the_flag_that_a_message_asks_for_is_taken(words):
    later = cases(40, 1, start=500)
    later.loc[::2, "y"] = later.y.str.upper()
    assert verdict(*words(later, "--spellings", "merge"))["n_rows"] == 40


def test_referral_is_watched_or_refused(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    cases(1000, 0).to_csv("first.csv", index=False)
    flags = ["--target", "y", "--score", "p", "--positive", "sick", "--max-error", 0.1]
    run("certify", "first.csv", *flags, "--out", "c.json")
    cases(300, 1).to_csv("later.csv", index=False)
    run("predict", "c.json", "later.csv", "--copy", "y", "--out", "said.csv")
    words = ["monitor", "c.json", "said.csv", "--target", "y", "--prediction", "prediction"]
    assert verdict(*words) == verdict("monitor", "c.json", "later.csv", "--target", "y")
    pd.read_csv("said.csv").drop(columns="answered").to_csv("said.csv", index=False)
    assert "'answered'" in refused(*words)
