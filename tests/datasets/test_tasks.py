import gzip
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn.tree import DecisionTreeClassifier
from support.data_host import ROOT, SHARED_DATA, configured, data_settings
from support.pipeline import tree

from selfbound.errors import InputError
from selfbound.experiments.config.composing import parse_fit, resolve
from selfbound.experiments.datasets.loading import downloaded_file, load_task, user_files
from selfbound.experiments.datasets.preparation import prepare
from selfbound.experiments.datasets.rows import Rows
from selfbound.experiments.datasets.task import Task

# Training rows, test rows and features are Table 2 of the paper; then the training rows
# labelled +1, and the sum of the training features.
PAPER = {
    "letter_a_b": (1327, 228, 16, 645, 7816.00),
    "letter_d_o": (1331, 227, 16, 640, 8429.00),
    "letter_o_q": (1303, 233, 16, 663, 8471.27),
    "credit": (327, 326, 46, 178, 3168.83),
    "glass": (107, 107, 9, 27, 296.83),
    "heart": (149, 148, 13, 59, 763.67),
    "tictactoe": (479, 479, 9, 188, 2007.00),
    "usvotes": (218, 217, 48, 126, 3488.00),
    "wdbc": (285, 284, 30, 171, 2061.12),
    "mnist_1_7": (13007, 2163, 784, 6265, 964240.73),
    "mnist_4_9": (11791, 1991, 784, 5949, 1127631.41),
    "mnist_5_6": (11339, 1850, 784, 5918, 1184233.87),
    "fashion_co_sh": (12000, 2000, 784, 6000, 3373286.89),
    "fashion_sa_bo": (12000, 2000, 784, 6000, 2060032.26),
    "fashion_to_pu": (12000, 2000, 784, 6000, 3303660.64),
    "adult": (30162, 15060, 104, 7508, 285326.46),
}
# Rows, features and classes.
FOLLOW_UPS = {
    "haberman": (306, 3, 2),
    "tictactoe_ordinal": (958, 9, 2),
    "svmguide1": (7089, 4, 2),
    "mushrooms": (8124, 22, 2),
    "phishing": (11055, 68, 2),
    "a1a": (32561, 119, 2),
    "pendigits": (10992, 16, 10),
    "shuttle": (58000, 9, 7),
    "cod_rna": (59535, 8, 2),
    "sensorless": (58509, 48, 11),
    "mnist": (70000, 784, 10),
    "fashion": (70000, 784, 10),
}
REQUIRED = {name: {"dataset.path": "f"} for name in ("libsvm", "votes", "csv")}
REQUIRED["openml"] = {"dataset.id": 1}
OFFLINE = data_settings(Path("unused"), "local")


@pytest.fixture
def load(tmp_path_factory, monkeypatch):
    if not SHARED_DATA.is_dir():
        pytest.skip("needs the raw files")
    monkeypatch.setenv("SELFBOUND_DATA", str(SHARED_DATA))
    data = data_settings(tmp_path_factory.getbasetemp() / "parsed", "local")
    return lambda name: load_task(resolve(tree(name), ["dataset"])["dataset"], 0, data)


def pooled(task):
    rows = np.column_stack([[*task.y_train, *task.y_test], [*task.X_train, *task.X_test]])
    return sorted(rows.tolist())


@pytest.mark.parametrize("name", sorted(p.stem for p in (ROOT / "conf/dataset").glob("*.yaml")))
def test_every_data_set_is_fully_described(name):
    dataset = resolve(tree(name, changes=REQUIRED.get(name)), ["dataset"])["dataset"]
    assert {"title", "large", "classes", "split", "categories", "scale"} <= set(dataset)
    if name not in REQUIRED:
        assert dataset["name"] == name
    if name not in (*REQUIRED, "protein"):
        assert not downloaded_file(dataset, OFFLINE) or len(dataset["source"]["fingerprint"]) == 64
    if name in PAPER:
        assert {"urls", "package"} <= set(dataset["source"])


@pytest.mark.parametrize(("name", "expected"), PAPER.items())
def test_the_tasks_are_the_papers(load, name, expected):
    task = load(name)
    counts = (len(task.y_train), *task.X_test.shape, np.sum(task.y_train == 1))
    assert counts == expected[:4]
    assert task.X_train.sum(dtype=float) == pytest.approx(expected[4], abs=0.006)
    assert task.X_train.dtype == np.float32
    assert task.classes.tolist() == np.unique(task.y_train).tolist() == [-1, 1]


def test_credit_equals_the_recipe_written_with_pandas(load):
    task = load("credit")
    frame = pd.read_csv(SHARED_DATA / "credit/crx.data", header=None, na_values="?").dropna()
    features = pd.get_dummies(frame.drop(columns=15)).to_numpy(np.float32)
    features = (features - features.min(0)) / (features.max(0) - features.min(0))
    order = np.random.RandomState(42).permutation(653)
    assert np.array_equal(np.vstack([task.X_test, task.X_train]), features[order])


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        pytest.param(name, size, marks=[pytest.mark.slow] * (size[0] * size[1] > 10**6))
        for name, size in FOLLOW_UPS.items()
    ],
)
def test_follow_up_sets_are_pooled_stratified_and_standardised(load, name, expected):
    task = load(name)
    labels = np.concatenate([task.y_train, task.y_test])
    assert (len(labels), task.X_train.shape[1], len(task.classes)) == expected
    for label in task.classes:
        assert abs(np.sum(task.y_test == label) - 0.2 * np.sum(labels == label)) <= 0.5
    some = task.X_train[:, -200:]
    assert np.allclose(some.mean(axis=0, dtype=float), 0, atol=1e-4)
    assert set(some.std(axis=0, dtype=float).round(3)) <= {0, 1}


def test_scikit_learns_wdbc_is_the_papers_task_and_needs_no_file():
    task = load_task(configured("dataset", "wdbc_sklearn"), 0, OFFLINE)
    X, y = task.X_train, task.y_train
    trees = [DecisionTreeClassifier(max_features="sqrt", random_state=i) for i in range(100)]
    assert sum(np.sum(t.fit(X[:142], y[:142]).predict(X[142:]) != y[142:]) for t in trees) == 1444


def test_scikit_learns_wdbc_equals_upstreams(load):
    assert load("wdbc_sklearn").fingerprint == load("wdbc").fingerprint


@pytest.mark.parametrize(
    "split", [{"kind": "shuffled", "test_share": 0.15}, {"kind": "official", "train_rows": 150}]
)
def test_other_seeds_deal_the_same_rows_into_the_same_sizes(split):
    rows = Rows.build(np.arange(200)[:, None], np.array(list("ABCD" * 50)))
    dataset = {"classes": ["C", "A"], "split": split, "categories": "one_hot", "scale": "none"}
    tasks = [prepare(rows, dataset, seed) for seed in (0, 1, 2, 42, 2)]
    for task in tasks:
        assert pooled(task) == pooled(tasks[0])
        assert len(task.y_test) == len(tasks[0].y_test)
        assert np.array_equal(task.y_train, np.where(task.X_train[:, 0] % 4 == 2, -1, 1))
    assert len({frozenset(task.X_test[:, 0]) for task in tasks}) == 4
    assert tasks[2].fingerprint == tasks[4].fingerprint


def test_first_seen_codes_follow_the_order_of_appearance():
    rows = Rows.build(np.empty((5, 0)), np.array(list("ababa")), np.array([list("xoxbo")]).T)
    split = {"kind": "official", "train_rows": 4}
    dataset = {"classes": None, "split": split, "categories": "first_seen", "scale": "none"}
    assert prepare(rows, dataset, 0).X_train.ravel().tolist() == [0, 1, 0, 2]


def test_moons_are_independent_draws_from_two_half_circles():
    dataset = configured("dataset", "moons", "dataset.scale=none")
    tasks = [load_task(dataset, seed, OFFLINE) for seed in range(4)]
    X, y = tasks[0].X_train, tasks[0].y_train
    assert X.shape == tasks[0].X_test.shape == (1000, 2)
    around_centre = np.where(y[:, None] == 1, (1, 0.5) - X, X)
    radii = np.hypot(*around_centre.T)
    assert (radii.mean(), radii.std()) == pytest.approx((1, 0.05), abs=0.006)
    assert around_centre[:, 1].mean() == pytest.approx(2 / np.pi, abs=0.04)
    assert len({task.y_train.sum() + task.y_test.sum() for task in tasks}) > 1


def test_a_libsvm_file_loads_by_path(tmp_path):
    path = tmp_path / "my rows.gz"
    path.write_bytes(gzip.compress(b"+1 1:0.5 3:2\n-1 2:1\n" * 5))
    dataset = configured("dataset", "libsvm", f"dataset.path='{path}'")
    assert user_files(dataset) == [path]
    assert pooled(load_task(dataset, 0, OFFLINE)) == [[-1, 0, 1, 0]] * 5 + [[1, 0.5, 0, 2]] * 5


def test_a_csv_file_loads_with_text_gaps_and_awkward_labels(tmp_path):
    lines = [f"{row},5;{'ab'[row % 2]};{['=1+1', '${x}'][row % 2]}" for row in range(1, 30)]
    (tmp_path / "t.csv").write_text("\n".join(["size;kind;y", ";a;=1+1", *lines]))
    dataset = configured("dataset", "csv", f"dataset.path='{tmp_path}/t.csv'", "dataset.target=y")
    task = load_task(dataset, 0, OFFLINE)
    assert task.class_names == ("${x}", "=1+1")
    assert pooled(task)[0] == [-1, 1.5, 0, 0, 1]
    assert pooled(task)[15] == [1, 0, 1, 1, 0]


@pytest.mark.parametrize(
    ("override", "reason"),
    [
        ("classes=[M,X]", "names 'X'"),
        ("classes=[M,M]", "comes twice"),
        ("classes=[M]", "needs 2 to"),
        ("classes=3", "must be a list"),
        ("split=0.2", "must be a mapping"),
        ("scale=log", "must be 'none', 'pixels'"),
        ("categories=hash", "must be 'one_hot'"),
        ("split.kind=time", "use one of shuffled"),
        ("split.kind=official", "train_rows"),
        ("split.test_share=1.5", "between 0 and 1"),
        ("split.test_share=0.001", "0 test rows"),
    ],
)
def test_a_bad_setting_is_named(override, reason):
    with pytest.raises(InputError, match=reason):
        dataset = configured("dataset", "wdbc_sklearn", f"dataset.{override}")
        load_task(parse_fit(tree() | {"dataset": dataset}).dataset, 0, OFFLINE)


def test_a_stored_task_comes_back_whole_or_not_at_all(tmp_path):
    task, path = load_task(configured("dataset", "moons"), 0, OFFLINE), tmp_path / "task.npz"
    task.save(path)
    again = Task.load(path)
    assert (again.fingerprint, again.class_names) == (task.fingerprint, task.class_names)
    path.write_bytes(path.read_bytes()[:-100])
    with pytest.raises(InputError, match="Delete it"):
        Task.load(path)
