import io
import json
import os
import zipfile
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import sklearn
import skops.io
from sklearn.compose import make_column_selector, make_column_transformer
from sklearn.ensemble import HistGradientBoostingClassifier, RandomForestClassifier
from sklearn.exceptions import NotFittedError
from sklearn.impute import SimpleImputer
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, OneHotEncoder
from sklearn.svm import SVC
from support.rows import mixed_table, noisy_rows

import selfbound as sb
from selfbound.errors import InputError
from selfbound.tool.model_file import storage

FIXTURE = Path(__file__).parents[1] / "fixtures" / "model-format-1"
FOREST = RandomForestClassifier(3, max_depth=3)
UNLIKE = [FOREST, SVC(), HistGradientBoostingClassifier(max_iter=2), KNeighborsClassifier()]
COLUMNS = make_column_transformer(
    (OneHotEncoder(handle_unknown="ignore"), ["colour"]),
    (SimpleImputer(), make_column_selector("age")),
)


def fit(voters=FOREST, rows=None, **settings):
    clf = sb.SelfBoundingClassifier(voters, random_state=0, **settings)
    return clf.fit(*(rows or noisy_rows(80)))


def rewrite(folder, change):
    with np.load(folder / "model.npz") as archive:
        entries = dict(archive)
    manifest = json.loads(entries["manifest"].tobytes())
    change(manifest, entries)
    entries["manifest"] = np.frombuffer(json.dumps(manifest).encode(), np.uint8)
    np.savez(folder / "model.npz", **entries)


@pytest.mark.parametrize(
    "settings",
    [
        {"voters": None},
        {"voters": UNLIKE},
        {"voters": make_pipeline(COLUMNS, FOREST)},
        {"out_of_bag": True},
        {"algorithm": "cb_boost"},
        {"algorithm": "dirichlet"},
        {"algorithm": "dirichlet_margin", "options": {"margins": np.array([0.0, 0.1])}},
    ],
)
def test_a_loaded_model_is_the_certified_one(tmp_path, settings):
    rows, (fresh, _) = mixed_table(80), mixed_table(seed=1)
    clf = fit(rows=rows, **settings)
    sb.save(clf, tmp_path / "a new folder")
    loaded = sb.load(tmp_path / "a new folder")
    assert (loaded.predict_proba(fresh) == clf.predict_proba(fresh)).all()
    assert loaded.certificate_.to_json() == clf.certificate_.to_json()
    assert sb.verify(tmp_path / "a new folder" / "certificate.json", *rows, model=loaded).bound > 0


@pytest.mark.filterwarnings("ignore:The voters were saved by scikit-learn")
@pytest.mark.parametrize("kind", ["trees", "objects"])
def test_format_1_opens_predicts_and_verifies(kind):
    """The fixture is a released file. Never write it again: make the code read it."""
    table = pd.read_csv(FIXTURE / "rows.csv")
    X, clf = table[["colour", "age", "id"]], sb.load(FIXTURE / kind)
    assert (clf.predict(X) == table[f"predicted by {kind}"]).all()
    assert sb.verify(FIXTURE / kind / "certificate.json", X, table["label"], model=clf).bound < 1


def test_only_voters_that_are_not_trees_mind_the_scikit_learn_version(tmp_path, monkeypatch):
    sb.save(fit(), tmp_path / "trees")
    sb.save(fit([GaussianNB()]), tmp_path / "other")
    saved_by = sklearn.__version__
    monkeypatch.setattr(sklearn, "__version__", "9.9")
    with np.load(tmp_path / "trees" / "model.npz") as archive:
        assert "objects" not in archive
    assert sb.load(tmp_path / "trees").certificate_.versions["scikit-learn"] == saved_by
    with pytest.warns(UserWarning, match=f"saved by scikit-learn {saved_by}"):
        sb.load(tmp_path / "other")
    monkeypatch.setattr(GaussianNB, "__setstate__", lambda self, state: None)
    with pytest.raises(InputError, match=f"the scikit-learn that saved them, {saved_by}"):
        sb.load(tmp_path / "other")


def test_a_model_is_replaced_only_on_request(tmp_path):
    first, second = fit(), fit(delta=0.01)
    sb.save(first, tmp_path)
    (tmp_path / "notes.txt").write_text("mine")
    with pytest.raises(InputError, match="overwrite=True"):
        sb.save(second, tmp_path)
    assert sb.load(tmp_path).certificate_.delta == 0.05
    sb.save(second, tmp_path, overwrite=True)
    assert sb.load(tmp_path).certificate_.delta == 0.01
    assert (tmp_path / "notes.txt").read_text() == "mine"


@pytest.mark.parametrize("error", [OSError(28, "No space left on device"), KeyboardInterrupt()])
def test_a_failed_save_loses_nothing(tmp_path, monkeypatch, error):
    sb.save(fit(), tmp_path)
    before = {path: path.read_bytes() for path in tmp_path.iterdir()}

    def fail(*_):
        raise error

    monkeypatch.setattr(storage, "write_text", fail)
    with pytest.raises(type(error)):
        sb.save(fit(delta=0.01), tmp_path, overwrite=True)
    assert {path: path.read_bytes() for path in tmp_path.iterdir()} == before


def test_what_could_not_be_loaded_or_is_not_certified_is_not_saved(tmp_path):
    changed = fit()
    changed.classes_ = changed.classes_[::-1]
    for clf, error, message in [
        (fit(make_pipeline(FunctionTransformer(lambda X: X), FOREST)), InputError, "lambda"),
        (changed, InputError, "changed after"),
        (FOREST, InputError, "takes a SelfBoundingClassifier"),
        (sb.SelfBoundingClassifier(), NotFittedError, "not fitted"),
    ]:
        with pytest.raises(error, match=message):
            sb.save(clf, tmp_path)
    assert list(tmp_path.iterdir()) == []
    with pytest.raises(InputError, match="There is no model"):
        sb.load(tmp_path)


def tree_array(manifest, entries, name):
    return entries[manifest["panel"]["groups"][0]["members"][name]["$array"]]


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda m, e: m.update(format_version=3), "Upgrade"),
        (lambda m, e: tree_array(m, e, "threshold").fill(0), "not the model that its certificate"),
        (lambda m, e: m["panel"]["encoder"]["medians"].reverse(), "not the model that its"),
        (lambda m, e: tree_array(m, e, "children").fill(0), "points outside"),
        (lambda m, e: tree_array(m, e, "feature").fill(99), "points outside"),
        (lambda m, e: m["vote"]["certificate"].update(raw_bound=0.01), "altered"),
        (lambda m, e: m["vote"].update(weights=[0.5, 0.3, 0.2]), "weights"),
    ],
)
def test_a_changed_model_is_refused(tmp_path, change, message):
    sb.save(fit(), tmp_path)
    rewrite(tmp_path, change)
    with pytest.raises(InputError, match=message):
        sb.load(tmp_path)


class MakesFolder:
    def __init__(self, path):
        self.path = path

    def __reduce__(self):
        return os.mkdir, (self.path,)


def test_neither_a_pickle_nor_a_function_in_the_file_is_loaded(tmp_path):
    pickled = np.array([MakesFolder(str(tmp_path / "made"))])
    function = np.frombuffer(skops.io.dumps([FunctionTransformer(os.mkdir)]), np.uint8)
    for objects, message in ((pickled, "damaged"), (function, "mkdir, which selfbound never")):
        sb.save(fit([GaussianNB()]), tmp_path, overwrite=True)
        rewrite(tmp_path, lambda _, entries, objects=objects: entries.update(objects=objects))
        with pytest.raises(InputError, match=message):
            sb.load(tmp_path)
    assert not (tmp_path / "made").exists()


@pytest.mark.parametrize(
    ("voter", "links"),
    [
        (FOREST, lambda forest: forest[0].tree_.children_right),
        (UNLIKE[2], lambda boosted: boosted._predictors[0][0].nodes["left"]),
        (UNLIKE[3], lambda neighbours: neighbours._tree.get_arrays()[1]),
    ],
)
def test_links_that_compiled_code_would_follow_are_checked(tmp_path, voter, links):
    clf = fit([voter], certify_size=0.1)
    sb.save(clf, tmp_path)
    members = clf.predictor_.panel.groups[0].members
    links(members[0])[0] = 10**6
    forged = np.frombuffer(skops.io.dumps(members), np.uint8)
    rewrite(tmp_path, lambda _, entries: entries.update(objects=forged))
    with pytest.raises(InputError, match="points outside"):
        sb.load(tmp_path)


def test_an_archive_cannot_claim_more_than_its_size(tmp_path):
    np.savez_compressed(tmp_path / "model.npz", manifest=np.zeros(10**6, np.uint8))
    with pytest.raises(InputError, match="unpacks to more"):
        sb.load(tmp_path)
    header = io.BytesIO()
    np.lib.format.write_array_header_1_0(
        header, {"descr": "<f8", "fortran_order": False, "shape": (10**15,)}
    )
    with zipfile.ZipFile(tmp_path / "model.npz", "w") as archive:
        archive.writestr("manifest.npy", header.getvalue())
    with pytest.raises(InputError, match="damaged"):
        sb.load(tmp_path)


def places(value):
    if isinstance(value, dict | list):
        for key in value if isinstance(value, dict) else range(len(value)):
            yield value, key
            yield from places(value[key])


def test_fuzzed_files_are_refused_or_predict_as_certified(tmp_path):
    rng, (X, _), clf = np.random.default_rng(0), noisy_rows(20), fit()
    sb.save(clf, tmp_path)
    intact, refused = (tmp_path / "model.npz").read_bytes(), 0
    junk = [None, -1, 10**30, 0.5, "x", [], {}, [[]], True, {"$array": "array_0"}, {"$object": 0}]

    def spoil_manifest(manifest, _):
        spots = list(places(manifest))
        owner, key = spots[rng.integers(len(spots))]
        owner[key] = junk[rng.integers(len(junk))]

    for attempt in range(600):
        content, spot = bytearray(intact), rng.integers(len(intact))
        if attempt % 4 == 0:
            content[spot] ^= 1 << rng.integers(8)
        (tmp_path / "model.npz").write_bytes(content[:spot] if attempt % 4 == 1 else content)
        if attempt % 4 > 1:
            rewrite(tmp_path, spoil_manifest)
        try:
            loaded = sb.load(tmp_path)
        except InputError:
            refused += 1
        else:
            assert (loaded.predict(X) == clf.predict(X)).all()
            assert loaded.certificate_.bound == clf.certificate_.bound
    assert refused > 400


@pytest.mark.parametrize("read", [sb.load, sb.Certificate.from_json, lambda x: sb.save(fit(), x)])
@pytest.mark.parametrize("argument", [None, 5, {}])
def test_what_is_neither_path_nor_text_is_a_value_error(read, argument):
    with pytest.raises(ValueError, match=r"must be a path|not JSON"):
        read(argument)
