"""Rows in Python: names count, and what the command line would say is said."""

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from scipy import sparse
from sklearn.ensemble import RandomForestClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from support.rows import mixed_table, noisy_rows

import selfbound as sb
from selfbound.errors import InputError
from selfbound.tool.columns import is_record_number
from selfbound.tool.ensembles import memory

FOREST = RandomForestClassifier(9)
X, Y = noisy_rows()


def fit(rows, labels=Y, voters=FOREST, **settings):
    return sb.SelfBoundingClassifier(voters, random_state=0, **settings).fit(rows, labels)


@pytest.mark.parametrize("names", [range(6), [5, 9, 2, 0, 1, 7], [0, "b", 2, 3, 4, 5], "abcdef"])
def test_columns_go_by_name_whatever_its_type(names, tmp_path):
    table = pd.DataFrame(X, columns=list(names))
    sb.save(clf := fit(table), tmp_path)
    for model in (clf, sb.load(tmp_path)):
        assert (model.predict(table.iloc[:, [1, 0, 2, 3, 4, 5]]) == clf.predict(table)).all()
        with pytest.raises(InputError, match=f"must have '{names[0]}'"):
            model.predict(table.rename(columns={names[0]: 99}))


def test_names_that_the_model_cannot_check_draw_a_warning():
    with pytest.warns(UserWarning, match="by position"):
        fit(X).predict(pd.DataFrame(X).iloc[:, ::-1])


def test_labels_in_another_order_of_the_index_are_refused():
    table, labels = pd.DataFrame(X), pd.Series(Y).sample(frac=1, random_state=0)
    with pytest.raises(InputError, match="another order"):
        fit(table, labels)
    with pytest.raises(InputError, match="another order"):
        sb.certify_model(lambda rows: rows[1] > rows[0], table, labels)


@pytest.mark.parametrize("change", [lambda x: x * 1e-9, lambda x: x * 1e-40, lambda x: x + 1e9])
def test_numbers_that_lie_close_together_are_learned_from(change, tmp_path):
    fresh, labels = noisy_rows(seed=1)
    sb.save(fit(change(X)), tmp_path)
    assert (plain := fit(X).score(fresh, labels)) > 0.75
    assert sb.load(tmp_path).score(change(fresh), labels) == pytest.approx(plain, abs=0.02)


def test_tiny_numbers_are_learned_from_out_of_bag_and_in_sparse_rows(tmp_path):
    fresh, labels = noisy_rows(seed=1)
    bagged = [fit(X * scale, out_of_bag=True).predict(fresh * scale) for scale in (1, 2.0**-30)]
    assert (bagged[0] == bagged[1]).all()
    sb.save(fit(sparse.csr_array(X * 1e-9)), tmp_path)
    for rows in (fresh * 1e-9, sparse.csr_array(fresh * 1e-9)):
        assert sb.load(tmp_path).score(rows, labels) > 0.75
    with pytest.warns(UserWarning, match="too close together"):
        fit(X + 1e9, out_of_bag=True)


@pytest.mark.parametrize("word", ["NA", "?", "None", "unknown"])
def test_a_word_for_no_label_is_refused(word):
    with pytest.raises(InputError, match=r"y holds.*Drop those rows.*--missing and --text"):
        fit(X, np.array(["sick", "well", word] * 100))


def test_an_arrow_table_with_unsigned_codes_and_half_precision():
    codes = pa.DictionaryArray.from_arrays(pa.array(Y.astype("u4")), ["a", "b"])
    table = pa.table({"x": X[:, 0].astype("f2"), "group": codes})
    assert fit(table).score(table, Y) == 1
    assert (
        sb.certify_model(lambda rows: rows["group"].to_pylist(), table, codes.to_pylist()).bound
        < 0.02
    )


RECORDS = {
    "a count": np.arange(300),
    "in steps": 7 + 10 * np.arange(300),
    "a run for each class": np.arange(300) + 100_000 * (np.arange(300) >= np.sum(Y == 0)),
    "with holes": np.sort(np.random.default_rng(0).choice(400, 300, replace=False)),
    "as text": np.arange(300).astype(str).astype(object),
    "among words": np.where(np.arange(300) % 3, np.arange(300).astype(str), "x").astype(object),
}


def numbered(kind):
    """The records were numbered class by class, and then shuffled."""
    return pd.DataFrame(X[:, 2:]).add_prefix("x").assign(n=RECORDS[kind][Y.argsort().argsort()])


@pytest.mark.parametrize("kind", RECORDS)
def test_a_record_number_is_left_out(kind):
    with pytest.warns(UserWarning, match="left out 'n'"):
        clf = fit(table := numbered(kind))
    assert clf.certificate_.bound > 0.45
    assert (clf.predict(table.drop(columns="n")) == clf.predict(table)).all()


@pytest.mark.filterwarnings("ignore:left out")
@pytest.mark.parametrize("voters", [FOREST, make_pipeline(StandardScaler(), FOREST)])
@pytest.mark.parametrize("convert", [pd.DataFrame, np.asarray, pl.from_pandas, lambda t: t[["n"]]])
def test_a_record_number_reaches_no_voter(voters, convert, tmp_path):
    table = numbered("a count")
    sb.save(clf := fit(convert(table), voters=voters), tmp_path)
    later = convert(table.assign(n=table["n"] + 10**6))
    assert clf.certificate_.bound > 0.45
    assert (sb.load(tmp_path).predict_proba(later) == clf.predict_proba(convert(table))).all()
    assert sb.verify(clf.certificate_, convert(table), Y, model=sb.load(tmp_path))


def test_out_of_bag_a_record_number_is_refused():
    with pytest.raises(InputError, match="'n' of X holds ids"):
        fit(numbered("a count"), out_of_bag=True)


def test_independent_whole_numbers_are_no_record_numbers():
    rng = np.random.default_rng(0)
    sizes = [(n, n * times) for n in (30, 100, 1_000) for times in (1, 2, 5, 20, 100, 10**4)]
    assert not any(is_record_number(rng.integers(high, size=n), n) for n, high in sizes * 100)


def test_a_copy_of_the_subjects_in_an_array_is_no_feature():
    subjects = np.arange(300) // 3
    rows = np.column_stack([subjects, X])
    clf = sb.SelfBoundingClassifier(FOREST, random_state=0).fit(rows, Y, groups=subjects)
    assert (clf.predict_proba(rows) == clf.predict_proba(np.column_stack([-subjects, X]))).all()


@pytest.mark.filterwarnings("error")
def test_ordinary_rows_draw_no_warning():
    (table, labels), (fresh, _) = mixed_table(), mixed_table(seed=1)
    clf = fit(table.drop(columns=["id", "joined"]), labels)
    assert all(len(clf.predict(fresh.iloc[[i]])) == 1 for i in range(20))


def test_what_is_no_date_is_refused_where_dates_were_learned():
    table, labels = mixed_table()
    for cell in (45_000, "01/02/2020"):
        with pytest.raises(InputError, match="held dates"):
            fit(table, labels).predict(table.assign(joined=cell))


def test_trees_that_would_not_fit_are_refused_with_a_size_that_does(monkeypatch):
    monkeypatch.setattr(memory, "free_memory", lambda: 5e6)
    rows = np.random.default_rng(0).normal(size=(2_000, 3))
    noise, easy = np.arange(2_000) % 5, rows[:, 0] > 0
    with pytest.raises(InputError, match=r"gigabytes.*at most \d+ rows") as refusal:
        fit(rows, noise, "forest")
    most = int(str(refusal.value).split("at most ")[1].split()[0])
    assert fit(rows[:most], noise[:most], "forest").n_voter_rows_ > 50
    assert fit(rows, noise, RandomForestClassifier(max_leaf_nodes=20)).n_voter_rows_ > 1_000
    assert fit(rows, easy, RandomForestClassifier()).certificate_.bound < 0.02


def test_the_forest_refuses_500_classes_on_40_000_rows():
    with pytest.raises(InputError, match="at most"):
        fit(np.random.default_rng(0).random((40_000, 1)), np.arange(40_000) % 500, "forest")


def test_a_date_in_the_year_9999_is_a_date():
    table = pd.DataFrame({"until": np.where(Y, "9999-12-31", "2020-01-01").astype("M8[s]")})
    assert fit(table).score(table, Y) == 1
