"""Labelling a data set with a panel, of which few items have a true label."""

import io
import json
import stat
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from support.commands import refused, run

import selfbound as sb

LONG = ["--long", "item", "judge", "answer"]
GOLD = ["--truth", "gold.csv", "--target", "truth"]
FILES = ["--out", "c.json", "--report", "r.html", "--labels-out", "labels.csv"]


def crowd(n_items=1500, per_item=4, seed=0):
    rng = np.random.default_rng(seed)
    truth = rng.integers(3, size=n_items)
    item = np.repeat(np.arange(n_items), per_item)
    judge = rng.random((n_items, 9)).argsort()[:, :per_item].ravel()
    slips = rng.random(len(item)) < np.linspace(0.03, 0.6, 9)[judge]
    said = (truth[item] + slips * rng.integers(1, 3, len(item))) % 3
    kinds = np.array(["bird", "cat", "dog"])
    answers = pd.DataFrame({"item": item, "judge": [f"Surname{j}" for j in judge]})
    truth = pd.Series(kinds[truth], name="truth").rename_axis("item")
    return answers.assign(answer=kinds[said]).sample(frac=1, random_state=0), truth


ANSWERS, TRUTH = crowd()
LABELLED = TRUTH.sample(200, random_state=0).sort_index()
VOTES = ANSWERS.pivot(index="item", columns="judge", values="answer")
OTHERS = VOTES.drop(LABELLED.index)


@pytest.fixture(autouse=True)
def tables(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    ANSWERS.to_csv("answers.csv", index=False)
    LABELLED.to_csv("gold.csv")


def certify(*flags, table="answers.csv"):
    outcome = run("certify", table, *flags, *FILES)
    assert outcome.status == 0, outcome.err
    return sb.Certificate.from_json(Path("c.json").read_bytes())


def essence(certificate):
    return certificate.raw_bound, certificate.weights, certificate.delta_split, certificate.method


@pytest.mark.parametrize("method", ["auto", "stacked", None])
@pytest.mark.parametrize("form", ["long", "long with labels", "wide", "wide with gold"])
def test_every_form_gives_what_python_does(form, method):
    if form == "long with labels":
        ANSWERS.join(LABELLED, on="item").to_csv("answers.csv", index=False)
    elif form != "long":
        (VOTES.join(LABELLED) if form == "wide" else VOTES).to_csv("answers.csv")
    layout = LONG if "long" in form else []
    layout = [*layout, *(GOLD if form in ("long", "wide with gold") else GOLD[2:])]
    reading = [] if "long" in form else ["--abstain", "", "--ignore", "item"]
    shell = certify(*layout, *reading, *["--learn", "--method", method, "--seed", 1] * bool(method))

    rows = VOTES.loc[LABELLED.index], LABELLED
    if method:
        python = sb.learn(*rows, method, abstain="", unlabelled=OTHERS, random_state=1).certificate
    else:
        python = sb.certify(*rows, abstain="", unlabelled=OTHERS)
    assert essence(shell) == essence(python)
    labels = pd.read_csv("labels.csv", index_col="item")["prediction"]
    assert labels.index.tolist() == OTHERS.index.tolist()
    assert labels.tolist() == sb.certified_rule(python).predict(OTHERS).tolist()
    assert (labels != TRUTH[labels.index]).mean() < shell.bound

    assert run("verify", "c.json", "--data", "answers.csv", *layout).status == 0
    sb.verify(shell, *rows)


def test_the_shared_files_name_no_judge_item_or_path(tmp_path):
    ANSWERS.assign(item="Secret" + ANSWERS.item.astype(str)).to_csv("answers.csv", index=False)
    LABELLED.rename(lambda item: f"Secret{item}").to_csv("gold.csv")
    certify(*LONG, *GOLD, "--learn", table=tmp_path / "answers.csv")
    for name in ("c.json", "r.html"):
        text = Path(name).read_text("utf-8")
        assert not any(word in text for word in ("Surname", "Secret", ".csv", tmp_path.name))
    assert json.loads(Path("c.judges.json").read_bytes()) == VOTES.columns.tolist()
    assert stat.S_IMODE(Path("c.judges.json").stat().st_mode) == 0o600


def test_the_saved_vote_labels_later_files():
    vote = sb.Vote.of(certify(*LONG, *GOLD, "--learn", "--seed", 0))
    later = crowd(300, seed=1)[0].query("judge != 'Surname0'")
    later.to_csv("later.csv", index=False)
    wide = later.pivot(index="item", columns="judge", values="answer").reindex(
        columns=VOTES.columns
    )
    wide.iloc[:, ::-1].to_csv("wide.csv")
    for flags in (["later.csv", *LONG], ["wide.csv", "--copy", "item"]):
        printed = pd.read_csv(io.StringIO(run("predict", "c.json", *flags, "--proba").out))
        assert printed["item"].tolist() == wide.index.tolist()
        assert printed["prediction"].tolist() == vote.predict(wide).tolist()
        assert np.allclose(printed.filter(like="probability_").sum(axis=1), 1)


def test_later_files_that_the_certificate_does_not_cover():
    certify(*LONG, *GOLD)
    later = crowd(300, seed=1)[0]
    for answers, cause in [
        (later.replace("Surname1", "Newcomer"), "does not know"),
        (later.replace("cat", "fish"), "the vote's classes"),
        (crowd(300, per_item=1)[0], "1 answers on average"),
    ]:
        answers.to_csv("later.csv", index=False)
        assert cause in refused("predict", "c.json", "later.csv", *LONG, "--out", "new.csv")
    Path("c.judges.json").write_text(json.dumps(VOTES.columns[::-1].tolist()))
    assert "does not list the judges" in refused("predict", "c.json", "answers.csv", *LONG)


def test_verify_notices_other_answers_labels_and_judges():
    certify(*LONG, *GOLD, "--learn")
    assert "--long" in refused("verify", "c.json", "--data", "answers.csv", *GOLD)
    first = ANSWERS.item == LABELLED.index[0]
    for answers, gold in [
        (ANSWERS.assign(answer=ANSWERS.answer.mask(first, "ant")), LABELLED),
        (ANSWERS.replace("Surname8", "Surname9"), LABELLED),
        (ANSWERS, LABELLED.replace({"cat": "dog", "dog": "cat"})),
    ]:
        answers.to_csv("answers.csv", index=False)
        gold.to_csv("gold.csv")
        assert run("verify", "c.json", "--data", "answers.csv", *LONG, *GOLD).status == 1


def test_items_that_were_picked_for_their_agreement_get_no_certificate():
    TRUTH[VOTES.nunique(axis=1) == 1].head(200).to_csv("gold.csv")
    said = refused("certify", "answers.csv", *LONG, *GOLD, "--learn", *FILES)
    assert "unlike the others" in said and "--assume-independent" in said
    certify(*LONG, *GOLD, "--assume-independent")
    assert "despite this sign: the labelled rows are unlike" in run("verify", "c.json").out


def test_monitor_takes_the_answers_in_their_turn():
    certify(*LONG, *GOLD)
    later, truth = crowd(400, seed=1)
    later = later.sort_values("item", ascending=False)
    later.to_csv("later.csv", index=False)
    truth.to_csv("gold.csv")
    assert run("monitor", "c.json", "later.csv", *LONG, *GOLD).status == 0
    later.assign(answer=later.answer.mask(later.item < 100, "cat")).to_csv("later.csv", index=False)
    outcome = run("monitor", "c.json", "later.csv", *LONG, *GOLD, "--json")
    assert (outcome.status, json.loads(outcome.out)["at"] > 300) == (3, True)


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        (["--long", "item", "worker", "answer", *GOLD], "no column 'worker' (given to --long)"),
        (["--long", "item", "item", "answer", *GOLD], "different columns"),
        (["--long", "judge", "item", "answer", *GOLD], "Give both files the same ids"),
        ([*LONG, "--target", "truth"], "no column 'truth'"),
        ([*LONG, "--truth", "gold.csv", "--target", "label"], "gold.csv: there is no column"),
        ([*LONG, "--truth", "absent.csv", "--target", "truth"], "absent.csv"),
        (GOLD, "--long ITEM JUDGE ANSWER"),
        ([*LONG, *GOLD, "--best"], "a model to each column"),
        ([*LONG, *GOLD, "--score", "answer"], "not for --score"),
        ([*LONG, *GOLD, "--labels-out", "gold.csv", "--overwrite"], "an input of this command"),
        ([*LONG, *GOLD, "--labels-out", "c.judges.json"], "different files"),
        ([*LONG, *GOLD, "--labels-out", "labels.xlsx"], "Use .csv"),
    ],
)
def test_refusals(flags, cause):
    assert cause in refused("certify", "answers.csv", *FILES, *flags)


def test_labels_out_needs_an_item_to_label():
    TRUTH.to_csv("gold.csv")
    assert "every item has one" in refused("certify", "answers.csv", *LONG, *GOLD, *FILES)
