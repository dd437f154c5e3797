"""A user's own voters: an estimator, a function, a file of votes, and the trees' parameters."""

import itertools
import os
import re
import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest
from scipy.stats import beta
from sklearn.neighbors import KNeighborsClassifier
from sklearn.tree import DecisionTreeClassifier
from support import pipeline

from selfbound.errors import InputError
from selfbound.experiments.cache import hashing
from selfbound.experiments.cache.importing import source_of
from selfbound.experiments.cache.keys import Keys
from selfbound.experiments.config.composing import parse_fit
from selfbound.experiments.config.settings import Fit
from selfbound.experiments.results.folder import Results
from selfbound.experiments.voters.growing import grow_voters
from selfbound.reports.fits import Fits
from selfbound.reports.provenance import caveats

NAMES = (f"own_voters_{number}" for number in itertools.count())
HEAD = "import numpy as np\nfrom selfbound.experiments import Voters\n"
SIGNS = "lambda rows: np.where(rows[:, :3] > np.median(X[:, :3], axis=0), 1, -1)"
TREE = {"_target_": "sklearn.tree.DecisionTreeClassifier", "max_features": 1}


@pytest.fixture
def data(tmp_path):
    return pipeline.data(tmp_path)


@pytest.fixture
def module(tmp_path, monkeypatch):
    """Writes a module under a name that no test has imported."""
    monkeypatch.syspath_prepend(tmp_path)

    def write(text, name=None):
        name = name or next(NAMES)
        (tmp_path / f"{name}.py").write_text(HEAD + text)
        sys.path_importer_cache.pop(str(tmp_path), None)
        for cached in (hashing.hash_code, hashing._read_module, source_of):
            cached.cache_clear()  # as in a new process
        return name

    return write


@pytest.fixture
def function(module):
    return lambda result, options="": {
        "family": module(f"def grow(X, y, *, classes, random_state{options}): return {result}")
        + ".grow"
    }


def fit(voters, algorithm="holdout", **changes):
    tree = pipeline.tree(algorithm=algorithm, changes=changes)
    return parse_fit(tree | {"voters": {"name": "own", "split": "one_way", "share": 0.5} | voters})


def estimator(settings=TREE, **more):
    return {"family": "estimator", "estimator": settings, **more}


def votes_of(settings, data):
    return Keys(data).votes(settings).load_votes(data)


def records_of(settings, data):
    return Keys(data).steps(settings, [settings.seed])[0].load_records(data)


@pytest.mark.parametrize("family", ["trees", "forest"])
def test_our_trees_take_scikit_learns_parameters(family, data):
    own = {"n_trees": 9} | ({"bootstrap": 0.5, "balanced": True} if family == "forest" else {})
    shallow = fit({"family": family, "max_depth": 1, "max_features": None, **own})
    votes, task = votes_of(shallow, data), Keys(data).votes(shallow).load_task(data)
    # A tree of depth 1 is a threshold on one feature.
    by_feature = np.argsort(task.X_test, axis=0)
    for column in votes.test_votes.T:
        assert np.count_nonzero(np.diff(column[by_feature], axis=0), axis=0).min() == 1
    assert Fit.from_record({"settings": shallow.as_stored()}).voters == shallow.voters
    if family == "trees":
        plain = DecisionTreeClassifier(max_depth=1, random_state=4)
        plain.fit(task.X_train[:142], task.y_train[:142])
        assert (plain.predict(task.X_test) == votes.test_votes[:, 4]).all()


@pytest.mark.parametrize("scale", ["standard", "range", "none"])
def test_an_estimator_is_fitted_and_scaled_on_the_voters_rows_alone(scale, data):
    knn = estimator({"_target_": "sklearn.neighbors.KNeighborsClassifier", "n_neighbors": 1})
    raw = Keys(data).votes(pipeline.fit(changes={"dataset.scale": "none"})).load_task(data)
    own = raw.X_train[:142]
    spread = {"standard": own.std(axis=0), "range": np.ptp(own, axis=0), "none": 1}[scale]
    plain = KNeighborsClassifier(1).fit(own / spread, raw.y_train[:142])
    votes = votes_of(fit(knn, **{"dataset.scale": scale}), data)
    assert (votes.votes[:, 0] == plain.predict(raw.X_train[142:] / spread)).all()
    assert (votes.test_votes[:, 0] == plain.predict(raw.X_test / spread)).all()


@pytest.mark.parametrize("voters", ["knn", "specialists", "network", "function"])
def test_no_voter_changes_when_the_certifying_rows_of_the_file_do(voters, function, tmp_path, data):
    """From the file on, so that the scaling of the task is tested too."""
    rng = np.random.default_rng(0)
    X = rng.normal(size=(400, 4)).round(2)
    table = np.column_stack([X, X.sum(axis=1) + rng.normal(size=400) > 0])
    order = np.random.RandomState(42).permutation(400)  # 80 test rows, then the training rows

    def test_votes(changed):
        rows, path = table.copy(), tmp_path / f"{changed.start}.csv"
        rows[order[changed]] = rows[order[changed]] * [30, -1, 0.1, 5, -1] + [9, 0, 1, 0, 1]
        np.savetxt(path, rows, "%g", ",", header="a,b,c,d,y", comments="")
        changes = {"dataset.path": str(path), "dataset.target": "y", "dataset.scale": "standard"}
        tree = pipeline.tree("csv", "trees" if voters == "function" else voters, changes=changes)
        tree["voters"]["share"] = 0.5
        if voters == "function":
            del tree["voters"]["n_trees"]
            tree["voters"] |= centred
        return votes_of(parse_fit(tree), data).test_votes

    centred = function("lambda rows: np.where(rows > y.mean(), 1, -1)")
    before = test_votes(slice(0, 0))
    assert np.array_equal(before, test_votes(slice(240, 400)))
    assert not np.array_equal(before, test_votes(slice(80, 240)))


@pytest.mark.parametrize("kind", ["estimator", "pipeline", "forgetful"])
def test_the_run_seeds_the_voters(kind, function, data):
    voters = {
        "estimator": lambda: estimator(n_voters=4),
        "pipeline": lambda: estimator(
            {"_target_": "sklearn.pipeline.make_pipeline", "_args_": [TREE]}, n_voters=4
        ),
        "forgetful": lambda: function(
            "(lambda w: lambda rows: np.where(rows @ w > 0, 1, -1))(np.random.randn(30, 4))"
        ),
    }[kind]()
    settings, state = fit(voters), np.random.get_state()[1].copy()  # noqa: NPY002
    task = Keys(data).votes(settings).load_task(data)
    first, again, other = (
        grow_voters(replace(settings, seed=seed), task)[0].vote(task.X_test) for seed in (1, 1, 2)
    )
    assert np.array_equal(first, again)
    assert not np.array_equal(first, other)
    assert np.unique(first, axis=1).shape[1] == 4
    assert np.array_equal(state, np.random.get_state()[1])  # noqa: NPY002


def test_whole_number_keys_and_tuples_reach_the_voters_as_such(function, data):
    ridge = {"_target_": "sklearn.linear_model.RidgeClassifier", "alpha": 1e9}
    stump = {"family": "trees", "n_trees": 1, "min_impurity_decrease": 1.0}
    for heavy in 1, -1:
        weights = {"class_weight": {-heavy: 1, heavy: 1e4}}
        own = function("lambda rows: np.full((len(rows), 1), max(by, key=by.get))", ", by")
        for voters in (
            estimator(ridge | weights),
            stump | weights,
            own | {"by": weights["class_weight"]},
        ):
            assert (votes_of(fit(voters), data).votes == heavy).all()
    for pair in [0, 2], {"_target_": "builtins.tuple", "_args_": [[0, 2]]}:
        scaler = {"_target_": "sklearn.preprocessing.MinMaxScaler", "feature_range": pair}
        chain = {"_target_": "sklearn.pipeline.make_pipeline", "_args_": [scaler, TREE]}
        assert records_of(fit(estimator(chain)), data)[0]["row"]["test_risk"] < 0.25


def test_xgboost_votes_though_it_refuses_the_label_minus_one(data):
    pytest.importorskip("xgboost")
    model = {"_target_": "xgboost.XGBClassifier", "n_estimators": 5, "n_jobs": 1}
    assert records_of(fit(estimator(model)), data)[0]["row"]["test_risk"] < 0.12


def test_an_estimator_ignores_the_rows_out_of_its_bag(data):
    voters = estimator(n_voters=3, bootstrap=1.0, split="out_of_bag", share=None)
    settings = fit(voters, **{"dataset.scale": "none"})
    task, mask = Keys(data).votes(settings).load_task(data), votes_of(settings, data).oob_mask
    flipped = replace(task, y_train=np.where(mask[:, 1], -task.y_train, task.y_train))
    before, after = (grow_voters(settings, each)[0].vote(task.X_test) for each in (task, flipped))
    assert (before != after).any(axis=0).tolist() == [True, False, True]
    with pytest.raises(InputError, match="out of each bag"):
        fit(voters, **{"dataset.scale": "standard"})


@pytest.mark.parametrize(
    ("voters", "message"),
    [
        ({"family": "trees", "n_trees": 3, "max_dept": 2}, "Did you mean 'max_depth'"),
        ({"family": "trees", "n_trees": 3, "max_depth": "two"}, "'max_depth' parameter"),
        ({"family": "trees", "n_trees": 3, "random_state": 1}, "run seeds"),
        ({"family": "forest", "class_weight": "balanced"}, "Unknown key"),
        ({"family": "stumps", "thresholds": 3, "max_depth": 2}, "Unknown key"),
        ({"family": "stumps", "thresholds": 3, "regions": 0}, "voters.regions"),
        ({"family": "trees", "n_trees": 3, "reads": "a.txt"}, "must be a list"),
        ({"family": "given"}, "dataset=votes"),
        ({"family": "no_such_module.grow"}, "Cannot find"),
        (estimator(n_voters=2.5), "n_voters cannot be 2.5"),
        (estimator(features=0), "features cannot be 0"),
        (estimator(max_depth=2), "Unknown key"),
        (estimator({"max_depth": 2}), "needs a _target_"),
        (estimator(TREE | {"depth": 2}), "'depth'"),
        (estimator(TREE | {"max_depth": "2"}), "'max_depth' parameter"),
        (estimator(TREE | {"random_state": 2}), "run seeds"),
        (estimator({"_target_": "sklearn.tree.Tree"}), "Cannot import"),
        (estimator({"_target_": "sklearn.preprocessing.StandardScaler"}), "no scikit-learn class"),
        (
            estimator(
                {
                    "_target_": "sklearn.ensemble.BaggingClassifier",
                    "estimator": TREE | {"splitter": 1},
                }
            ),
            "'splitter' parameter",
        ),
    ],
)
def test_bad_settings_stop_before_any_job(voters, message):
    with pytest.raises(InputError, match=message):
        fit(voters)


def test_a_functions_options_are_held_against_its_signature(function, module):
    voters = function(SIGNS, ", width: int, name_of: 'Unknown' = None")
    with pytest.raises(InputError, match="need a value for width"):
        fit(voters)
    with pytest.raises(InputError, match="Did you mean 'width'"):
        fit(voters | {"widht": 2})
    with pytest.raises(InputError, match=r"voters\.width cannot be 'two'"):
        fit(function(SIGNS, ", width: int") | {"width": "two"})
    with pytest.raises(InputError, match="must be a function that takes"):
        fit({"family": module("def grow(X, y): ...") + ".grow"})
    with pytest.raises(InputError, match=r"reads voters\.share itself"):
        fit(function(SIGNS, ", share=1"))
    any_option = fit(function(SIGNS, ", **more") | {"seed": 3})
    assert Fit.from_record({"settings": any_option.as_stored()}).voters.options == {"seed": 3}


@pytest.mark.parametrize(
    ("result", "message"),
    [
        ("None", "must return a list"),
        ("[]", "must return a list"),
        ("np.ones((len(X), 3))", "must return a list"),
        ("[lambda rows: rows]", "one label a row"),
        ("lambda rows: np.ones(len(rows))", "shape"),
        ("lambda rows: np.ones((len(X), 2))", "shape"),
        ("lambda rows: rows[:, :3] > 1e9", "voted False"),
        ("lambda rows: np.full((len(rows), 2), 0.9)", "voted 0.9"),
        ("lambda rows: np.full((len(rows), 2), 257)", "voted 257"),
        ("lambda rows: np.full((len(rows), 2), np.nan)", "voted nan"),
        ("lambda rows: np.full((len(rows), 2), 'M')", "voted 'M'"),
        ("lambda rows: np.ones((len(rows), len(rows)))", "columns of votes"),
        ("lambda rows: np.where(rows > rows.mean(axis=0), 1, -1)", "sees it alone"),
        ("lambda rows: np.random.choice(classes, (len(rows), 9))", "sees it alone"),
        (f"Voters({SIGNS}, prior=[1, 2])", "prior"),
        (f"Voters({SIGNS}, prior=[1, 2, 0])", "positive"),
        (f"Voters({SIGNS}, abstain=-1)", "which is a class"),
        (f"Voters({SIGNS}, out_of_bag=np.ones((len(X), 3), bool))", "cannot be checked"),
    ],
)
def test_what_a_function_returns_is_checked(result, message, function, data):
    with pytest.raises(InputError, match=message):
        votes_of(fit(function(result)), data)


def test_a_function_cannot_change_the_rows(function, data):
    spoil = "(X.fill(0), y.fill(1), classes.fill(1))"
    voters = function(f"{spoil} and (lambda rows: rows.fill(0) or np.ones((len(rows), 1)))")
    settings = fit(voters, **{"dataset.scale": "none"})
    task, untouched = (Keys(data).votes(settings).load_task(data) for _ in range(2))
    grow_voters(settings, task)[0].vote(task.X_test)
    assert task.fingerprint == untouched.fingerprint


def test_a_functions_prior_and_abstentions_reach_every_certificate(function, module, data):
    votes = "lambda rows: np.where(rows[:, :3] > X[:, :3].mean(axis=0), 1, 0)"
    voters = function(f"Voters({votes}, prior=[1, 2, 5], abstain=0)")
    again = {
        "algorithm.also_certify": {
            "again": {"method": "dirichlet", "options": {"stochastic": False}}
        }
    }
    for record in records_of(fit(voters, "dirichlet", **again), data):
        assert record["certificate"]["prior"] == [1, 2, 5]
        assert record["vote"]["abstain"] == -2
    [record] = records_of(fit(voters, **{"use.voters": 2}), data)
    assert record["vote"]["weights"] == pytest.approx([1 / 3, 2 / 3])
    assert records_of(fit(voters, "stacked"), data)[0]["row"]["certified"]

    own = module(
        "import selfbound as sb\n"
        "def kept(votes, y, *, prior, **more):\n"
        "    return sb.learn(votes, y, 'holdout', prior=prior, **more)\n"
        "def tilted(votes, y, *, prior, **more): return kept(votes, y, prior=prior**2, **more)\n"
    )
    for name, certified in (("kept", True), ("tilted", False)):
        [record] = records_of(fit(voters, **{"algorithm.learn": f"{own}.{name}"}), data)
        assert record["row"]["certified"] == certified


def test_the_keys_follow_a_familys_code_files_and_libraries(module, tmp_path, data, monkeypatch):
    helper, model, notes = module("CUT = 1"), next(NAMES), tmp_path / "notes.txt"
    module(
        f"import {helper}, joblib\nfrom sklearn.svm import SVC\nclass Model(SVC): ...\n"
        "def grow(X, y, *, classes, random_state): ...",
        model,
    )
    notes.write_text("one")
    fits = {
        "function": fit({"family": f"{model}.grow", "reads": [str(notes)]}),
        "nested": fit(
            estimator(
                {
                    "_target_": "sklearn.pipeline.make_pipeline",
                    "_args_": [{"_target_": f"{model}.Model"}],
                }
            )
        ),
        "network": pipeline.fit(voters="network"),
        "trees": pipeline.fit(),
    }
    libraries = {"torch": "1"}

    def files():
        steps = {name: Keys(data, libraries).steps(each, [0])[0] for name, each in fits.items()}
        return {name: (step.votes.file.path, step.key) for name, step in steps.items()}

    def changed():
        before, now = known.copy(), files()
        known.update(now)
        assert all(now[n][1] != before[n][1] for n in fits if now[n][0] != before[n][0])
        return {name for name in fits if now[name][0] != before[name][0]}

    known = files()
    module("CUT = 1  # a comment", helper)
    assert changed() == set()
    module("CUT = 2", helper)
    assert changed() == {"function", "nested"}
    notes.write_text("three")
    assert changed() == {"function"}
    libraries["torch"] = "2"
    assert changed() == {"function", "nested", "network"}
    version = hashing._version
    monkeypatch.setattr(hashing, "_version", lambda n: ["99"] if n == "joblib" else version(n))
    module("CUT = 2", helper)
    assert changed() == {"function", "nested"}
    hashing.hash_code.cache_clear()


def test_trees_and_an_estimator_share_a_table(data, tmp_path):
    fits = pipeline.fit(changes={"voters.n_trees": 3}), fit(estimator())
    records = [record for each in fits for record in records_of(each, data)]
    assert Fits.of(Results(tmp_path, records, "both", [])).settings() == ["voters"]


@pytest.mark.slow
def test_the_default_voters_import_no_other_family():
    program = (
        "import sys; from support import pipeline; import selfbound.experiments.voters.growing;"
        "pipeline.step(pipeline.data(pipeline.ROOT));"
        "print([m for m in sys.modules if m.endswith(('torch', 'sklearn', '.own', '.network'))])"
    )
    paths = os.pathsep.join([str(pipeline.ROOT / "tests"), *sys.path])
    output = subprocess.check_output(
        [sys.executable, "-c", program], env=pipeline.environment(PYTHONPATH=paths), text=True
    )
    assert output.strip() == "[]"


def judges(path, changes=None, algorithm="holdout"):
    changes = {"dataset.path": str(path), "dataset.target": "truth"} | (changes or {})
    return pipeline.fit("votes", "given", algorithm, changes)


def write_judges(path, labels, separator=","):
    rng = np.random.default_rng(0)
    truth = rng.choice(labels[:2], 200)
    cells = np.where(rng.random((200, 3)) < 0.7, truth[:, None], rng.choice(labels, (200, 3)))
    lines = [["id", "a", "b", "truth", "c"]]
    lines += [
        [str(i), a, b, t, c] for i, (t, (a, b, c)) in enumerate(zip(truth, cells, strict=True))
    ]
    path.write_text("\n".join(map(separator.join, lines)))
    kept = np.random.RandomState(42).permutation(200)[40:]
    return cells[kept], truth[kept]


@pytest.mark.filterwarnings("ignore:left out 'id'", "ignore:voters predict")
@pytest.mark.parametrize(
    ("labels", "abstain", "separator"),
    [
        (["no", "yes"], None, ","),
        (["0", "1"], None, ";"),
        (["cat", "dog", "eel"], None, "\t"),
        (["no", "yes", "skip"], "skip", ","),
        (["0", "1", "-1"], -1, ","),
        (["no", "yes", ""], "", ","),
    ],
)
def test_a_file_of_votes_gets_the_bound_that_is_counted_by_hand(
    labels, abstain, separator, tmp_path, data
):
    cells, truth = write_judges(tmp_path / "v.csv", labels, separator)
    classes, changes = np.array([label for label in labels if label != str(abstain)]), {}
    if abstain is not None:
        classes = classes[::-1]
        changes = {"dataset.abstain": abstain, "dataset.classes": classes.tolist()}
    [record] = records_of(judges(tmp_path / "v.csv", changes), data)
    errors = (classes[(cells[:, :, None] == classes).sum(axis=1).argmax(axis=1)] != truth).sum()
    assert record["row"]["bound"] == pytest.approx(beta.ppf(0.95, errors + 1, 160 - errors), 1e-6)
    results = Results(tmp_path, [record], "judges", [])
    assert "No voter was trained" in results.table["assumption"][0]
    assert "No voter was trained" in caveats(results)[0]


@pytest.mark.filterwarnings("ignore:left out 'id'", "ignore:voters predict")
def test_a_file_of_votes_is_watched_and_its_settings_are_checked(tmp_path, data):
    path = tmp_path / "v.csv"
    write_judges(path, ["no", "yes"])
    before = votes_of(judges(path), data)
    write_judges(path, ["yes", "no", "unsure"])
    assert len(votes_of(judges(path), data).classes) == len(before.classes) + 1
    with pytest.raises(InputError, match="holds 'unsure'"):
        votes_of(judges(path, {"dataset.classes": ["no", "yes"]}), data)
    with pytest.raises(InputError, match="must say why"):
        judges(path, {"voters.assumption": None})
    with pytest.raises(InputError, match="cannot be scaled"):
        judges(path, {"dataset.scale": "standard"})
    with pytest.raises(InputError, match="which tandem cannot cover"):
        judges(path, {"dataset.abstain": "unsure", "dataset.classes": ["no", "yes"]}, "tandem")
    with pytest.raises(InputError, match="List the classes"):
        judges(path, {"dataset.abstain": "unsure"})
    with pytest.raises(InputError, match="voters=given"):
        pipeline.fit("votes", changes={"dataset.path": str(path), "dataset.target": "truth"})


@pytest.mark.slow
def test_the_recipes_in_the_docs(tmp_path):
    text = (pipeline.ROOT / "docs/how-to/voters.md").read_text(encoding="utf-8")
    for name, content in re.findall(r"```\w+\n# (mine/\S+)\n(.*?)```", text, re.DOTALL):
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(content)
    write_judges(tmp_path / "judges.csv", ["no", "yes"])
    for line in re.findall(r"```sh\n(.*?)\n```", text, re.DOTALL):
        pipeline.run([*line.split(), "hydra/launcher=basic"], tmp_path)
    tables = list(map(pipeline.numbers, sorted(tmp_path.glob("results/runs/*/results.csv"))))
    assert [table["n_voters"].tolist() for table in tables] == [[100, 100], [20, 25], [5, 20], [3]]
    assert tables[0]["gibbs_risk"].nunique() == 2
    assert all(table["certified"].all() and table["bound"].max() < 0.3 for table in tables)
    assert not any("inputs.code" in table for table in tables)
