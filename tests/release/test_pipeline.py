"""A program written against the release: every documented config key, override and target.

It reaches selfbound through its commands only, so it runs unchanged against the release itself, but
for `report` on a target's folder, which the release refuses.
"""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pandas as pd
import pytest

pytestmark = pytest.mark.slow

FIXTURES = Path(__file__).parents[1] / "fixtures" / "results-format-1"
COLUMNS = """grid dataset dataset_title voters algorithm seed solver delta certificate method
covers bound certified protocol test_risk train_risk test_half_error gibbs_risk joint_error
disagreement kl m n_voters n_train n_test n_features n_classes fingerprint converged
seconds grow_seconds status error"""
ALGORITHMS = """auto biggs_guedj_plus binomial cb_boost ccpbb cctnd dirichlet dirichlet_draw
dirichlet_margin dirichlet_mc first_order gao_zhou holdout lacasse mcallester mincq mincq_published
naive_bayes seeger sparse split_kl tandem"""
DATASETS = """a1a adult credit fashion fashion_co_sh fashion_sa_bo fashion_to_pu glass haberman
heart letter_a_b letter_d_o letter_o_q mnist mnist_1_7 mnist_4_9 mnist_5_6 moons mushrooms
pendigits phishing shuttle svmguide1 tictactoe tictactoe_ordinal usvotes wdbc wdbc_sklearn"""
FILES = {
    "mine/own.py": """
import selfbound as sb

def weights(votes, y, *, delta, classes, random_state, keep):
    return [1] * keep + [0] * (votes.shape[1] - keep)

def vote(votes, y, *, delta, **_):
    return sb.learn(votes, y, "lacasse", delta=delta)

def rows(*, votes, scale, case):
    return [{"total": scale * len(votes.y)}]

def count(results, files, *, word):
    files[0].write_text(f"{word} {len(results.table)} {len(results.records)}")

def copy(results, files):
    files[0].write_text((files[0].parent / "count.txt").read_text())
""",
    "mine/algorithm/few.yaml": """
name: few
learn: own.weights
method: tandem
options: {keep: 2}
""",
    "mine/algorithm/whole.yaml": "{name: whole, learn: own.vote}",
    "mine/dataset/table.yaml": """
defaults: [csv, _self_]
name: table
title: My table
path: t.csv
target: y
options: {separator: ";"}
large: false
classes: [[a], [b, c]]
split: {kind: stratified, test_share: 0.25}
categories: first_seen
scale: range
""",
    "mine/experiment/catalogue.yaml": f"""
grids:
  algorithms: {{datasets: [moons], algorithms: {ALGORITHMS.split()}}}
  datasets:
    datasets: {[*DATASETS.split(), {"use": "openml", "set": {"dataset.id": 31}}]}
    algorithms: [auto]
""",
    "mine/experiment/keys.yaml": """
title: Every key
repeats: 1
few_trees: &few {voters.n_trees: 3}
grids:
  voters:
    datasets: [{use: moons, set: {dataset.source.rows: 200, dataset.source.noise: 0.1}}]
    voters:
      - {use: trees, set: {voters.n_trees: 3, voters.share: 0.4}}
      - {use: trees_halves, set: *few}
      - {use: stumps, set: {voters.thresholds: 2, voters.share: 0.2}}
      - {use: stumps_published, set: {voters.thresholds: 2}}
      - {use: forest, set: {<<: *few, voters.bootstrap: 0.8, voters.balanced: false}}
      - {use: forest_halves, set: *few}
      - {use: forest_oob, set: *few}
    algorithms: [first_order]
    set: {algorithm.solver: auto}
    job_per: []
  own:
    label: mine
    datasets:
      - table
      - {use: libsvm, set: {dataset.path: t.svm, dataset.split: {kind: official, train_rows: 80}}}
    voters: [{use: stumps, set: {voters.thresholds: 2}}]
    algorithms:
      - few
      - whole
      - {use: holdout, set: {algorithm.also_certify: {again: {method: tandem, options: {}}}}}
      - {use: tandem, set: {algorithm.solver: adam, algorithm.adam.epochs: 1, algorithm.name: adam}}
      - naive_bayes
    seeds: ${experiment.repeats}
    set: {use.voters: 4, draw: 1}
    sweep: {use.rows: [30, 40]}
    job_per: [dataset]
  calls:
    function: own.rows
    settings: {votes: {dataset: moons, voters: stumps, seed: 1}}
    cases: [{case: one}]
    sweep: {scale: [1, 2]}
    job_per: []
reports:
  count: {function: own.count, files: [count.txt], options: {word: rows}}
  copy: {function: own.copy, files: [copy.txt], needs: all}
""",
    "t.csv": "x;colour;y\n"
    + "".join(f"{i % 7};{'rg'[i % 2]};{'abc'[i % 3]}\n" for i in range(120)),
    "t.svm": "".join(f"{i % 2} 1:{i % 5} 2:{i % 2}\n" for i in range(120)),
}


@pytest.fixture
def selfbound(tmp_path):
    for name, content in FILES.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(content)

    def run(words):
        command = [sys.executable, "-m", "selfbound", *words.split()]
        environment = os.environ | {"PATH": f"{Path(sys.executable).parent}:{os.environ['PATH']}"}
        done = subprocess.run(
            command, cwd=tmp_path, env=environment, capture_output=True, text=True
        )
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout

    return run


def test_every_key_of_a_target(selfbound, tmp_path):
    data = "data.routes=[local] data.cache=kept data.folder=raw data.timeout=5 data.attempts=2"
    data += " data.time_limit=60 data.openml_server=http://127.0.0.1:1"
    more = "delta=0.1 repeats=2 +algorithm.naive_bayes.options.estimate=frequentist"
    selfbound(f"reproduce keys {data} {more} dataset.table.scale=none --config-dir mine --cores 2")
    table = pd.read_csv(tmp_path / "results/keys/results.csv")
    assert {*COLUMNS.split(), "use.rows", "scale"} <= set(table)
    assert table["grid"].value_counts().to_dict() == {"mine": 48, "voters": 7, "calls": 2}
    assert table.query("grid == 'calls'")["total"].tolist() == [900, 1800]
    uncertified = table[table["certified"].eq(False)]
    assert set(uncertified["algorithm"] + " " + uncertified["voters"]) == {
        "naive_bayes stumps",
        "first_order stumps_published",
    }
    assert (tmp_path / "results/keys/copy.txt").read_text() == "rows 57 57"
    record = json.loads((tmp_path / "results/keys/result.json").read_text())[0]
    keys = {"format_version", "row", "settings", "versions", "machine", "vote", "certificate"}
    assert keys <= set(record) and record["settings"]["voters"]["n_trees"] == 3


@pytest.mark.parametrize(
    "words",
    [
        "all quick study audit catalogue seeds=1 --config-dir mine",
        "paper datasets=[wdbc,glass] algorithms=[lacasse] grids=[table1] voters.n_trees=50",
        "without=[adult,mincq] algorithm.lacasse.paper.steps=500 voters.trees.share=0.4",
        "results/paper/figure1.pdf results/paper/table1_exact.tex results/quick/moons.png",
        "--forcerun download prepare grow fit aggregate table1 figure1",
    ],
)
def test_every_target_and_override_can_be_planned(selfbound, words):
    assert "aggregate" in selfbound(f"reproduce {words} -n --quiet rules")


def test_a_sweep_gives_the_released_numbers_and_a_report(selfbound, tmp_path):
    sweep = "dataset=moons voters=stumps voters.thresholds=2 algorithm=holdout,sparse use.voters=4"
    selfbound(f"run -m {sweep} seed=range(2) hydra.launcher.n_jobs=1 hydra.sweep.dir=out")
    released = pd.read_csv(FIXTURES / "sweep/results.csv").query("status == 'ok'")
    table = pd.read_csv(tmp_path / "out/results.csv")
    for column in ("bound", "test_risk", "kl"):
        assert table[column].tolist() == pytest.approx(released[column].tolist(), abs=1e-9)
    assert "overrides" in json.loads((tmp_path / "out/3/result.json").read_text())[0]
    assert selfbound("report out --out page").strip().endswith("report.html")
    assert "n_trees" in selfbound("run --cfg job")


@pytest.mark.parametrize("kind", ["sweep", "target"])
def test_released_results_open(kind, selfbound, tmp_path):
    """Never regenerate these fixtures."""
    shutil.copytree(FIXTURES / kind, tmp_path / kind)
    selfbound(f"report {kind} --out page")
    assert "holdout" in (tmp_path / "page/report.html").read_text().lower().replace("-", "")
