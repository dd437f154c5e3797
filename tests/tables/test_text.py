"""A model keeps no rare text, and uses free text without keeping a word."""

import json
import zlib
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from support.commands import check_console_examples, run

import selfbound as sb
from selfbound.tool.columns import ReadOptions, open_frame, read_labelled
from selfbound.tool.columns.encoding import TableEncoder
from selfbound.tool.columns.text import is_prose

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")

FILLER = [f"{a}{b}{c}" for a in "bdklmnprst" for b in "aeiou" for c in ("x", "ly", "ng", "sh")]
CUES = {"bill": ["invoice", "refund", "charged"], "tech": ["crashes", "frozen", "password"]}


def tickets(n, seed):
    rng = np.random.default_rng(seed)
    teams = rng.choice(list(CUES), n)
    words = [[*rng.choice(FILLER, 7), rng.choice(CUES[team])] for team in teams]
    return pd.DataFrame(
        {
            "sender": [f"Ann Secret{seed}x{i}" for i in range(n)],
            "message": [" ".join(rng.permutation(own)).capitalize() + "." for own in words],
            "hour": rng.integers(24, size=n),
            "team": teams,
        }
    )


def stored(folder):
    """Every byte of the folder, with the model's arrays unpacked."""
    with np.load(folder / "model.npz") as arrays:
        unpacked = [arrays[name].tobytes() for name in arrays]
    return b"".join([*unpacked, *(path.read_bytes() for path in folder.iterdir())])


def test_free_text_is_used_alike_in_the_shell_and_in_python(tmp_path):
    table, new = tickets(300, 0), tickets(100, 1)
    table.to_csv(tmp_path / "t.csv", index=False)
    new.to_csv(tmp_path / "new.csv", index=False)
    flags = ["--target", "team", "--voters", "boosting", "--jobs", 1, "--out", tmp_path / "shell"]
    outcome = run("fit", tmp_path / "t.csv", *flags)
    assert "left out 'sender'" in outcome.err
    X, y = table.drop(columns="team"), table["team"]
    clf = sb.SelfBoundingClassifier("boosting", random_state=0).fit(X, y)
    sb.save(clf, tmp_path / "python")
    assert sb.load(tmp_path / "shell").certificate_.bound == clf.certificate_.bound < 0.04
    for folder in (tmp_path / "shell", tmp_path / "python"):
        assert (sb.load(folder).predict_proba(new) == clf.predict_proba(new)).all()
        printed = json.loads(run("predict", folder, tmp_path / "new.csv", "--json").out)
        assert printed["prediction"] == new["team"].tolist()
        assert run("verify", folder, "--data", tmp_path / "t.csv").status == 0
        assert sb.verify(folder, X, y, model=sb.load(folder))
        assert not any(word.encode() in stored(folder) for word in ["Secret", *CUES["bill"]])
    alone = [clf.predict_proba(new[i : i + 1]) for i in range(3)]
    assert np.vstack(alone) == pytest.approx(clf.predict_proba(new[:3]))
    assert len(clf.predict(new[:2].assign(message=[None, "?"]))) == 2


def test_the_how_to(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    page = Path(__file__).parents[2] / "docs/how-to/text.md"
    exec(page.read_text("utf-8").split("```python")[1].split("```")[0], {})
    assert check_console_examples(page) > 2


@pytest.mark.parametrize("flag", ["text", "keep"])
def test_a_flag_makes_free_text_of_short_titles(flag, tmp_path):
    tickets(60, 0).to_csv(tmp_path / "t.csv", index=False)
    options = ReadOptions(**{flag: ["sender", "message"]})
    columns = read_labelled(tmp_path / "t.csv", "team", options).schema.columns
    assert [column.kind for column in columns] == ["words", "words", "number"]


def test_the_hash_of_a_word_is_fixed_and_a_rare_word_has_none():
    table = tickets(60, 0)
    table.loc[:3, "message"] += " zebra"
    features = open_frame(table[["message"]], table["team"]).read(np.arange(59)).features
    bucket = {word: zlib.crc32(word.encode()) % 2**18 for word in ("zebra", "invoice")}
    [[_, buckets]] = TableEncoder.fit(features).words
    assert (bucket["invoice"] in buckets, bucket["zebra"] in buckets) == (True, False)
    [[_, buckets]] = TableEncoder.fit(features, np.arange(60) % 4).words
    assert not buckets
    # "a", "a b", "b", "b 000" and "000", as stored models have them.
    pinned = TableEncoder([None], [False], [0.0], [False], words=[[0, list(range(2**18))]])
    found = np.flatnonzero(pinned.transform(pd.DataFrame({"t": ["A b 123"]}))[0, :-1])
    assert found.tolist() == [60475, 80605, 147869, 192505, 245315]


@pytest.mark.parametrize(
    ("texts", "expected"),
    [
        (["Braund, Mr. Owen Harris", "Cumings, Mrs. John Bradley (Florence Briggs)"], False),
        (["maria del carmen", "john smith"], False),
        (["12 High Street, Leeds LS1 4AB", "Flat 2, 9 Rue de Rivoli, Paris"], False),
        (
            ["ann.lee@mail.example", "https://shop.example/a/b/c/d/e/f", "a3f1-b2c4-d5e6-f7a8"],
            False,
        ),
        (["山田太郎", "王小明"], False),
        (["Great product, arrived early", "Would not buy again"], True),
        (["MY CARD WAS CHARGED TWICE FOR ONE ORDER"], True),
        (["这个产品非常好用我很喜欢"], True),
    ],
)
def test_sentences_are_told_from_names(texts, expected):
    assert is_prose("c", texts) == expected
    assert not is_prose("Customer name", texts)


@pytest.mark.parametrize("n_common", [3, 70])
@pytest.mark.parametrize("door", ["shell", "python", "subjects"])
def test_no_rare_value_is_kept(door, n_common, tmp_path):
    rng = np.random.default_rng(0)
    size = 8 if door == "subjects" else 4  # rows of each rare surname, which two subjects share
    rare = [f"Secret{i}" for i in range(30)]
    surnames = [*np.repeat(rare, size), *np.tile([f"Common{i}" for i in range(n_common)], 16)]
    table = pd.DataFrame({"surname": surnames, "x": rng.normal(size=len(surnames))})
    table["y"] = np.where(table["x"] + rng.normal(size=len(table)) > 0, "a", "b")
    subjects, order = np.arange(len(table)) // 4, rng.permutation(len(table))
    if door == "shell":
        table.iloc[order].to_csv(tmp_path / "t.csv", index=False)
        flags = ["--target", "y", "--jobs", 1, "--voters", "boosting", "--out", tmp_path / "m"]
        assert run("fit", tmp_path / "t.csv", *flags).status == 0
    else:
        clf, rows = sb.SelfBoundingClassifier("boosting", random_state=0), table.iloc[order]
        groups = subjects[order] if door == "subjects" else None
        sb.save(clf.fit(rows[["surname", "x"]], rows["y"], groups=groups), tmp_path / "m")
    content = stored(tmp_path / "m")
    assert (b"Secret" in content, b"Common1" in content) == (False, True)
    hashes = [np.float32((zlib.crc32(name.encode()) >> 8) / 2**24).tobytes() for name in rare]
    assert not any(own in content for own in hashes)
    shares = sb.load(tmp_path / "m").predict_proba(
        pd.DataFrame({"surname": [*rare[:15], "New"], "x": 0.0})
    )
    assert np.ptp(shares, axis=0).max() == 0


def test_codes_that_are_one_number_stay_two_categories(tmp_path):
    table = pd.DataFrame({"version": ["1.1", "1.10", "1.2"] * 30, "y": ["old", "new", "old"] * 30})
    table = table.sample(frac=1, random_state=0)
    table.to_csv(tmp_path / "t.csv", index=False)
    flags = ["--target", "y", "--text", "version", "--voters", "forest", "--out", tmp_path / "m"]
    assert run("fit", tmp_path / "t.csv", *flags).status == 0
    python = sb.SelfBoundingClassifier("forest").fit(table[["version"]], table["y"])
    assert python.score(table, table["y"]) == sb.load(tmp_path / "m").score(table, table["y"]) == 1
