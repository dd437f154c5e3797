"""Folders of tables, and votes that were saved with NumPy."""

import numpy as np
import pandas as pd
import pytest
from scipy.special import log_softmax, softmax
from support import pipeline

from selfbound.errors import InputError
from selfbound.experiments.datasets import loading

RNG = np.random.default_rng(0)
Y = RNG.integers(3, size=40)
LOGITS = RNG.normal(size=(40, 5, 3)) + 2 * np.eye(3)[Y][:, None]
VOTES = LOGITS.argmax(axis=2)
NAMES = np.array(["ant", "bee", "cat"])


@pytest.fixture(autouse=True)
def here(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def votes_fit(path, **keys):
    changes = {f"dataset.{key}": value for key, value in {"path": path, **keys}.items()}
    return pipeline.fit("votes", "given", changes=changes)


def saved(votes, labels=None, **keys):
    """The labels and the votes as they are read, as text."""
    if isinstance(votes, dict):
        np.savez(path := "v.npz", **votes)
    else:
        np.save(path := "v.npy", votes)
    if labels is not None:
        np.save("y.npy", labels)
        keys["labels"] = "y.npy"
    rows = loading.load_rows(votes_fit(path, **keys).dataset, 0, {})
    return rows.words[rows.labels].tolist(), rows.words[rows.categories].tolist()


def as_text(labels, votes):
    return labels.astype(str).tolist(), votes.astype(str).tolist()


@pytest.mark.parametrize(
    ("votes", "labels", "keys"),
    [
        (VOTES, Y, {}),
        (VOTES.T.astype(float), Y[:, None], {}),
        (softmax(LOGITS, axis=2).astype(np.float16), np.eye(3)[Y], {}),
        (log_softmax(LOGITS, axis=2).swapaxes(0, 1), Y.astype(np.float32), {}),
        ({"scores": LOGITS, "y": Y}, None, {}),
        ({"arr_0": VOTES}, Y, {}),
        ({"v": VOTES, "gold": Y, "X": LOGITS}, None, {"target": "gold", "array": "v"}),
        ({"labels": Y} | {f"net{i}": LOGITS[:, i] for i in range(5)}, None, {}),
        ({f"judge{i}": VOTES[:, i] for i in range(5)}, Y, {}),
    ],
)
def test_every_layout_gives_the_same_votes(votes, labels, keys):
    assert saved(votes, labels, **keys) == as_text(Y, VOTES)


@pytest.mark.parametrize("classes", [NAMES, np.array([1, 2, 3]), np.array([-1, 2, 10])])
def test_scores_stand_for_the_labels_in_sorted_order(classes):
    assert saved(LOGITS, classes[Y]) == as_text(classes[Y], classes[VOTES])


def test_one_models_probabilities_are_one_voter():
    assert saved(softmax(LOGITS[:, 0], axis=1), Y) == as_text(Y, VOTES[:, :1])


def test_arrays_give_the_task_that_the_same_table_gives():
    votes = np.where(RNG.random(VOTES.shape) < 0.2, -1, VOTES)
    keys = {"abstain": -1, "classes": [0, 1, 2]}
    saved(votes, Y, **keys)
    pd.DataFrame(votes, columns=list("abcde")).assign(y=Y).to_csv("v.csv", index=False)
    fits = votes_fit("v.npy", labels="y.npy", **keys), votes_fit("v.csv", target="y", **keys)
    assert len({loading.load_task(fit.dataset, 0, {}).fingerprint for fit in fits}) == 1
    assert [path.name for path in loading.deciding_files(fits[0].dataset, {})] == ["v.npy", "y.npy"]
    with pytest.warns(UserWarning, match="predict -1.*dataset.abstain"):
        saved(votes, Y)


@pytest.mark.parametrize(
    ("votes", "labels", "keys", "message"),
    [
        (VOTES, None, {"target": "y"}, "dataset.labels=FILE"),
        (VOTES, Y[:-1], {}, "39 true labels"),
        (VOTES, Y + 0.5, {}, "whole numbers"),
        (VOTES, VOTES, {}, "one for each row"),
        (VOTES.astype(object), Y, {}, "no array of numbers or text"),
        (np.where(VOTES, VOTES, np.nan), Y, {}, "without NaN"),
        (np.where(LOGITS > 0, LOGITS, np.nan), Y, {}, "a number for each"),
        (LOGITS[:, 0], Y, {}, "do not sum to 1"),
        (LOGITS[:5], Y[:5], {}, "cannot be told apart"),
        (LOGITS, NAMES[Y % 2], {}, "scores for 3 classes"),
        ({"a": VOTES, "b": Y}, None, {}, "dataset.target"),
        ({"a": VOTES, "b": LOGITS, "y": Y}, None, {}, "dataset.array"),
        ({"a": VOTES, "y": Y}, None, {"array": "b"}, "dataset.array"),
        (VOTES, Y, {"abstain": 0, "classes": [1, 2]}, "a true label too"),
        (VOTES, Y, {"options": {"sheet": "a"}}, "are for tables"),
    ],
)
def test_arrays_that_cannot_be_votes_are_refused(votes, labels, keys, message):
    with pytest.raises(InputError, match=message):
        saved(votes, labels, **keys)


def test_a_damaged_array_and_an_array_given_as_a_table_are_refused(tmp_path):
    saved(VOTES, Y)
    table = pipeline.fit("csv", changes={"dataset.path": "v.npy"})
    with pytest.raises(InputError, match="dataset=votes"):
        loading.load_task(table.dataset, 0, {})
    for size in (0, 20, 200):
        (tmp_path / "cut.npy").write_bytes((tmp_path / "v.npy").read_bytes()[:size])
        with pytest.raises(InputError, match=r"Cannot read cut\.npy"):
            loading.load_task(votes_fit("cut.npy", labels="y.npy").dataset, 0, {})


def test_a_tables_label_is_its_last_column_unless_it_is_named():
    pd.DataFrame({"x": LOGITS[:, 0, 0], "a": NAMES[Y], "b": Y % 2}).to_csv("t.csv", index=False)
    fits = (
        pipeline.fit("csv", changes={"dataset.path": "t.csv", "dataset.target": target})
        for target in (None, "a")
    )
    names = [loading.load_task(fit.dataset, 0, {}).class_names for fit in fits]
    assert names == [("0", "1"), ("ant", "bee", "cat")]


def test_a_folder_or_a_pattern_gives_its_tables_in_order(tmp_path):
    for name in ("b.CSV", "a.v2.csv.gz", "index.txt", ".hidden.csv", "c[1].csv"):
        (tmp_path / name).touch()
    with pytest.warns(UserWarning, match="left out.*index.txt"):
        assert list(map(loading.table_name, loading.table_files("."))) == ["a.v2", "b", "c[1]"]
    assert [path.name for path in loading.table_files("*.txt")] == ["index.txt"]
    assert loading.table_files("c[1].csv") == loading.table_files("absent.csv") == []
    with pytest.raises(InputError, match="leads to no table"):
        loading.table_files("*.arff")
    (tmp_path / "b.xlsx").touch()
    with pytest.raises(InputError, match="share the task's name 'b'"):
        loading.table_files("b.*")
