"""Each kind of dependence is found where it does harm, and not in tables that resemble it."""

import runpy
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from sklearn.datasets import load_breast_cancer, load_digits, load_iris
from support.rows import noisy_rows, patients

from selfbound.core.votes.metadata import Metadata
from selfbound.tool.guards.copies import has_copies
from selfbound.tool.guards.dependence import find_dependence

TRAITS = list("abcd")


def find(X, y, groups=None, time=None, **options):
    return find_dependence(X, y, Metadata.read(len(y), groups, time), **options)


def kind(*given, **options):
    return getattr(find(*given, **options), "kind", None)


@pytest.mark.parametrize(
    "spell", [lambda ids: ids, lambda ids: "anon-" + ids.astype(str), lambda ids: ids / 7]
)
def test_a_subject_column_is_named_under_any_name_and_in_any_order(spell):
    table = patients(noise=0.3)
    X = table[TRAITS].assign(age=table.id % 50, q7=spell(table.id))
    found = find(X, table.state)
    assert (found.kind, found.column) == ("subjects", "q7")
    assert found.errors[1] > 1.25 * found.errors[0] + 0.01
    assert "anon" not in found.text
    assert "groups=X['q7']" in found.message() and "--" not in found.message()
    assert "--group q7" in found.message(shell=True) and "=" not in found.message(shell=True)
    assert find(X.drop(columns="q7"), table.state, groups=X.q7) is None


def test_the_subject_may_be_in_an_array_in_no_feature_or_in_the_prefix_of_an_id():
    table = patients(noise=0.3)
    assert "groups=X[:, 4]" in find(table[[*TRAITS, "id"]].to_numpy(), table.state).message()
    assert find(table[TRAITS], table.state, others=table[["id"]]).column == "id"
    visits = pd.DataFrame({"visit": table.id.astype(str) + "_" + table.index.astype(str)})
    assert kind(table[TRAITS], table.state, others=visits) == "prefix"


@pytest.mark.parametrize("by_class", [False, True])
def test_an_id_that_alone_gives_the_label_away(by_class):
    rng, subject = np.random.default_rng(0), np.arange(600) // 6
    y = (np.arange(100) < 50 if by_class else rng.random(100) < 0.5)[subject]
    X = pd.DataFrame(rng.normal(size=(600, 12))).assign(q=subject).sample(frac=1, random_state=0)
    assert find(X, y[X.index]).column == "q"


def test_the_errors_of_a_model_at_hand_may_come_by_subject_or_in_spells():
    rng, subject = np.random.default_rng(0), np.arange(1000) // 10
    y, shuffled = rng.integers(2, size=1000), rng.permutation(1000)
    together, apart = (rng.random(100) < 0.2)[subject], rng.random(1000) < 0.2
    days = np.datetime64("2024-01-01") + np.arange(1000)
    for name, column in (("subjects", subject), ("series", days)):
        others = pd.DataFrame({"q": column[shuffled]})
        assert kind(None, y, others=others, wrong=together[shuffled]) == name
        assert kind(None, y, others=others, wrong=apart) is None


def test_the_same_tests_run_across_groups():
    table = patients(noise=0.3)
    twice = table.loc[table.index.repeat(2)]
    found = find(twice[[*TRAITS, "id"]], twice.state, groups=twice.index)
    assert found.column == "id" and "each group is an independent" in found.message()


@pytest.mark.parametrize(("n_patients", "visits"), [(100, 6), (12, 150), (5000, 6)])
def test_subjects_without_an_id_show_in_file_order(n_patients, visits):
    table = patients(n_patients, visits, noise=0.05 if n_patients > 100 else 0.3).sort_index()
    assert kind(table[TRAITS], table.state) == "series"


def drifting(n_rows=800):
    rng = np.random.default_rng(0)
    walk = rng.normal(size=(n_rows, 4)).cumsum(axis=0)
    y = np.sin(np.arange(n_rows) / 9) + rng.normal(size=n_rows) / 5 > 0
    return pd.DataFrame(walk + rng.normal(size=walk.shape), columns=TRAITS), y


@pytest.mark.parametrize(
    "clock",
    [
        np.arange(800),
        1.7e9 + np.arange(800) ** 1.5,
        pd.date_range("2024", periods=800),
        pd.date_range("2024", periods=800).strftime("%d/%m/%Y"),
    ],
)
def test_a_shuffled_series_is_known_by_its_clock(clock):
    X, y = drifting()
    X = X.assign(q=clock).sample(frac=1, random_state=0)
    found = find(X[TRAITS], y[X.index], others=X[["q"]])
    assert (found.kind, found.column) == ("series", "q")
    assert "--time q" in found.message(shell=True)


def test_a_series_is_no_finding_once_its_time_is_given():
    X, y = drifting()
    assert kind(X, y) == "series"
    assert kind(X, y, time=np.arange(len(y))) is None


def test_digits_is_sorted_by_writer():
    assert kind(*load_digits(return_X_y=True)) == "series"


@pytest.mark.parametrize(("n_rows", "copies", "width"), [(300, 2, 5), (300, 4, 40), (5000, 4, 5)])
def test_jittered_copies_in_any_order(n_rows, copies, width):
    rng = np.random.default_rng(0)
    rows = rng.permutation(np.repeat(np.arange(n_rows), copies))
    X = rng.normal(size=(n_rows, width))[rows] + 0.02 * rng.normal(size=(len(rows), width))
    assert kind(X, rng.integers(2, size=n_rows)[rows]) == "near_copies"


@pytest.mark.parametrize("interpolate", [False, True])
def test_a_rare_class_that_was_jittered_or_interpolated(interpolate):
    rng = np.random.default_rng(0)
    X, y = rng.normal(size=(2000, 5)), np.arange(2000) < 20
    start, end = np.tile(np.arange(20), 5), rng.integers(1, 3, 100)
    step = rng.random((100, 1)) * (X[(start + end) % 20] - X[start])
    added = X[start] + (step if interpolate else 0.01 * rng.normal(size=(100, 5)))
    order = rng.permutation(2100)
    assert kind(np.vstack([X, added])[order], np.append(y, y[start])[order]) == "near_copies"


@pytest.mark.parametrize("hold", [np.asarray, sparse.csr_array, pd.DataFrame])
def test_exact_copies_are_counted_in_each_class(hold):
    X, y = np.random.default_rng(0).normal(size=(4000, 5)), np.arange(4000) < 12
    rows = np.append(np.arange(4000), np.arange(12))
    assert has_copies(hold(X[rows]), y[rows]) and not has_copies(hold(X), y)


def test_copies_are_a_finding_only_where_they_cannot_be_certified_both_ways():
    X, y = noisy_rows()
    rows = np.random.default_rng(0).permutation(np.repeat(np.arange(300), 3))
    numbered = pd.DataFrame(X[rows]).assign(record=np.arange(900))
    assert has_copies(numbered, y[rows]) and kind(numbered, y[rows]) is None
    assert kind(numbered, y[rows], both_ways=False) == "copies"


def test_rows_that_repeat_by_chance_are_no_copies():
    rng = np.random.default_rng(0)
    y = rng.integers(2, size=1000)
    categories = pd.DataFrame(rng.integers(5, size=(1000, 4))).astype(str)
    party_line = y[:, None] ^ (rng.random((1000, 16)) < 0.07)
    mostly_zero = rng.normal(size=(1000, 5)) * (y * rng.integers(2, size=1000))[:, None]
    for X in (party_line, categories, pd.get_dummies(categories), mostly_zero):
        assert pd.DataFrame(X).duplicated().mean() > 0.3
        assert not has_copies(X, y) and kind(X, y) is None
    assert not has_copies(categories, pd.util.hash_pandas_object(categories, index=False) % 2)


@pytest.mark.parametrize("load", [load_iris, load_breast_cancer])
def test_sorting_by_class_or_by_a_feature_is_no_finding(load):
    X, y = load(return_X_y=True, as_frame=True)
    for key in (y, X.iloc[:, 0]):
        order = np.argsort(key, kind="stable")
        assert find(X.iloc[order], y.iloc[order]) is None


def test_real_effects_of_a_category_or_a_count_are_no_finding():
    rng = np.random.default_rng(0)
    region, age = rng.integers(14, size=1000), rng.integers(18, 90, 1000)
    score = 3 * rng.normal(size=14)[region] + (age - 50) / 5 + rng.logistic(size=1000)
    X = pd.DataFrame({"region": region.astype(str), "age": age, "x": rng.normal(size=1000)})
    assert find(X, score > 0) is None


@pytest.mark.parametrize("seed", [313, 441])
def test_a_shift_in_the_classes_shares_between_folds_is_no_finding(seed):
    """In these tables a category of 12 values has a strong effect, and nothing else tells it."""
    script = runpy.run_path(Path(__file__).parents[2] / "scripts/measure_guards.py")
    assert find(*script["independent_table"](seed)) is None


def test_odd_cells_are_passed_over():
    y = np.arange(80) % 2
    odd = {"lists": [[1]] * 80, "none": [None] * 80, "far": [np.inf, 1e308] * 40, "one": 1}
    for X in (pd.DataFrame(odd), [[1], [1, 2]] * 40, np.ones((80, 2, 2)), ["a b", "c d"] * 40):
        assert find(X, y) is None
