"""Comparing models, keeping the best, gating a release and planning a study."""

import json
import shutil
from dataclasses import asdict
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy.stats import beta
from support.commands import refused, run
from support.tables import as_csv, changed, records, saved

import selfbound as sb

_rng = np.random.default_rng(0)
_y, _hardness = _rng.integers(2, size=900), _rng.random(900)
TABLE = pd.DataFrame(
    {
        "y": _y,
        "old": _y ^ (_hardness < 0.2),
        "new": _y ^ (_hardness < 0.1),
        "small": _y ^ (_hardness > 0.7),
        "site": _rng.choice(["north", "south"], 900),
        "subject": _rng.integers(400, size=900),
    }
).assign(risk=lambda table: 0.2 + 0.6 * table["new"])
MODELS = {name: lambda rows, name=name: rows[name] for name in ("old", "new", "small")}
CERTIFY = ["certify", "p.csv", "--target", "y", "--out", "c.json", "--report", "r.html"]
VERIFY = ["verify", "c.json", "--data", "p.csv", "--target", "y"]
SCORE = ["--score", "risk", "--positive", 1]


@pytest.fixture(autouse=True)
def in_a_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def certify(columns, *flags, status=0):
    TABLE[["y", *columns]].to_csv("p.csv", index=False)
    outcome = run(*CERTIFY, *flags)
    assert outcome.status == status, outcome.err
    return sb.Certificate.from_json(Path("c.json").read_bytes())


@pytest.mark.parametrize(
    ("columns", "flags", "asked"),
    [
        (["new"], [], {}),
        (["new", "subject"], ["--group", "subject"], {"groups": TABLE["subject"]}),
        (["new", "site"], ["--by", "site", "--positive", 1], {"by": TABLE["site"], "positive": 1}),
        (["risk"], SCORE, {"positive": 1}),
        (["new", "small"], ["--best"], {}),
    ],
)
def test_a_comparison_is_that_of_python_and_verifies(columns, flags, asked):
    shell = certify(["old", *columns], "--against", "OLD", *flags)
    model = {name: MODELS[name] for name in columns} if "--best" in flags else MODELS["new"]
    python = sb.certify_model(
        model, TABLE, TABLE["y"], against=TABLE["old"], assume_unseen=True, **asked
    )
    bounds = [
        [(c["quantity"], c["where"], c["bound"]) for c in own.claims] for own in (shell, python)
    ]
    assert bounds[0] == bounds[1]
    [difference] = [c for c in shell.claims if "difference" in c["quantity"] and not c["where"]]
    assert -0.1 < difference["bound"] < 0
    assert run(*VERIFY, "--require", "error_difference=0").status == 0
    assert run("monitor", "c.json", "p.csv", "--target", "y").status == 0

    pd.read_csv("p.csv").assign(old=TABLE["y"]).to_csv("p.csv", index=False)
    assert run(*VERIFY).status == 1
    assert run("monitor", "c.json", "p.csv", "--target", "y").status == 3


def test_the_best_model_pays_for_the_choice():
    shell = certify(list(MODELS), "--best")
    errors = (TABLE["new"] != TABLE["y"]).sum()
    assert shell.bound == pytest.approx(beta.ppf(1 - 0.05 / 3, errors + 1, 900 - errors))
    python = sb.certify_model(MODELS, TABLE, TABLE["y"], assume_unseen=True)
    assert (shell.bound, shell.parameters["chosen"]) == (python.bound, "new")
    assert run(*VERIFY).status == 0
    assert run("predict", "c.json", "p.csv").out.split()[1:] == TABLE["new"].astype(str).tolist()


@pytest.mark.parametrize(
    ("old", "flags", "cause"),
    [
        (TABLE["old"], ["--against", "older"], "no column 'older'"),
        (TABLE["old"], ["--against", "y"], "names the true labels"),
        (TABLE["risk"], ["--against", "old"], "not scores"),
        (TABLE["old"] + 1, ["--against", "old"], "has '2' in 'old'"),
        (TABLE["old"].mask(TABLE.index == 3), ["--against", "old"], "line 5 has no prediction"),
        (TABLE["old"], ["--against", "old", "--best"], "several models"),
        (TABLE["old"], ["--against", "old", "--weights", "w.csv"], "--weights-fixed"),
        (TABLE["old"], ["--against", "new", "--score", "new"], "the score itself"),
        (TABLE["old"], ["--best", "--learn"], "picks one column"),
        (TABLE["old"], ["--require", "error_difference=0"], "needs --against"),
        (TABLE["old"], ["--require", "sensitivity=0.9"], "needs --positive"),
        (TABLE["old"], ["--require", "error:site=0.9"], "needs --by site"),
        (TABLE["old"], ["--require", "10%"], "0.1 is an error"),
        (TABLE["old"], ["--require", "recall=0.9"], "is no claim"),
    ],
)
def test_refusals(old, flags, cause):
    TABLE[["y", "new"]].assign(old=old).to_csv("p.csv", index=False)
    assert cause in refused(*CERTIFY, *flags)


@pytest.mark.parametrize(
    ("columns", "flags"), [(["new"], []), (["risk"], SCORE), (["new", "old"], ["--best"])]
)
def test_the_gate_opens_at_the_bound_and_no_lower(columns, flags):
    bound = certify(columns, *flags, "--require", 0.05, status=3).bound
    for limit, status in ((bound, 0), (np.nextafter(bound, 0), 3)):
        assert run("verify", "c.json", "--require", limit).status == status
        assert run(*CERTIFY, *flags, "--overwrite", "--require", limit).status == status


def test_a_gate_on_subgroups_takes_the_weakest():
    claims = certify(["new", "site"], "--positive", 1, "--by", "site").claims
    overall, *own = (claim["bound"] for claim in claims if claim["quantity"] == "sensitivity")
    for limit, status in ((min(own), 0), (max(own), 3)):
        outcome = run("verify", "c.json", "--json", "--require", f"sensitivity:site={limit}")
        assert outcome.status == status
        assert json.loads(outcome.out)["requirements"][0]["claim"]["bound"] == min(own)
    assert run("verify", "c.json", "--require", f"sensitivity={overall}").status == 0
    assert "says nothing of the coverage" in refused("verify", "c.json", "--require", "coverage=.5")


def test_a_fit_that_falls_short_replaces_no_model(fitted, tmp_path):
    model = shutil.copytree(fitted / "model", tmp_path / "m")
    before = (model / "model.npz").read_bytes()
    table = saved(tmp_path, as_csv(changed(records(40), 0, abs)))
    words = ["fit", table, "--target", "label", "--voters", "forest", "--require", 0.2]
    outcome = run(*words, "--out", model, "--overwrite")
    assert (outcome.status, (model / "model.npz").read_bytes()) == (3, before)
    assert "still holds the old one" in outcome.err
    assert run("verify", model, "--require", 0.2).status == 0
    assert run(*words, "--out", "new").status == run("verify", "new", "--require", 0.2).status == 3


@pytest.mark.parametrize(
    "asked",
    [
        {"error": 0.05, "expected": 0},
        {"error": 0.1, "expected": 0.07, "delta": 0.01, "chance": 0.9},
        {"sensitivity": 0.9, "expected": 0.96, "prevalence": 0.1},
    ],
)
def test_a_plan_is_that_of_python(asked):
    flags = [f"--{name}={value}" for name, value in asked.items()]
    assert json.loads(run("plan", *flags, "--json").out) == asdict(sb.plan(**asked))
    assert run("plan", *flags).out == f"{sb.plan(**asked)}\n"


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        ("--expected .03", "--error --sensitivity is required"),
        ("--error .05 --sensitivity .9 --expected .03", "not allowed with"),
        ("--error 5 --expected .03", "0.05 is 5%"),
        ("--error .05 --expected .05", "less than the true error"),
        ("--sensitivity .9 --expected .03", "more than the true sensitivity"),
        ("--error .05 --expected .03 --prevalence .1", "is for a sensitivity"),
        ("--sensitivity .9 --expected .95 --prevalence 0", "above 0"),
    ],
)
def test_plans_that_are_refused(flags, cause):
    assert cause in refused("plan", *flags.split())
