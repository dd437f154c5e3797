import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from sklearn.base import clone
from sklearn.ensemble import (
    AdaBoostClassifier,
    BaggingClassifier,
    ExtraTreesClassifier,
    GradientBoostingClassifier,
    RandomForestClassifier,
    RandomForestRegressor,
    StackingClassifier,
    VotingClassifier,
)
from sklearn.frozen import FrozenEstimator
from sklearn.linear_model import LinearRegression
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.tree import DecisionTreeClassifier
from support.rows import mixed_table, noisy_rows

import selfbound as sb
from selfbound.errors import InputError
from selfbound.tool.columns.encoding import TableEncoder
from selfbound.tool.ensembles import flat_trees
from selfbound.tool.ensembles.flat_trees import FlatTrees
from selfbound.tool.ensembles.panel import Group, own_weights, unwrap

TREE = DecisionTreeClassifier(max_depth=2, random_state=0)
MEMBERS = [("a", TREE), ("b", "drop"), ("c", GaussianNB()), ("d", KNeighborsClassifier())]
# Pure leaves and hard members make each of these predict by its weighted hard vote.
HARD_VOTES = [
    RandomForestClassifier(7, random_state=0),
    ExtraTreesClassifier(7, random_state=0),
    BaggingClassifier(None, 7, max_features=3, bootstrap_features=True, random_state=0),
    BaggingClassifier(KNeighborsClassifier(1), 7, max_samples=4, random_state=0),
    AdaBoostClassifier(TREE, n_estimators=7, random_state=0),
    VotingClassifier(MEMBERS, weights=[2, 9, 3, 4]),
    make_pipeline(StandardScaler(), "passthrough", RandomForestClassifier(7, random_state=0)),
]


def copied(model, X=None):
    return Group.of(model).detached(model, X)


@pytest.mark.filterwarnings("ignore:Using the fractional value")
@pytest.mark.parametrize("names", [[0, 1, 2], [1, 2, 3], [-1, 0, 1], ["c", "a", "b"]])
@pytest.mark.parametrize("ensemble", HARD_VOTES)
def test_the_votes_add_up_to_the_ensembles_own_prediction(ensemble, names):
    X, y = noisy_rows(100, n_classes=3)
    fresh = pd.DataFrame(noisy_rows(seed=1)[0], columns=list("uvwxyz"))
    ensemble = clone(ensemble).fit(pd.DataFrame(X, columns=fresh.columns), np.array(names)[y])
    votes = sb.voter_predictions(ensemble, fresh)
    shares = (votes[:, None] == ensemble.classes_[:, None]) @ own_weights(unwrap(ensemble)[1])
    assert (ensemble.classes_[shares.round(12).argmax(axis=1)] == ensemble.predict(fresh)).all()
    assert (ensemble.classes_[copied(ensemble).predict(fresh)] == votes).all()


def test_lists_and_stacks_give_each_members_labels():
    X, y = noisy_rows()
    y = np.array(["no", "yes"])[y]
    models = [clone(TREE).fit(X, y), GaussianNB().fit(X, y)]
    expected = np.column_stack([model.predict(X) for model in models])
    assert (sb.voter_predictions(models, X) == expected).all()
    assert (sb.voter_predictions(StackingClassifier(MEMBERS[:3]).fit(X, y), X) == expected).all()


@pytest.mark.parametrize("kind", [RandomForestClassifier, ExtraTreesClassifier])
def test_flat_trees_agree_with_scikit_learn_on_gaps_and_at_thresholds(kind):
    X, y = noisy_rows(n_classes=4)
    X[np.random.default_rng(0).random(X.shape) < [0.2, 0.2, 0, 0, 0, 0]] = np.nan
    forest = kind(5, min_samples_leaf=2, random_state=0).fit(X, y)
    cuts = forest[0].tree_.threshold
    cuts = cuts[np.isfinite(cuts)].astype(np.float32)
    near = np.concatenate([cuts, np.nextafter(cuts, 9), np.nextafter(cuts, -9), [np.nan] * 30])
    rows = np.random.default_rng(1).choice(near, (20_000, 6))
    flat = copied(forest, X)
    assert isinstance(flat.members, FlatTrees)
    assert (flat.predict(rows, n_jobs=2) == Group.of(forest).predict(rows)).all()
    rows = np.nan_to_num(rows[:200]).clip(0)
    assert (flat.predict(sparse.csr_array(rows)) == Group.of(forest).predict(rows)).all()


@pytest.mark.filterwarnings("ignore:The number of unique classes")
def test_a_deep_tree_with_many_classes_is_walked_to_its_end():
    X = 1.2 ** np.arange(300)[:, None]
    tree = DecisionTreeClassifier(random_state=0).fit(X, np.arange(300))
    flat = FlatTrees.of([tree], None, [tree.classes_])
    assert tree.get_depth() > 100
    assert (FlatTrees.joined([flat, flat]).predict(X) == np.arange(300)[:, None]).all()
    with pytest.raises(InputError, match="infinity"):
        flat.predict(np.array([[1e39]]))


@pytest.mark.parametrize("frozen", [False, True])
@pytest.mark.parametrize("model", [*HARD_VOTES[:3:2], HARD_VOTES[4], HARD_VOTES[6], TREE])
def test_trees_that_we_misread_are_kept_as_they_are(model, frozen, monkeypatch, tmp_path):
    (X, y), (fresh, _) = noisy_rows(120), noisy_rows(seed=1)
    voters = FrozenEstimator(clone(model).fit(*noisy_rows(seed=2))) if frozen else model
    clf = sb.SelfBoundingClassifier(voters, "holdout", random_state=0)
    expected = sb.voter_predictions(clf.fit(X, y), fresh)
    assert isinstance(clf.predictor_.panel.groups[0].members, FlatTrees)
    monkeypatch.setattr(flat_trees, "round_down", lambda cuts: cuts.astype(np.float32) + 1)
    sb.save(clf.fit(X, y), tmp_path)
    assert not isinstance(clf.predictor_.panel.groups[0].members, FlatTrees)
    assert (sb.voter_predictions(sb.load(tmp_path), fresh) == expected).all()


def test_a_forest_that_prepares_its_rows_in_a_way_of_its_own_is_kept():
    class Mirrored(RandomForestClassifier):
        def apply(self, X):
            return super().apply(-X)

    X, y = noisy_rows()
    forest = Mirrored(3, random_state=0).fit(-X, y)
    expected = np.column_stack([tree.predict(-X) for tree in forest])
    assert (copied(forest).predict(X) == expected).all()


@pytest.mark.skipif(
    "categorical_features" not in RandomForestClassifier().get_params(),
    reason="these trees cannot split on categories",
)
@pytest.mark.parametrize("as_text", [False, True])
def test_trees_that_split_on_categories_vote_as_they_do_themselves(as_text, tmp_path):
    rng = np.random.default_rng(0)
    X = pd.DataFrame({"kind": 10 * rng.integers(1, 9, 600), "x": rng.normal(size=600)})
    y = X["kind"].isin([10, 40, 50, 80]).to_numpy()
    X = X.assign(kind=[f"k{k}" for k in X["kind"]]) if as_text else X.to_numpy()
    settings = {"categorical_features": ["kind" if as_text else 0], "max_features": None}
    forest, tree = RandomForestClassifier(5, **settings), DecisionTreeClassifier(**settings)
    fitted = clone(forest).fit(X[:200], y[:200])
    assert (sb.voter_predictions(fitted, X) == y[:, None]).all()
    models = [forest, FrozenEstimator(fitted), tree, ExtraTreesClassifier(5, **settings)]
    for voters in models + ([] if as_text else [BaggingClassifier(tree, 3)]):
        clf = sb.SelfBoundingClassifier(voters, random_state=0, assume_unseen=True)
        sb.save(clf.fit(X[200:], y[200:]), tmp_path, overwrite=True)
        assert sb.load(tmp_path).score(X, y) > 0.97
    with pytest.raises(InputError, match="categorical_features"):
        sb.SelfBoundingClassifier(forest, out_of_bag=True).fit(X, y)


def test_trees_without_a_split_predict_their_class():
    flat = copied(RandomForestClassifier(2).fit([[0], [1]], [7, 7]))
    assert (
        flat.predict(sparse.csr_array([[5.0]])).tolist() == flat.predict([[5]]).tolist() == [[0, 0]]
    )


@pytest.mark.parametrize("blind", [False, True])
def test_a_row_is_encoded_alike_alone_and_however_it_is_typed(blind):
    table, _ = mixed_table(80)
    encoder = TableEncoder.blind(table.shape[1]) if blind else TableEncoder.fit(table)
    together = encoder.transform(table)
    alone = np.vstack([encoder.transform(table.iloc[[i]]) for i in range(10)])
    np.testing.assert_array_equal(alone, together[:10])
    retyped = table.astype({"size": str, "visits": float, "member": int, "age": object})
    np.testing.assert_array_equal(encoder.transform(retyped), together)


def test_what_is_no_vote_is_refused():
    X, y = noisy_rows(50)
    table = pd.DataFrame(X, columns=list("uvwxyz"))
    forest = RandomForestClassifier(2).fit(table, y)
    for ensemble, rows, message in [
        (RandomForestClassifier(), X, "not a fitted"),
        (GradientBoostingClassifier(n_estimators=2).fit(X, y), X, "certify_model"),
        (RandomForestRegressor(2).fit(X, y), X, "not a vote"),
        (RandomForestClassifier(2).fit(X, np.c_[y, y]), X, "several outputs"),
        ([], X, "at least one"),
        ([LinearRegression().fit(X, y)], X, "scores"),
        ([GaussianNB().fit(X, y), GaussianNB().fit(X, y.astype(str))], X, "mix"),
        (forest, table.iloc[:, ::-1], "same order"),
        (forest, X[:, :3], "3 columns"),
    ]:
        with pytest.raises(InputError, match=message):
            sb.voter_predictions(ensemble, rows)
