"""Two paths give one answer: seeded tables with every kind of column, through each way in."""

import json

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from sklearn.compose import make_column_transformer
from sklearn.ensemble import RandomForestClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder
from support.commands import run

import selfbound as sb

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")

SEEDS = range(3)
FOREST = RandomForestClassifier(9)


def drawn(seed, n=150):
    """Every column bears on the label, so that misreading one changes the shares."""
    rng = np.random.default_rng(seed)
    day, wait, dose = rng.integers(900, size=n), rng.integers(9_000, size=n), rng.normal(size=n)
    city = rng.choice(np.array(["Köln", "New York", "a,b", None], dtype=object), n)
    table = pd.DataFrame(
        {
            "dose": np.where(rng.random(n) < 0.1, np.nan, dose),
            "tiny": (dose + rng.normal(size=n)) * 1e-9,
            "visits": rng.integers(9, size=n),
            "member": rng.random(n) < 0.5,
            "city": city,
            "seen": pd.Timestamp("2021-01-01") + pd.to_timedelta(day, "D"),
            "wait": pd.to_timedelta(wait, "s"),
        }
    )
    score = (
        dose + day / 300 + wait / 3_000 + (city == "Köln") + table["member"] + table["visits"] / 4
    )
    labels = [["no", "yes"], [2, 10], [False, True]][seed % 3]
    return table, pd.Series(np.array(labels)[(score > 4.7).astype(int)], name="label")


CONTAINERS = {
    "polars": pl.from_pandas,
    "polars dates": lambda t: pl.from_pandas(t).with_columns(pl.col("seen").cast(pl.Date)),
    "arrow": pa.Table.from_pandas,
    "arrow types": lambda t: t.convert_dtypes(dtype_backend="pyarrow"),
    "arrow dates": lambda t: t.assign(seen=t["seen"].dt.date.astype("date32[pyarrow]")),
    "date objects": lambda t: t.assign(seen=t["seen"].dt.date, wait=t["wait"].astype(object)),
    "periods": lambda t: t.assign(seen=t["seen"].dt.to_period("D")),
    "other ticks": lambda t: t.astype({"seen": "M8[ns]", "wait": "m8[ms]"}),
    "nullable": lambda t: t.convert_dtypes(),
}


def fit(X, y, voters=FOREST):
    return sb.SelfBoundingClassifier(voters, random_state=0).fit(X, y)


def predicted(folder, path):
    outcome = run("predict", folder, path, "--json")
    assert outcome.status == 0, outcome.err
    return json.loads(outcome.out)["prediction"]


def as_text(labels):
    return [str(label) for label in labels.tolist()]


@pytest.fixture(scope="module", params=SEEDS)
def case(request, tmp_path_factory):
    """A table, new rows, and the same fit from Python and from the shell, each saved."""
    (X, y), folder = drawn(request.param), tmp_path_factory.mktemp("agreement")
    X.assign(label=y).to_parquet(folder / "t.parquet")
    voters = ["strong", "forest", "boosting"][request.param]
    flags = ["--target", "label", "--keep", "seen", "--voters", voters, "--out", folder / "shell"]
    assert run("fit", folder / "t.parquet", *flags).status == 0
    sb.save(clf := fit(X, y, voters), folder / "python")
    return X, y, drawn(request.param + 30, 60)[0], clf, folder


@pytest.mark.parametrize("origin", ["shell", "python"])
def test_shell_and_python_predict_alike_from_either_folder(case, origin, tmp_path):
    _, _, new, _, folder = case
    expected = as_text(sb.load(folder / origin).predict(new))
    new.to_csv(tmp_path / "csv", index=False)
    new.iloc[:, ::-1].to_csv(tmp_path / "german", sep=";", decimal=",", date_format="%d.%m.%Y")
    new.astype({"wait": "m8[ns]"}).to_parquet(tmp_path / "ns")
    new.astype({"wait": "m8[ms]"}).to_parquet(tmp_path / "ms")
    new.assign(seen=(new["seen"] - pd.Timestamp("1899-12-30")).dt.days).to_csv(tmp_path / "serial")
    for name in ("csv", "german", "ns", "ms", "serial"):
        assert predicted(folder / origin, tmp_path / name) == expected, name
    raw = pd.read_csv(tmp_path / "csv")
    assert as_text(sb.load(folder / origin).predict(raw)) == expected


@pytest.mark.parametrize("origin", ["shell", "python"])
def test_shell_and_python_verify_either_folder(case, origin, tmp_path):
    X, y, _, _, folder = case
    X.assign(label=y).to_csv(path := tmp_path / "t.csv", index=False)
    assert run("verify", folder / origin, "--data", path).status == 0
    assert sb.verify(folder / origin, X, y, model=sb.load(folder / origin)).bound < 1
    X.assign(label=y, visits=X["visits"][::-1].to_numpy()).to_csv(path, index=False)
    outcome = run("verify", folder / origin, "--data", path)
    assert outcome.status == 1
    assert "not the certified rows" in outcome.err
    assert "fails" not in outcome.err


@pytest.mark.parametrize(("seed", "voters"), [(0, "forest"), (1, "strong"), (2, "forest")])
def test_shell_and_python_fit_alike(seed, voters, tmp_path):
    X, y = drawn(seed)
    X = X.drop(columns=["seen", "wait", "member"])
    X.assign(label=y).to_csv(tmp_path / "t.csv", index=False)
    run("fit", tmp_path / "t.csv", "--target", "label", "--voters", voters, "--out", tmp_path / "m")
    shell, python = sb.load(tmp_path / "m"), fit(X, y, voters)
    assert shell.certificate_.statistics == python.certificate_.statistics
    assert (shell.predict_proba(X) == python.predict_proba(X)).all()


@pytest.mark.parametrize("origin", ["shell", "python"])
def test_containers_chunks_and_order_change_no_prediction(case, origin):
    _, _, new, _, folder = case
    clf, rng = sb.load(folder / origin), np.random.default_rng(0)
    shares = clf.predict_proba(new)
    for name, convert in CONTAINERS.items():
        assert (clf.predict_proba(convert(new)) == shares).all(), name
    chunks = [clf.predict_proba(new.iloc[rows]) for rows in np.split(np.arange(60), [1, 2, 3, 20])]
    assert (np.vstack(chunks) == shares).all()
    rows, columns = rng.permutation(60), rng.permutation(new.shape[1])
    for convert in (pd.DataFrame, pl.from_pandas):
        shuffled = convert(new.iloc[rows, columns].assign(extra=1))
        assert (clf.predict_proba(shuffled) == shares[rows]).all()


def test_saving_changes_nothing(case):
    _, _, new, clf, folder = case
    loaded = sb.load(folder / "python")
    assert (loaded.predict_proba(new) == clf.predict_proba(new)).all()
    assert loaded.certificate_ == clf.certificate_


@pytest.mark.parametrize("name", CONTAINERS)
def test_containers_fit_alike(name):
    X, y = drawn(0)
    plain, other = fit(X, y), fit(CONTAINERS[name](X), y)
    assert other.certificate_.statistics == plain.certificate_.statistics
    assert (other.predict_proba(X) == plain.predict_proba(X)).all()
    assert sb.verify(other.certificate_, X, y, model=other).bound < 1


COLUMNS = make_column_transformer((OneHotEncoder(), ["visits"]), ("passthrough", ["tiny"]))


@pytest.mark.parametrize(
    ("voters", "shape"),
    [
        (FOREST, lambda X: X.to_numpy()),
        (FOREST, lambda X: X.set_axis([7, 3], axis=1)),
        (make_pipeline(COLUMNS, FOREST), lambda X: X),
    ],
    ids=["array", "numbered", "pipeline"],
)
def test_other_saved_models_work_in_the_shell(voters, shape, tmp_path):
    X, y = drawn(0)
    X = shape(X[["visits", "tiny"]])
    sb.save(clf := fit(X, y.to_numpy(), voters), tmp_path)
    pd.DataFrame(X).to_csv(path := tmp_path / "t.csv", index=False)
    outcome = run("predict", tmp_path, path, "--json", "--header-row", 1)
    assert json.loads(outcome.out)["prediction"] == as_text(clf.predict(X))
    pd.DataFrame(X).assign(truth=y).to_csv(path, index=False)
    assert "--target" in run("verify", tmp_path, "--data", path).err
    assert run("verify", tmp_path, "--data", path, "--target", "truth").status == 0
