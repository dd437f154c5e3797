"""Grids and overrides."""

import pytest
from support import pipeline
from support.pipeline import plan

from selfbound.errors import InputError
from selfbound.experiments.config.overrides import Overrides


def fits(planned):
    return [row.step.work for row in planned.rows]


def grid(**keys):
    return {"grids": {"main": {"datasets": ["wdbc"], "algorithms": ["seeger"], **keys}}}


def keys(planned):
    return [row.step.key for row in planned.rows]


@pytest.mark.parametrize("name", pipeline.configs().files.names("experiment"))
@pytest.mark.slow
def test_every_experiment_can_be_planned(name):
    assert plan(name).rows


@pytest.mark.parametrize(
    ("keys", "words"),
    [
        ({}, ["+voters.max_depth=2"]),
        ({"set": {"voters.max_depth": 2}}, []),
        ({"sweep": {"voters.max_depth": [2]}}, []),
        ({"voters": [{"use": "forest", "set": {"voters.max_depth": 2}}]}, []),
    ],
)
def test_a_target_may_give_the_trees_further_parameters(keys, words):
    assert [fit.voters.options["max_depth"] for fit in fits(plan(grid(**keys), *words))] == [2]


def test_a_grids_key_goes_to_the_voters_that_have_it_and_a_misspelt_one_to_none():
    both = fits(plan(grid(voters=["trees", "stumps"], set={"voters.thresholds": 3})))
    assert [fit.voters.options for fit in both] == [{"n_trees": 100}, {"thresholds": 3}]
    with pytest.raises(InputError, match="Did you mean 'max_depth'"):
        plan(grid(set={"voters.max_dept": 2}))


def test_the_paper_has_the_published_protocol():
    steps = fits(plan("paper", "grids=[table1]"))
    found = {(fit.dataset["name"], fit.algorithm.name): fit.algorithm for fit in steps}
    assert len(found) == len(steps) == 112
    assert [found[name, "seeger"].paper["steps"] for name in ("wdbc", "adult")] == [2000, 200]
    assert [found[name, "mincq"].balanced_rows for name in ("wdbc", "adult")] == [None, 400]


def test_table_1_as_published_adds_no_job_and_no_descent():
    rows = plan("quick").rows
    valid, published = ([r for r in rows if r.grid == g] for g in ("table1", "table1_as_published"))
    assert [row.batch for row in published] == [row.batch for row in valid]
    shared = [
        (new.step.valid or new.step).key == old.step.key
        for old, new in zip(valid, published, strict=True)
    ]
    assert shared == [True] * 5 + [False, True]  # all but the tandem optimiser


def test_a_slip_goes_when_the_command_line_replaces_its_solver_unless_it_is_asked_for():
    words = ["grids=[table1_as_published]", "algorithm.seeger.solver=exact"]
    slips = {fit.algorithm.name: fit.algorithm.slips.names for fit in fits(plan("quick", *words))}
    assert (slips["seeger"], slips["lacasse"]) == ([], ["previous_kl"])
    with pytest.raises(InputError, match="solver=paper"):
        plan("quick", *words, "algorithm.seeger.slips.previous_kl=true")


def test_a_change_to_one_algorithm_renames_only_its_fits():
    changed = plan("paper", "grids=[table1]", "algorithm.seeger.paper.steps=7")
    old = keys(plan("paper", "grids=[table1]"))
    new = [row.step.work for row in changed.rows if row.step.key not in old]
    assert [fit.algorithm.name for fit in new] == ["seeger"] * 16


@pytest.mark.parametrize("word", ["datasets=[wdbc,glass]", "dataset=wdbc,glass"])
def test_a_subset_records_what_it_left_out(word):
    planned = plan("paper", word, "grids=[table1]", "without=[mincq]")
    assert len(planned.rows) == 2 * 6
    assert len(planned.left_out["datasets"]) == 14
    assert planned.left_out["algorithms"] == ["mincq"]


def test_the_command_line_wins_over_an_entry_and_an_entry_over_its_grid():
    entries = ["seeger", {"use": "lacasse", "set": {"delta": 0.2}}]
    experiment = grid(algorithms=entries, set={"delta": 0.1})
    assert [fit.delta for fit in fits(plan(experiment))] == [0.1, 0.2]
    assert [fit.delta for fit in fits(plan(experiment, "delta=0.3"))] == [0.3, 0.3]


def test_sweeps_and_seeds_multiply_and_may_be_referred_to():
    planned = plan(grid(seeds=[3, 5], sweep={"use.rows": [10, 20]}, set={"draw": "${seed}"}))
    found = [(fit.use.rows, fit.draw) for fit in fits(planned)]
    assert found == [(10, 3), (10, 5), (20, 3), (20, 5)]
    assert len({row.batch for row in planned.rows}) == 2


@pytest.mark.parametrize(
    ("keys", "seeds"),
    [
        ({"sweep": {"seed": [1, 2, 3]}}, [1, 2, 3]),
        ({"set": {"seed": 4}}, [4]),
        ({"algorithms": [{"use": "seeger", "set": {"seed": 5}}]}, [5]),
        ({"seeds": [2, 2], "sweep": {"delta": [0.1, 0.1]}}, [2]),
    ],
)
def test_seeds_apply_wherever_they_are_given_and_count_once(keys, seeds):
    assert [fit.seed for fit in fits(plan(grid(**keys)))] == seeds


def test_a_key_that_another_refers_to_counts_as_read():
    [fit] = fits(plan(grid(), "+few=7", "+voters.some=${few}", "voters.n_trees=${.some}"))
    assert fit.voters.options == {"n_trees": 7}


def test_a_reference_is_followed_anew_for_each_fit(monkeypatch):
    chained = {"voters.n_trees": "${use.voters}", "use.voters": "${draw}"}
    planned = plan(grid(set=chained, sweep={"draw": [2, 3]}))
    assert [fit.voters.options["n_trees"] for fit in fits(planned)] == [2, 3]
    for name in "one", "two":
        monkeypatch.setenv("LABEL", name)
        assert fits(plan(grid(set={"voters.name": "${oc.env:LABEL}"})))[0].voters.name == name


def test_naming_what_a_target_lacks_adds_it():
    def rows(*words):
        planned = plan("quick", "grids=[table1,table1_exact]", *words)
        return [
            (row.grid, fit.dataset["name"], fit.algorithm.name, fit.algorithm.solver)
            for row, fit in zip(planned.rows, fits(planned), strict=True)
        ]

    assert rows("algorithms=[lacasse,cctnd]", "datasets=[glass]") == [
        ("table1", "glass", "lacasse", "paper"),
        ("table1", "glass", "cctnd", "auto"),
        ("table1_exact", "glass", "lacasse", "exact"),
    ]
    added = [("table1", "wdbc_sklearn", "sparse", "auto")]
    assert sorted(rows("+algorithms=[sparse,lacasse]")) == sorted(rows() + added)


def test_snakemakes_config_becomes_overrides():
    config = {"overrides": "a.b=1 'c=[x, y]'", "datasets": ["p", "q"], "seeds": 3}
    config |= {
        "voters": {"n_trees": 7},
        "dataset": {"path": "d'é.csv", "+options": {"sheet": None}},
    }
    assert Overrides.from_snakemake(config).words == [
        "datasets=[p,q]",
        "seeds=3",
        "voters.n_trees=7",
        "dataset.path='d\\'é.csv'",
        "+dataset.options.sheet=null",
        "a.b=1",
        "c=[x, y]",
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
        (grid(set={"voters.ntrees": 3}), [], "'ntrees'. Did you mean 'n_trees'"),
        (grid(sweep={"detla": [0.1]}), [], "detla"),
        (grid(job_per=["sede"]), [], "sede"),
        (grid(), ["+dataset.test_share=0.1"], "Nothing reads dataset.test_share"),
        (grid(), ["+dataset.split.share=0.1"], "Did you mean 'test_share'"),
        (grid(), ["+dataset.source.layout.lable=0"], "Did you mean 'label'"),
        (grid(), ["+dataset.source.noise=0.1"], "dataset.source.noise"),
        (grid(), ["+dataset.split.train_rows=5"], "the split is shuffled"),
        (grid(), ["+extra=1"], "extra"),
        (grid(), ["dataset.large=no"], "dataset.large cannot be 'no'"),
        (grid(voters=["forest"]), ["voters.balanced=no"], "must be true or false"),
        (grid(), ["voters.n_trees=true"], "voters.n_trees cannot be True"),
        (grid(), ["voters.n_trees=2.5"], "must be an integer"),
        (grid(), ["draw=true"], "draw cannot"),
        (grid(), ["algorithm.paper.steps=many"], "algorithm.paper.steps cannot"),
        (
            grid(algorithms=["tandem"]),
            ["algorithm.adam.epochs=5"],
            "only with algorithm.solver=adam",
        ),
        (grid(), ["+algorithm.options.steps=5"], "algorithm.paper.steps wins"),
        (grid(), ["algorithm.method=tandem"], "only for your own function"),
        (grid(), ["dataset.path=données.csv"], "dataset.path='données.csv'"),
        (grid(set={"data.cache": "x"}), [], "no setting of a fit"),
        (grid(sweep={"algorithm.method": ["tandem"]}), [], "to no effect"),
        (grid(sweep={"dataset": ["glass"]}), [], "under `datasets`"),
        (grid(sweep={"seed": [1, 2]}, seeds=2), [], "Keep one"),
        (grid(sweep={"seed": ["one"]}), [], "seed cannot"),
        (grid(sweep={"delta": []}), [], "sweep.delta is empty"),
        (grid(sweep={"delta": 0.1}), [], "sweep.delta cannot be 0.1. It must be a list"),
        (grid(seeds=True), [], "seeds cannot"),
        (grid(seeds="1:10"), [], "seeds cannot"),
        (grid(algorithms=[]), [], "algorithms is empty"),
        (grid(algorithms=[{"use": "seeger", "sett": {}}]), [], "Did you mean 'set'"),
        (grid(set=None), [], "set is blank"),
        (grid(sweep=None), [], "sweep is blank"),
        ({"grids": {"main": None}}, [], "grids.main is blank"),
        (grid() | {"seeds": 10}, [], "Nothing reads seeds at the top"),
        (grid() | {"delta": 0.1}, [], "Nothing reads delta at the top"),
        (grid() | {"titel": "x"}, [], "Did you mean 'title'"),
    ],
)
def test_a_mistake_is_named_before_any_work(experiment, words, named):
    with pytest.raises(InputError, match=named):
        plan(experiment, *words)
