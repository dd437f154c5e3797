"""The target that sets the classifier beside doing it by hand."""

import pandas as pd
import pytest
from scipy.stats import binom
from sklearn.ensemble import RandomForestClassifier
from support.pipeline import run
from support.rows import noisy_rows

import selfbound as sb
from selfbound.errors import InputError
from selfbound.experiments.datasets.task import Task
from selfbound.experiments.results.folder import Results
from selfbound.experiments.results.records import new_record
from selfbound.experiments.studies import by_hand
from selfbound.reports import by_hand as report


def test_both_sides_meet_the_same_rows_and_the_same_bound():
    X, y = noisy_rows(400)
    X, y = X.astype("f4"), (2 * y - 1).astype("i1")
    task = Task(X[:200], y[:200], X[200:], y[200:], ("a", "b"))
    (hand,) = by_hand.holdout_by_hand(task=task, seed=3, contender="forest by hand", delta=0.1)
    forest = [RandomForestClassifier(random_state=3)]
    twin = sb.SelfBoundingClassifier(forest, delta=0.1, random_state=3).fit(X[:200], y[:200])
    assert hand["bound"] == pytest.approx(twin.certificate_.bound)
    assert hand["test_risk"] == pytest.approx(1 - twin.score(X[200:], y[200:]))
    errors = twin.certificate_.statistics["errors"]
    assert binom.cdf(errors, hand["m"], hand["bound"]) == pytest.approx(0.1)
    (own,) = by_hand.classifier(task=task, seed=3, contender="boosting", delta=0.1)
    assert own["m"] == hand["m"]


@pytest.mark.slow
def test_the_target_runs_on_tasks_grows_no_votes_and_reports_its_rows(tmp_path):
    words = ["small=[wdbc_sklearn]", "grids=[small_by_hand,small_ours]", "seeds=2"]
    words += ["grids.small_ours.sweep.contender=[strong]", "data.routes=[local]"]
    run(["selfbound", "reproduce", "by_hand", "--cores", "1", *words], tmp_path)
    folder = tmp_path / "results" / "by_hand"
    rows = pd.read_csv(folder / "results.csv")
    assert len(rows) == 6
    assert rows.groupby("seed")["fingerprint"].nunique().tolist() == [1, 1]
    assert rows["fingerprint"].nunique() == 2
    assert not (tmp_path / "results" / "cache" / "votes").exists()
    means = rows.groupby("contender")["bound"].mean()
    shown = pd.read_csv(folder / "certificates.csv").iloc[0]
    assert shown[means.index].tolist() == pytest.approx(means.tolist())
    ratio = means["strong"] / means.drop("strong").min()
    assert f"worst ratio is {ratio:.2f}" in (folder / "report.html").read_text()


def test_certificates_at_two_confidences_are_never_averaged(tmp_path):
    def record(delta, seed):
        settings = {"contender": "strong", "delta": delta, "seed": seed}
        row = {"dataset": "iris", "bound": 0.2, "test_risk": 0.1, "n_train": 9, "cpu_seconds": 1}
        return new_record(settings, {**settings, **row, "grid": "small_ours", "seconds": 1})

    def write(*records):
        experiment = {"title": "By hand", "design": [], "paper": []}
        results = Results(tmp_path, records, name="by_hand", swept=[], experiment=experiment)
        report.write(results, [tmp_path / "report.html"])

    write(record(0.05, 0), record(0.05, 1))
    assert pd.read_csv(tmp_path / "certificates.csv")["strong"].tolist() == [0.2]
    with pytest.raises(InputError, match="differ in more than their seed"):
        write(record(0.05, 0), record(0.01, 1))
