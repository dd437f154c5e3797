"""Subjects, time, further claims, thresholds and monitoring from the shell, against Python."""

import io
import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from support.clinic import FEATURES, overall, risk, visits
from support.commands import run

import selfbound as sb

EVERYTHING = ["--group", "patient", "--time", "seen", "--by", "sex", "--positive", "sick"]
FOREST = ["--voters", "forest", "--jobs", 1]


@pytest.fixture
def table(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    visits().to_csv("t.csv", index=False)
    return visits()


def certificate_of(*words):
    outcome = run(*words, "--json")
    assert outcome.status == 0, outcome.err
    return sb.Certificate.from_json(outcome.out)


def fit(*flags, table="t.csv", out="m"):
    return certificate_of("fit", table, "--target", "state", "--out", out, *FOREST, *flags)


def stated(certificate):
    return certificate.claims, certificate.question, certificate.subjects, certificate.period


def test_everything_combines_and_agrees_with_python(table):
    shell = fit(*EVERYTHING, "--min-sensitivity", 0.7, "--max-error", 0.25)
    asked = {"positive": "sick", "min_sensitivity": 0.7, "max_error": 0.25}
    cases = {"groups": table.patient, "time": table.seen, "by": table[["sex"]]}
    X = table.drop(columns="state")
    python = sb.SelfBoundingClassifier("forest", random_state=0, **asked).fit(
        X, table.state, **cases
    )
    assert len(shell.claims) == 18
    assert stated(shell) == stated(python.certificate_)
    assert list(python.feature_names_in_) == list(sb.load("m").feature_names_in_) == FEATURES

    printed = pd.read_csv(io.StringIO(run("predict", "m", "t.csv").out))
    assert printed.prediction.tolist() == python.predict(X).tolist()
    assert (printed.answered == "yes").tolist() == python.answers(X).tolist()
    sb.save(python, "p")
    for folder in "mp":
        assert "17 further claims" in run("verify", folder, "--data", "t.csv").out
    sb.verify("m", X, table.state, model=sb.load("m"), **cases)

    page = Path("m/report.html").read_text(encoding="utf-8")
    assert page.index("Where sex is Female, it finds at least") < page.index("<svg")
    assert "The trade-off" in page and "Methods compared" not in page


@pytest.mark.parametrize("column", ["patient", "seen", "sex"])
def test_verify_notices_an_edited_column(table, column):
    fit(*EVERYTHING, "--ignore", "sex")
    table.assign(**{column: np.roll(table[column], 1)}).to_csv("edited.csv", index=False)
    outcome = run("verify", "m", "--data", "edited.csv")
    assert (outcome.status, "not verified" in outcome.err) == (1, True)


def test_a_file_as_people_save_it_gives_the_same_claims(table):
    messy = table.assign(
        patient=[f"{'Pp'[i % 2]}{number:03d} " for i, number in enumerate(table.patient)],
        seen=table.seen.dt.strftime("%d.%m.%Y"),
        sex=np.where(np.arange(len(table)) % 7, table.sex, table.sex.str.upper()),
    )
    messy.to_csv("messy.csv", index=False, sep=";", decimal=",")
    typed = [word.upper() if word[0] != "-" else word for word in EVERYTHING]
    assert stated(fit(*typed, table="messy.csv", out="n")) == stated(fit(*EVERYTHING))


@pytest.mark.parametrize(
    "flags",
    [
        [],
        ["--min-sensitivity", 0.9],
        ["--max-error", 0.05],
        ["--min-sensitivity", 0.8, "--group", "patient", "--time", "seen", "--by", "sex"],
    ],
)
def test_a_score_column(table, flags):
    table.assign(p=risk(table)).to_csv("p.csv", index=False)
    words = ["certify", "p.csv", "--target", "state", "--score", "p", "--positive", "sick", *flags]
    shell = certificate_of(*words, "--out", "c.json", "--report", "r.html")
    assert run("verify", "c.json", "--data", "p.csv", "--target", "state").status == 0
    assert run("monitor", "c.json", "p.csv", "--target", "state").status == 0
    table.assign(p=1 - risk(table)).to_csv("turned.csv", index=False)
    assert run("verify", "c.json", "--data", "turned.csv", "--target", "state").status == 1
    assert run("monitor", "c.json", "turned.csv", "--target", "state").status == 3
    if flags:
        asked = {flags[0][2:].replace("-", "_"): flags[1]}
        if "--group" in flags:
            asked |= {"groups": table.patient, "time": table.seen, "by": table.sex}
        python = sb.certify_model(risk, table[["a"]], table.state, positive="sick", **asked)
        assert python.claims == shell.claims
    else:
        found = np.mean(risk(table)[table.state == "sick"] >= 0.5)
        assert overall(shell)["sensitivity"]["observed"] == pytest.approx(found)


def test_scores_on_another_scale_need_thresholds_only_for_a_grid(table):
    words = ["certify", "t.csv", "--target", "state", "--score", "a", "--positive", "sick"]
    words += ["--min-sensitivity", 0.8]
    assert round(certificate_of(*words).question["cutoff"]["value"], 5) in table.a.tolist()
    assert "--thresholds" in run(*words, "--group", "patient").err
    own = certificate_of(*words, "--group", "patient", "--thresholds", -1, 0, 0.25, 1)
    assert overall(own)["sensitivity"]["delta"] == 0.05 / 4 / 4


@pytest.mark.parametrize("learn", [[], ["--learn", "--seed", 3]])
def test_a_panel_with_subjects_and_subgroups(table, learn):
    rng = np.random.default_rng(0)
    votes = pd.DataFrame(
        {name: table.state.where(rng.random(len(table)) < 0.8, "well") for name in "uvw"}
    ).mask(rng.random((len(table), 3)) < 0.1, "skip")
    table[["patient", "seen", "sex", "state"]].join(votes).to_csv("v.csv", index=False)
    words = ["certify", "v.csv", "--target", "state", "--abstain", "skip", *EVERYTHING, *learn]
    words += ["--by-values", "sex", "female", "male", "Other"]
    shell = certificate_of(*words, "--out", "c.json", "--report", "r.html")
    asked = {"groups": table.patient, "time": table.seen, "by": table.sex, "positive": "sick"}
    asked["by_values"] = ["Female", "Male", "Other"]
    if learn:
        python = sb.learn(votes, table.state, abstain="skip", random_state=3, **asked).certificate
    else:
        python = sb.certify(votes, table.state, abstain="skip", **asked)
    assert stated(shell) == stated(python)
    assert run("verify", "c.json", "--data", "v.csv", "--target", "state").status == 0


def test_monitor_agrees_with_python_and_exits_with_3(table):
    fit("--group", "patient", "--positive", "sick", "--by", "sex")
    later = visits(seed=1).sort_values("patient", kind="stable")
    later["patient"] += 1000
    later.to_csv("later.csv", index=False)
    quiet = run("monitor", "m", "later.csv")
    assert quiet.status == 0 and "no proof" in quiet.out and "finished subjects" in quiet.out

    later.loc[(later.patient > 1150) & (later.sex == "Female"), "a"] -= 3
    later.to_csv("later.csv", index=False)
    outcome, model = run("monitor", "m", "later.csv", "--json"), sb.load("m")
    predictions = model.predict(later)
    python = sb.monitor(model.certificate_, later.state, predictions, later.patient, by=later.sex)
    assert outcome.status == 3
    assert json.loads(outcome.out)["at"] == python.at > (later.patient <= 1150).sum()
    assert "sensitivity where sex is Female" in run("monitor", "m", "later.csv").out

    later.assign(said=predictions).to_csv("said.csv", index=False)
    flags = ["--target", "state", "--prediction", "said", "--json"]
    assert run("monitor", "m/certificate.json", "said.csv", *flags).out == outcome.out


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        (["--group", "nobody"], "given to --group"),
        (["--group", "state"], "cannot also be the subject"),
        (["--group", "patient", "--keep", "patient"], "Leave --keep away"),
        (["--group", "patient", "--algorithm", "tandem"], "fixed before"),
        (["--time", "sex"], "column 'sex'"),
        (["--by", "a"], "bands"),
        (["--by", "sex", "--by-values", "sex", "Male"], "is for --group"),
        (["--group", "patient", "--by", "sex", "--by-values", "sex", "Male"], "'Female'"),
        (["--positive", "ill"], "'sick'"),
        (["--min-sensitivity", "0.9"], "--positive"),
        (["--max-error", "5"], "0.05 is 5%"),
        (["--positive", "sick", "--min-sensitivity", "0.999"], "would take about"),
    ],
)
def test_what_cannot_be_done_is_refused_and_leaves_nothing(table, tmp_path, flags, cause):
    outcome = run("fit", "t.csv", "--target", "state", "--out", "m", *FOREST, *flags)
    assert (outcome.status, cause in outcome.err) == (2, True), outcome.err
    assert not (tmp_path / "m").exists()


def test_a_gap_among_the_subjects_is_named_by_its_line(table):
    table.assign(patient=table.patient.mask(table.index == 4)).to_csv("gap.csv", index=False)
    outcome = run("fit", "gap.csv", "--target", "state", "--out", "m", "--group", "patient")
    assert "line 6 has no subject" in outcome.err


def test_users_text_stays_text_on_the_page(table, tmp_path):
    table.assign(sex=table.sex.replace("Male", "<b>{0}")).to_csv("t.csv", index=False)
    fit("--by", "sex")
    page = (tmp_path / "m" / "report.html").read_text(encoding="utf-8")
    assert "<b>" not in page and "error: &lt;b&gt;{0}" in page
