"""Which rows the voters see. A leak here would void every certificate after it."""

from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import numpy as np
import pytest
from sklearn.tree import DecisionTreeClassifier
from support import pipeline

from selfbound.errors import InputError
from selfbound.experiments.cache.cache import cached
from selfbound.experiments.cache.keys import Keys
from selfbound.experiments.results.notebook import votes_on
from selfbound.experiments.voters.families import stumps
from selfbound.experiments.voters.growing import grow_voters, training_rows
from selfbound.files import write_text

FEW = {"voters.n_trees": 5}


@pytest.fixture
def data(tmp_path):
    return pipeline.data(tmp_path)


def load_votes(settings, data):
    return Keys(data).votes(settings).load_votes(data)


def prepared_task(settings, data):
    return Keys(data).votes(settings).load_task(data)


def test_the_papers_trees_make_the_known_number_of_wrong_votes_on_wdbc(data):
    settings = pipeline.fit()
    votes, task = load_votes(settings, data), prepared_task(settings, data)
    plain = DecisionTreeClassifier(max_features="sqrt", random_state=37)
    plain.fit(task.X_train[:142], task.y_train[:142])
    assert (votes.votes[:, 37] == plain.predict(task.X_train[142:])).all()
    assert (votes.votes.shape, votes.votes.dtype) == ((143, 100), np.int8)
    assert (votes.votes != votes.y[:, None]).sum() == 1444
    assert (votes_on(settings.as_stored(), data, task.X_test) == votes.test_votes).all()


def votes_after_corrupting(rows, settings, data):
    """The voters' test votes, before and after these training rows turn into nonsense."""
    task = prepared_task(settings, data)
    X, y = task.X_train.copy(), task.y_train.copy()
    X[rows], y[rows] = 5 - 9 * X[rows], -y[rows]
    tasks = task, replace(task, X_train=X, y_train=y)
    return [grow_voters(settings, each)[0].vote(task.X_test) for each in tasks]


@pytest.mark.parametrize("voters", ["trees", "forest", "stumps", "stumps_published"])
def test_voters_depend_on_the_certifying_rows_only_where_the_results_say_so(voters, data):
    settings = pipeline.fit(voters=voters, changes={} if "stumps" in voters else FEW)
    votes = load_votes(settings, data)
    before, after = votes_after_corrupting(slice(-len(votes.y), None), settings, data)
    assert (before != after).any() == bool(votes.protocol) == (voters == "stumps_published")


def test_each_half_is_certified_by_the_voters_that_never_saw_it(data):
    settings = pipeline.fit(voters="forest_halves", changes=FEW)
    middle = load_votes(settings, data).first_half
    before, after = votes_after_corrupting(slice(middle), settings, data)
    assert (before[:, :5] == after[:, :5]).all()
    assert (before[:, 5:] != after[:, 5:]).any()


@pytest.mark.parametrize("balanced", [False, True])
def test_a_tree_ignores_its_out_of_bag_rows(balanced, data):
    settings = pipeline.fit(voters="forest_oob", changes=FEW | {"voters.balanced": balanced})
    mask = load_votes(settings, data).oob_mask
    before, after = votes_after_corrupting(mask[:, 2], settings, data)
    assert mask.mean() == pytest.approx(np.exp(-1), abs=0.03)
    assert (before != after).any(axis=0).tolist() == [True, True, False, True, True]


def test_out_of_bag_needs_bootstraps(data):
    settings = pipeline.fit(voters="trees_halves", changes=FEW | {"voters.split": "out_of_bag"})
    with pytest.raises(InputError, match="forest_oob"):
        load_votes(settings, data)


def test_stumps_cut_the_range_evenly_and_come_with_their_negations():
    classes = np.array([-1, 1])
    voters = stumps(np.array([[0.0], [8.0], [np.nan]]), classes, classes, 0, thresholds=4)
    assert voters.vote(np.array([[4.5]])).tolist() == [[1, 1, 1, -1, -1, -1, -1, 1]]
    with pytest.raises(InputError, match="two classes"):
        stumps(np.zeros((3, 1)), np.arange(3), np.arange(3), 0, thresholds=4)


def test_balanced_rows_are_the_first_of_each_class(data):
    settings = pipeline.fit(changes=FEW | {"algorithm.balanced_rows": 40})
    votes, y = load_votes(settings, data), prepared_task(settings, data).y_train
    rows = training_rows(y, 40)
    assert sorted(rows) == sorted([*np.flatnonzero(y < 0)[:20], *np.flatnonzero(y > 0)[:20]])
    assert (votes.y == y[rows[20:]]).all()
    assert "40 training rows" in votes.protocol


def test_votes_depend_on_the_seed_and_not_on_the_algorithm(data):
    def file(**choices):
        return Keys(data).votes(pipeline.fit(**choices)).file.path

    assert file(algorithm="seeger") == file(algorithm="sparse", changes={"delta": 0.1, "draw": 3})
    assert file() != file(changes={"seed": 1})


@pytest.mark.parametrize("kept", [0, 0.5, 0.99])
def test_truncated_cache_files_are_made_again(kept, data, tmp_path):
    settings = pipeline.fit(changes=FEW)
    expected = load_votes(settings, data).votes
    paths = list(tmp_path.glob("cache/**/*.npz"))
    assert len(paths) == 2
    for path in paths:
        path.write_bytes(path.read_bytes()[: int(kept * path.stat().st_size)])
    assert (load_votes(settings, data).votes == expected).all()


def test_one_of_many_callers_makes_a_cache_entry(tmp_path):
    made = []

    def ask(_):
        def make():
            made.append(sum(range(10**6)))
            return "content"

        return cached(
            tmp_path / "entry", lambda p: p.read_text(), make, lambda v, p: write_text(p, v)
        )

    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(ask, range(4))) == ["content"] * 4
    assert len(made) == 1
