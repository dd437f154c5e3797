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
    assert (ensemble.classes_[Group.of(ensemble).detached().predict(fresh)] == votes).all()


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
    flat = Group.of(forest).detached()
    assert (flat.predict(rows, n_jobs=2) == Group.of(forest).predict(rows)).all()
    rows = np.nan_to_num(rows[:200]).clip(0)
    assert (flat.predict(sparse.csr_array(rows)) == Group.of(forest).predict(rows)).all()


def test_trees_without_a_split_predict_their_class():
    flat = Group.of(RandomForestClassifier(2).fit([[0], [1]], [7, 7])).detached()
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
