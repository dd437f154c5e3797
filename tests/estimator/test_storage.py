import io
import json
import os
import pickle
import pickletools
import stat
import warnings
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
from selfbound.core import limits
from selfbound.errors import InputError
from selfbound.tool.cli import main
from selfbound.tool.ensembles.flat_trees import node_tables
from selfbound.tool.model_file import storage

pytestmark = pytest.mark.filterwarnings("ignore:.*holds training rows")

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
        {"voters": "forest"},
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


@pytest.mark.skipif(os.name != "posix", reason="needs the modes of POSIX")
def test_the_private_files_are_their_owners_alone_from_their_first_byte(tmp_path, monkeypatch):
    modes, savez = [], np.savez

    def watched(file, **entries):
        modes.append(stat.S_IMODE(os.fstat(file.fileno()).st_mode))
        savez(file, **entries)

    monkeypatch.setattr(np, "savez", watched)
    X, y = noisy_rows(80)
    pd.DataFrame(X, columns=list("abcdef")).assign(y=y).to_csv(tmp_path / "t.csv", index=False)
    folder, umask = tmp_path / "m", os.umask(0o022)
    try:
        assert main(["fit", str(tmp_path / "t.csv"), "--target", "y", "--out", str(folder)]) == 0
        for _ in range(2):
            found = {path.name: stat.S_IMODE(path.stat().st_mode) for path in folder.iterdir()}
            assert found == {
                **dict.fromkeys(["model.npz", "table.json"], 0o600),
                **dict.fromkeys(["certificate.json", "report.html"], 0o644),
            }
            (folder / "model.npz").chmod(0o644)
            with warnings.catch_warnings(action="error"):
                sb.save(sb.load(folder), folder, overwrite=True)
    finally:
        os.umask(umask)
    assert modes == [0o600] * 3


def test_a_released_model_that_holds_rows_says_so_when_it_is_saved_again(tmp_path):
    with pytest.warns(UserWarning, match="holds training rows.*kernel"):
        sb.save(sb.load(FIXTURE.with_name("fit-format-2") / "strong"), tmp_path)


class Mine(sb.SelfBoundingClassifier):
    pass


class OwnVoter(GaussianNB):
    pass


@pytest.mark.parametrize(
    "settings",
    [{}, {"voters": [OwnVoter(), FOREST]}, {"voters": "forest", "positive": 1, "max_error": 0.45}],
)
def test_a_pickle_holds_the_versioned_format_under_a_public_name(settings):
    X, y = noisy_rows(150)
    clf = sb.SelfBoundingClassifier(random_state=0, n_jobs=2, **settings)
    assert repr(pickle.loads(pickle.dumps(clf))) == repr(clf)
    content = pickle.dumps(clf.fit(X, y))
    words = {word for _, word, _ in pickletools.genops(content) if isinstance(word, str)}
    assert {w for w in words if w.startswith("selfbound.")} <= {
        *("selfbound.model", "selfbound.certificate", "selfbound.vote")  # the formats' names
    }
    again = pickle.loads(content)
    assert repr(again) == repr(clf)
    assert (again.predict_proba(X) == clf.predict_proba(X)).all()
    assert (again.answers(X) == clf.answers(X)).all()
    assert sb.verify(again.certificate_, X, y, model=again).certificate == clf.certificate_


def test_a_pickle_keeps_a_subclass_and_one_from_a_later_release_is_refused():
    clf = Mine(FOREST).fit(*noisy_rows(80))
    assert type(pickle.loads(pickle.dumps(clf))) is Mine
    with pytest.raises(InputError, match="Upgrade"):
        Mine().__setstate__(clf.__getstate__() | {"format_version": 4})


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
        (lambda m, e: m.update(format_version=4), "Upgrade"),
        (lambda m, e: tree_array(m, e, "threshold").fill(0), "not the model that its certificate"),
        (lambda m, e: m["panel"]["encoder"]["medians"].reverse(), "not the model that its"),
        (lambda m, e: tree_array(m, e, "children").fill(0), "points outside"),
        (lambda m, e: tree_array(m, e, "feature").fill(99), "points outside"),
        (lambda m, e: m["vote"]["certificate"].update(raw_bound=0.01), "altered"),
        (lambda m, e: m["settings"].update(colour="red"), "colour"),
        (lambda m, e: m["thresholds"].update(cutoff=0.1), "not the model that its"),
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
        (UNLIKE[2], lambda boosted: node_tables(boosted)[0]["left"]),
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

    for attempt in range(300):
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
    assert refused > 200


@pytest.mark.parametrize("read", [sb.load, sb.Certificate.from_json, lambda x: sb.save(fit(), x)])
@pytest.mark.parametrize("argument", [None, 5, {}])
def test_what_is_neither_path_nor_text_is_a_value_error(read, argument):
    with pytest.raises(ValueError, match=r"must be a path|not JSON"):
        read(argument)


@pytest.mark.parametrize("name", ["memory.max", "memory/memory.limit_in_bytes"])
def test_a_containers_memory_limit_counts_under_either_kind_of_control_group(name, monkeypatch):
    def read(path):
        return "12345678\n" if path == Path("/sys/fs/cgroup", name) else "max\n"

    monkeypatch.setattr(Path, "read_text", read)
    assert limits.free_memory() == 12345678
