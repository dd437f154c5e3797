"""The voters "strong", "boosting" and "forest"."""

import json
import zipfile
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from scipy.optimize import minimize
from scipy.special import logsumexp
from scipy.stats import beta
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.metrics import pairwise_distances
from support.rows import mixed_table, noisy_rows

import selfbound as sb
from selfbound import progress
from selfbound.errors import InputError
from selfbound.tool.cli import main
from selfbound.tool.ensembles import strong, strong_members
from selfbound.tool.ensembles.blend import Blend
from selfbound.tool.ensembles.strong_members import Boosting, Fold, KernelRidge, checked_copy

pytestmark = pytest.mark.filterwarnings("ignore:.*(as ids|repeat an earlier)")
BLENDS = ["strong", "boosting"]


def fit(X, y, voters="strong", **settings):
    return sb.SelfBoundingClassifier(voters, random_state=0, **settings).fit(X, y)


def fold(X, y, n_classes):
    return Fold(X=X.astype("f4"), y=y, n_classes=n_classes, seed=0, n_jobs=None)


@pytest.mark.parametrize("voters", BLENDS)
def test_a_blend_is_certified_saved_and_verified(voters, tmp_path):
    (table, y), (fresh, labels) = mixed_table(), mixed_table(seed=1)
    y[::15] = "maybe"
    clf = fit(table, y, voters)
    rows = clf.certifying_rows_
    errors = np.sum(clf.predict(table.iloc[rows]) != y[rows])
    assert clf.certificate_.bound == pytest.approx(beta.ppf(0.95, errors + 1, len(rows) - errors))
    assert clf.score(fresh, labels) > 0.95
    scores = clf.predict_proba(fresh)
    assert scores.sum(axis=1) == pytest.approx(1)
    assert (clf.classes_[scores.argmax(axis=1)] == clf.predict(fresh)).all()
    assert len(np.unique(scores[:, 0])) > 250
    alone = np.vstack([clf.predict_proba(fresh[row : row + 1]) for row in range(5)])
    assert (alone == scores[:5]).all()

    sb.save(clf, tmp_path)
    assert "objects.npy" not in zipfile.ZipFile(tmp_path / "model.npz").namelist()
    loaded = sb.load(tmp_path)
    assert (loaded.predict_proba(fresh) == scores).all()
    assert loaded.voters == voters
    assert (
        sb.verify(loaded.certificate_, table, y, model=loaded).bound <= clf.certificate_.raw_bound
    )
    with pytest.raises(InputError, match="seem to have trained"):
        sb.certify_model(loaded, table[:80], y[:80])


@pytest.mark.parametrize("voters", BLENDS)
def test_the_certifying_rows_do_not_shape_a_blend(voters):
    (table, y), (other, _) = mixed_table(200), mixed_table(200, seed=1)
    first = fit(table, y, voters)
    rows = first.certifying_rows_
    table.iloc[rows], y[rows] = other.iloc[rows], "no"
    second = fit(table, y, voters)
    assert (second.predict_proba(other) == first.predict_proba(other)).all()
    assert second.certificate_.bound > first.certificate_.bound


@pytest.mark.parametrize(
    ("settings", "name"),
    [
        ({}, "strong"),
        ({"algorithm": "holdout"}, "strong"),
        ({"algorithm": "first_order"}, "forest"),
        ({"out_of_bag": True}, "forest"),
    ],
)
def test_the_default_is_strong_unless_many_voters_are_needed(settings, name):
    X, y = noisy_rows(40)
    assert fit(X, y, name, **settings).certificate_ == fit(X, y, None, **settings).certificate_


def test_wrong_names_and_settings_are_refused():
    with pytest.raises(InputError, match="'forest', 'boosting', 'strong'"):
        fit(*noisy_rows(), "best")
    with pytest.raises(InputError, match="out_of_bag"):
        fit(*noisy_rows(), out_of_bag=True)


def test_the_shell_gives_what_python_gives(tmp_path):
    X, y = noisy_rows(120)
    table = pd.DataFrame(X.round(2), columns=list("abcdef")).assign(y=y)
    table.to_csv(file := tmp_path / "t.csv", index=False)
    out = tmp_path / "m"
    assert main(["fit", str(file), "--target", "y", "--out", str(out)]) == 0
    assert main(["verify", str(out / "certificate.json"), "--data", str(file)]) == 0
    features = table.drop(columns="y")
    clf = fit(features, y)
    assert (
        json.loads((out / "certificate.json").read_text())["raw_bound"]
        == clf.certificate_.raw_bound
    )
    assert (sb.load(out).predict_proba(features) == clf.predict_proba(features)).all()
    assert "Weight of each member" in (out / "report.html").read_text()


@pytest.mark.parametrize("labels", [[0, 1], [0, 2], [0, 1, 3]])
def test_flattened_boosting_scores_as_scikit_learn_does(labels):
    X, y = noisy_rows(n_classes=len(labels))
    X, y = X.astype("f4"), np.array(labels)[y]
    model = HistGradientBoostingClassifier(max_iter=8).fit(X[:, 1:], y)
    shares = checked_copy(model, 5, X[:50], np.arange(1, 6), 4).shares(X)
    assert shares[:, labels] == pytest.approx(list(model.staged_predict_proba(X[:, 1:]))[4])


def test_boosting_that_cannot_be_read_is_kept_as_it_is(monkeypatch, tmp_path):
    (X, y), (fresh, _) = noisy_rows(40, n_classes=3), noisy_rows(seed=1)
    expected, tables = fit(X, y, "boosting").predict_proba(fresh), strong_members.node_tables
    for misread in (lambda model: [], lambda model: tables(model)[::-1]):
        monkeypatch.setattr(strong_members, "node_tables", misread)
        sb.save(fit(X, y, "boosting"), tmp_path, overwrite=True)
        assert "objects.npy" in zipfile.ZipFile(tmp_path / "model.npz").namelist()
        assert sb.load(tmp_path).predict_proba(fresh) == pytest.approx(expected)


@pytest.mark.parametrize(
    ("gamma", "is_laplace", "n_rows"), [(1, False, 200), (0.5, True, 200), (3, False, 2100)]
)
def test_the_kernel_member_is_close_to_kernel_ridge_regression(gamma, is_laplace, n_rows):
    X, y = noisy_rows(n_rows + 200, n_classes=3)
    member = KernelRidge("spread", gamma, is_laplace, 2.0)(fold(X[:n_rows], y[:n_rows], 3))
    scaled, targets = member.scaling.apply(X), np.eye(3)[y[:n_rows]]
    distances = pairwise_distances(scaled, scaled[:n_rows]) ** (1 if is_laplace else 2)
    gaps = []
    for kernel in (np.exp(-gamma * factor * distances) for factor in (1, 0.5, 2)):
        gram, mean = kernel[:n_rows] + 2 * np.eye(n_rows), targets.mean(axis=0)
        exact = kernel[n_rows:] @ np.linalg.solve(gram, targets - mean) + mean
        gaps.append(np.abs(member.shares(X[n_rows:].astype("f4")) - exact).mean())
    assert gaps[0] < min(0.025, *gaps[1:])


def test_wide_rows_are_projected_onto_the_axes_in_which_they_vary():
    rng = np.random.default_rng(0)
    hidden = rng.normal(size=(1000, 2))
    X = hidden @ rng.normal(size=(2, 100)) + rng.normal(size=(1000, 100)) / 9
    y = (hidden[:, 0] * hidden[:, 1] > 0).astype(int)
    member = KernelRidge()(fold(X[:700], y[:700], 2))
    assert member.axes.shape == (100, 64)
    assert np.mean(member.shares(X[700:].astype("f4")).argmax(axis=1) == y[700:]) > 0.9


def test_threads_change_nothing_and_a_sparse_row_may_have_gaps(monkeypatch):
    monkeypatch.setattr(strong, "_THREADED_CELLS", 0)
    X, y = noisy_rows(150)
    clf, many = fit(X, y), np.tile(X, (30, 1))
    assert (fit(X, y, n_jobs=2).predict_proba(many) == clf.predict_proba(many)).all()
    clf = fit(sparse.csr_array(X), y)
    X[:, 5] = np.nan
    assert clf.score(sparse.csr_array(X), y) > 0.75


def test_the_weights_minimise_the_penalised_log_loss_and_drop_a_useless_member():
    rng = np.random.default_rng(0)
    y = rng.integers(3, size=2000)
    shares = {
        name: np.eye(3)[y] * skill + rng.random((2000, 3))
        for name, skill in [("a", 0.5), ("b", 0.2)]
    }

    def loss(w):
        logits = w[0] * shares["a"] + w[1] * shares["b"]
        penalty = 0.3 * np.sum((w - w.mean()) ** 2) + 0.005 * w @ w
        return np.sum(logsumexp(logits, axis=1) - logits[np.arange(2000), y]) + penalty

    best = minimize(loss, [1, 1], method="Nelder-Mead").x
    assert list(strong.weights_of(shares, y).values()) == pytest.approx(best, rel=1e-3)
    assert list(strong.weights_of(shares | {"c": rng.random((2000, 3)) - np.eye(3)[y] / 9}, y)) == [
        "a",
        "b",
    ]


def test_text_with_many_values_is_learned_from():
    rng = np.random.default_rng(0)
    shop = rng.integers(150, size=3000)
    table = pd.DataFrame({"kind": rng.choice(list("abc"), 3000), "shop": [f"s{k}" for k in shop]})
    y = (shop % 2 == 0) ^ (rng.random(3000) < 0.05)
    assert fit(table[:2000], y[:2000], "boosting").score(table[2000:], y[2000:]) > 0.92


def test_many_classes_and_a_sparse_matrix():
    rng = np.random.default_rng(0)
    y = rng.integers(120, size=1200)
    X = sparse.csr_array(np.eye(120)[y] + (rng.random((1200, 120)) < 0.002))
    clf = fit(X[:900], y[:900])
    assert "boosting" not in clf.predictor_.panel.blend.names
    assert clf.score(X[900:], y[900:]) > 0.85
    with pytest.raises(InputError, match="'strong'"):
        fit(X, y, "boosting")


@pytest.mark.parametrize("voters", BLENDS)
@pytest.mark.parametrize("n_rows", [2, 3, 7])
def test_a_handful_of_rows_or_constant_columns_give_a_true_certificate(voters, n_rows):
    y = np.arange(n_rows) % 3
    for X in (np.arange(n_rows)[:, None], np.zeros((n_rows, 2))):
        clf = fit(X, y, voters)
        assert clf.certificate_.bound > 0.5
        assert np.isfinite(clf.predict_proba(X)).all()


def test_folds_keep_subjects_whole(monkeypatch):
    X, y = noisy_rows(90)
    X[:, 0] = subjects = np.arange(90) // 6
    shared, logistic = [], strong.logistic

    def watched(own):
        if own.X_valid is not None:
            shared.append(len(np.intersect1d(own.X[:, 0], own.X_valid[:, 0])))
        return logistic(own)

    monkeypatch.setattr(strong, "logistic", watched)
    strong.Blender("strong", 0).fit(X, y, [], subjects)
    assert shared == [0] * 5


def test_a_large_table_drops_slow_members_and_fits_each_once(monkeypatch, capsys):
    for name, rows in (("_MANY_ROWS", 3000), ("_REFITTED_ROWS", 3000), ("_FOREST_ROWS", 1000)):
        monkeypatch.setattr(strong, name, rows)
    X, y = noisy_rows(9000)
    with progress.shown():
        clf = fit(X[:8000], y[:8000])
    assert set(clf.predictor_.panel.blend.names) <= {"linear", "extra trees", "boosting"}
    assert clf.score(X[8000:], y[8000:]) > 0.83
    steps = capsys.readouterr().err
    assert "trying boosting, member 3 of 3" in steps
    assert "on all rows" not in steps


def test_the_random_forest_is_left_out_where_many_classes_would_slow_it():
    X, y = np.zeros((24_000, 1)), np.arange(24_000)
    assert "random forest" in strong._trainers(fold(X, y % 100, 100))
    assert list(strong._trainers(fold(X, y % 900, 900))) == ["linear", "extra trees", "kernel"]


def test_a_forest_that_leads_on_a_sample_gets_all_rows(monkeypatch, capsys):
    monkeypatch.setattr(strong, "_FOREST_ROWS", 100)
    monkeypatch.setattr(strong, "_BOOSTED_CLASSES", 2)
    fit(*noisy_rows(80))
    assert not capsys.readouterr().err
    with progress.shown():
        fit(*noisy_rows(n_classes=3))
    assert "on all rows, as that member leads" in capsys.readouterr().err


@pytest.mark.parametrize("voters", [*BLENDS, "forest"])
def test_the_scores_are_fine_enough_for_a_threshold_by_subject(voters):
    (X, y), (fresh, labels) = noisy_rows(1500), noisy_rows(4000, seed=1)
    clf = sb.SelfBoundingClassifier(voters, random_state=0, positive=1, min_sensitivity=0.9)
    said = clf.fit(X, y, groups=np.arange(1500) // 2).predict(fresh)
    assert 0.9 < said[labels == 1].mean() < 0.99
    assert said[labels == 0].mean() < 0.6


def test_a_low_cutoff_from_the_grid_still_clears_many_negatives():
    rng = np.random.default_rng(0)
    y = rng.random(8000) < 0.03
    X = np.column_stack([rng.normal(size=8000) + 2.5 * y, rng.normal(size=8000)])
    clf = sb.SelfBoundingClassifier(
        "strong", positive=True, min_sensitivity=0.85, certify_size=0.6, random_state=0
    )
    claims = clf.fit(X, y, by=pd.DataFrame({"site": np.arange(8000) % 2})).certificate_.claims
    assert (claims[2]["quantity"], claims[2]["observed"] > 0.3) == ("specificity", True)


def test_a_blends_scores_are_its_mean_shares_and_keep_negative_ones_apart():
    first = np.array([-0.2, -0.05, 0, 0.3, 0.9, 1.1])
    members = [
        SimpleNamespace(shares=lambda X, k=k: np.hstack([X, 1 - X]) + k) for k in (0.1, -0.3)
    ]
    scores = Blend([], ["a", "b"], members, np.array([3.0, 1.0])).scores(first[:, None])[:, 0]
    assert scores == pytest.approx(first.clip(0, 1), abs=0.0011)
    assert (np.diff([0, *scores.round(10), 1]) > 0).all()


def test_a_member_far_behind_a_nearly_perfect_one_gets_no_weight():
    rng = np.random.default_rng(0)
    X = rng.uniform(-1, 1, (400, 2))
    X += 0.2 * np.sign(X)
    y = (X[:, 0] * X[:, 1] > 0).astype(int)
    members, _ = strong._strong(fold(X, y, 2), np.arange(len(y)))
    assert "random forest" in members
    assert "linear" not in members
    errors = {"best": 2, "near": 16, "far": 17}
    shares = {name: np.eye(2)[y ^ (np.arange(len(y)) < k)] for name, k in errors.items()}
    assert list(strong.contenders(shares, y)) == ["best", "near"]


def test_boosting_on_a_small_table_goes_on_only_while_it_clearly_gains():
    rng = np.random.default_rng(0)
    cells = rng.integers(3, size=(600, 9))
    three_alike = (np.ptp(cells.reshape(-1, 3, 3), axis=2) == 0).any(axis=1).astype(int)
    rounds = []
    for y in (three_alike, rng.permutation(three_alike)):
        trainer = Boosting(len(y), 9)
        trainer(fold(cells, y, 2).holding_out(np.arange(120)))
        rounds.append(trainer.rounds)
    assert rounds[0] > rounds[1] == 60
