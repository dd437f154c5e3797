"""Rows in Python: names count, and what the command line would say is said."""

import numpy as np
import pandas as pd
import polars as pl
import pytest
from sklearn.ensemble import RandomForestClassifier
from support.rows import mixed_table, noisy_rows

import selfbound as sb
from selfbound.errors import InputError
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


def test_labels_in_another_order_of_the_index_draw_a_warning():
    table, labels = pd.DataFrame(X), pd.Series(Y).sample(frac=1, random_state=0)
    with pytest.warns(UserWarning, match="another order"):
        fit(table, labels)
    with pytest.warns(UserWarning, match="another order"):
        sb.certify_model(lambda rows: rows[1] > rows[0], table, labels)


@pytest.mark.parametrize("change", [lambda x: x * 1e-9, lambda x: x * 1e-40, lambda x: x + 1e9])
def test_numbers_that_lie_close_together_are_learned_from(change, tmp_path):
    fresh, labels = noisy_rows(seed=1)
    sb.save(fit(change(X)), tmp_path)
    assert (plain := fit(X).score(fresh, labels)) > 0.75
    assert sb.load(tmp_path).score(change(fresh), labels) == pytest.approx(plain, abs=0.02)


def test_out_of_bag_says_that_it_cannot_rescale():
    with pytest.warns(UserWarning, match="too close together"):
        fit(X * 1e-9, out_of_bag=True)


@pytest.mark.parametrize("convert", [pd.DataFrame, pl.from_pandas])
def test_the_warnings_of_the_command_line(convert):
    table, labels = mixed_table()
    table = table.drop(columns="id")
    with pytest.warns(UserWarning, match="'n' .*as ids"):
        fit(convert(table.assign(n=range(300))), np.sort(labels))
    with pytest.warns(UserWarning, match="repeat an earlier row"):
        fit(convert(pd.concat([table, table])), np.tile(labels, 2))
    clf = fit(convert(table), labels)
    with pytest.warns(UserWarning, match="'colour' has values that the model did not learn"):
        clf.predict(convert(table.assign(colour=table["colour"].str.upper())))
    with pytest.warns(UserWarning, match="'visits' has no value"):
        clf.predict(convert(table.assign(visits=np.nan)))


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
        fit(rows, noise, None)
    most = int(str(refusal.value).split("at most ")[1].split()[0])
    assert fit(rows[:most], noise[:most], None).n_voter_rows_ > 50
    assert fit(rows, noise, RandomForestClassifier(max_leaf_nodes=20)).n_voter_rows_ > 1_000
    assert fit(rows, easy, RandomForestClassifier()).certificate_.bound < 0.02


def test_the_default_refuses_500_classes_on_40_000_rows():
    with pytest.raises(InputError, match="at most"):
        fit(np.random.default_rng(0).random((40_000, 1)), np.arange(40_000) % 500, None)


def test_a_date_in_the_year_9999_is_a_date():
    table = pd.DataFrame({"until": np.where(Y, "9999-12-31", "2020-01-01").astype("M8[s]")})
    assert fit(table).score(table, Y) == 1
