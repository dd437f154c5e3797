"""Grids, overrides, and which changes give a fit a new cache key."""

import shutil

import pytest
from support import pipeline

from selfbound.errors import InputError
from selfbound.experiments import code
from selfbound.experiments.overrides import Overrides
from selfbound.experiments.plan import Plan, read_experiment
from selfbound.experiments.settings import votes_key
from selfbound.experiments.steps import step_key


def plan(experiment, *words):
    overrides = Overrides(list(words))
    if isinstance(experiment, str):
        experiment = read_experiment(experiment, pipeline.configs(), overrides)
    planned = Plan(experiment, pipeline.configs(), overrides)
    overrides.refuse_unused(["the test"])
    return planned


def grid(**keys):
    return {"grids": {"main": {"datasets": ["wdbc"], "algorithms": ["seeger"], **keys}}}


def keys(planned):
    return [step_key(step.function, step.settings) for step in planned.steps]


@pytest.mark.parametrize("name", pipeline.configs().names("experiment"))
def test_every_experiment_can_be_planned(name):
    assert plan(name).steps


def test_the_paper_has_the_published_protocol():
    steps = [step.settings for step in plan("paper", "grids=[table1]").steps]
    fits = {(fit["dataset"]["name"], fit["algorithm"]["name"]): fit["algorithm"] for fit in steps}
    assert len(fits) == len(steps) == 112
    assert [fits[name, "seeger"]["paper"]["steps"] for name in ("wdbc", "adult")] == [2000, 200]
    assert [fits[name, "mincq"]["balanced_rows"] for name in ("wdbc", "adult")] == [None, 400]


def test_a_change_to_one_algorithm_renames_only_its_fits():
    changed = plan("paper", "grids=[table1]", "algorithm.seeger.paper.steps=7")
    old = keys(plan("paper", "grids=[table1]"))
    new = [step for step, key in zip(changed.steps, keys(changed), strict=True) if key not in old]
    assert [step.settings["algorithm"]["name"] for step in new] == ["seeger"] * 16


@pytest.mark.parametrize("word", ["datasets=[wdbc,glass]", "dataset=wdbc,glass"])
def test_a_subset_records_what_it_left_out(word):
    planned = plan("paper", word, "without=[mincq,table1_exact]")
    assert len(planned.steps) == 2 * 6
    assert len(planned.left_out["datasets"]) == 14
    assert planned.left_out["algorithms"] == ["mincq"]


def test_the_command_line_wins_over_an_entry_and_an_entry_over_its_grid():
    entries = ["seeger", {"use": "lacasse", "set": {"delta": 0.2}}]
    experiment = grid(algorithms=entries, set={"delta": 0.1})
    assert [step.settings["delta"] for step in plan(experiment).steps] == [0.1, 0.2]
    assert [step.settings["delta"] for step in plan(experiment, "delta=0.3").steps] == [0.3, 0.3]


def test_sweeps_and_seeds_multiply_and_may_be_referred_to():
    planned = plan(grid(seeds=[3, 5], sweep={"use.rows": [10, 20]}, set={"draw": "${seed}"}))
    found = [(step.settings["use"]["rows"], step.settings["draw"]) for step in planned.steps]
    assert found == [(10, 3), (10, 5), (20, 3), (20, 5)]
    assert len({step.batch for step in planned.steps}) == 2


def test_snakemakes_config_becomes_overrides():
    config = {"overrides": "a.b=1 'c=[x, y]'", "datasets": ["p", "q"], "seeds": 3}
    assert Overrides.from_snakemake(config).words == [
        "a.b=1",
        "c=[x, y]",
        "datasets=[p,q]",
        "seeds=3",
    ]


@pytest.mark.parametrize(
    ("experiment", "words", "named"),
    [
        (grid(), ["voters.ntrees=3"], "voters.ntrees"),
        (grid(), ["algorithm.lacasse.solver=exact"], "algorithm.lacasse"),
        (grid(), ["datasets=[wbdc]"], "wbdc"),
        (grid(), ["seeds=3"], "seeds"),
        (grid(), ["delta=0.1,0.2"], "selfbound run -m"),
        (grid(), ["delta=5"], "delta"),
        (grid(), ["algorithm.solver=exakt"], "Did you mean 'exact'"),
        (grid(), ["+algorithm.options.stpes=1"], "stpes"),
        (grid(), ["+algorithm.sovler=exact"], "sovler"),
        (grid(), ["+voters.depth=3"], "depth"),
        (grid(), ["voters.share=1"], "share"),
        (grid(), ["algorithm.options=null"], "algorithm.options"),
        (grid(), ["+use.row=5"], "Did you mean 'rows'"),
        (grid(seeds=[3, -1]), [], "seed must"),
        (grid(), ["algorithm.learn=nowhere.learn"], "--config-dir"),
        (grid(datasets=["wbdc"]), [], "Did you mean 'wdbc'"),
        (grid(datasets=["csv"]), [], "dataset.path"),
        (grid(seed=3), [], "Did you mean 'seeds'"),
        (grid(seeds=0), [], "seeds"),
        (grid(set={"voters.ntrees": 3}), [], "voters.ntrees"),
        (grid(sweep={"detla": [0.1]}), [], "detla"),
        (grid(job_per=["sede"]), [], "sede"),
    ],
)
def test_a_mistake_is_named_before_any_work(experiment, words, named):
    with pytest.raises(InputError, match=named):
        plan(experiment, *words)


def test_editing_a_users_table_renames_its_votes(tmp_path):
    found = set()
    for text in ("a,y\n1,0\n", "a,y\n12,0\n"):
        (tmp_path / "t.csv").write_text(text)
        changes = {"dataset.path": str(tmp_path / "t.csv"), "dataset.target": "y"}
        found.add(votes_key(pipeline.settings(dataset="csv", changes=changes)))
    assert len(found) == 2


@pytest.mark.parametrize(
    ("file", "addition", "rerun"),
    [
        ("learners/cb_boost.py", "EDITED = 1", {"cb_boost"}),
        ("learners/cb_boost.py", "# a comment", set()),
        ("bounds/kl.py", "EDITED = 1", {"cb_boost", "seeger"}),
        ("experiments/families.py", "EDITED = 1", {"cb_boost", "seeger", "votes"}),
        ("experiments/datasets/preparation.py", "EDITED = 1", {"cb_boost", "seeger", "votes"}),
        ("experiments/datasets/routes/url.py", "EDITED = 1", set()),
        ("reports/page.py", "EDITED = 1", set()),
    ],
)
def test_editing_code_renames_just_what_imports_it(file, addition, rerun, tmp_path, monkeypatch):
    def current():
        monkeypatch.setattr(code, "known_hashes", {})
        found = {n: step_key(None, pipeline.settings(algorithm=n)) for n in ("cb_boost", "seeger")}
        return found | {"votes": votes_key(pipeline.settings())}

    before, original, source = current(), code.PACKAGE / file, code._source
    edited = shutil.copy(original, tmp_path / "edited.py")
    edited.write_text(f"{edited.read_text()}\n{addition}\n")
    monkeypatch.setattr(code, "_source", lambda m: edited if source(m) == original else source(m))
    assert {name for name, key in current().items() if key != before[name]} == rerun
