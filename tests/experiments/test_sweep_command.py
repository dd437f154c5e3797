"""`selfbound run` one step off its default path, and the files that it shares with `reproduce`."""

import argparse
import os
import shutil
import sys
from unittest import mock

import pandas as pd
import pytest
from support import pipeline
from support.pipeline import run

import selfbound as sb
from selfbound.errors import InputError
from selfbound.experiments import load_results, load_votes
from selfbound.experiments.cache.keys import Keys
from selfbound.experiments.commands.sweep_folder import SweepFolder
from selfbound.experiments.config.composing import Configs
from selfbound.experiments.config.overrides import Overrides
from selfbound.experiments.config.plan import Plan
from selfbound.experiments.config.targets import read_target
from selfbound.experiments.fits import fitting
from selfbound.tool.cli import main

SMALL = ["dataset=moons", "voters=stumps", "voters.thresholds=2", "hydra/launcher=basic"]


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "argv", sys.argv)
    with mock.patch.dict(os.environ):
        yield tmp_path


def selfbound_run(words, algorithm="holdout"):
    flags = ["-m"] * words.startswith("-m")
    return main(["run", *flags, *SMALL, f"algorithm={algorithm}", *words.split()[len(flags) :]])


def write(folder, files):
    for name, content in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(content)


def planned(folder, name="mine"):
    configs, overrides = Configs([folder / "mine"], with_targets=False), Overrides([])
    target = read_target(name, configs, overrides)
    return Plan(name, target, configs, overrides, Keys(configs.base["data"])).rows


@pytest.mark.parametrize(
    ("words", "named"),
    [
        ("-m +dataset.test_share=0.1,0.9", "Nothing reads dataset.test_share"),
        ("voters.thresholds=many", "voters.thresholds cannot be 'many'"),
        ("+extra=1", "extra"),
        ("use.rows=1000", "only 900 rows"),
        ("+algorithm.paper.steps=5", "no option 'steps'"),
        ("algorithm.method=tandem", "would have no effect"),
        ("data.timeout=soon", "data.timeout"),
        ("dataset.name=données", "dataset.name='données'"),
    ],
)
def test_a_setting_that_would_do_nothing_is_refused(words, named, capsys):
    assert selfbound_run(words) == 2
    assert named in capsys.readouterr().err


@pytest.mark.slow
def test_a_sweep_over_algorithms_needs_one_fit_that_reads_each_setting(capsys):
    assert selfbound_run("-m algorithm.method=tandem", "holdout,sparse") == 2
    assert "algorithm.method had no effect on any fit" in capsys.readouterr().err
    assert selfbound_run("-m algorithm.solver=exact,paper algorithm.paper.steps=2", "seeger") == 0


@pytest.mark.slow
def test_a_folder_takes_a_sweep_that_repeats_or_extends_its_own_and_no_other(folder, capsys):
    assert selfbound_run("-m seed=0,1 hydra.sweep.dir=out") == 0
    assert main(["report", "out"]) == 0
    assert selfbound_run("-m seed=2,1,0 hydra.sweep.dir=out") == 0
    assert not (folder / "out/report.html").exists()
    for other in ("-m seed=0,1", "-m seed=0,1,2 delta=0.2", "seed=0 hydra.run.dir=out"):
        assert selfbound_run(f"{other} hydra.sweep.dir=out") == 2
        assert "Name a new folder" in capsys.readouterr().err
    assert load_results("out").table["seed"].tolist() == [2, 1, 0]
    assert pd.read_csv("out/results.csv")["seed"].tolist() == [2, 1, 0]


def interrupt_at(seed, monkeypatch):
    def fit_or_stop(settings, votes, real=fitting.fit):
        if settings.seed == seed:
            raise KeyboardInterrupt
        return real(settings, votes)

    monkeypatch.setattr(fitting, "fit", fit_or_stop)


@pytest.mark.parametrize("killed", [False, True])
@pytest.mark.slow
def test_a_stopped_sweep_is_partial_and_loses_no_earlier_result(killed, folder, monkeypatch):
    assert selfbound_run("-m seed=3,4 hydra.sweep.dir=out") == 0
    extended = "-m seed=range(5) hydra.sweep.dir=out"
    with monkeypatch.context() as patches:
        interrupt_at(1, patches)
        if killed:  # nothing runs after the jobs
            patches.setattr(SweepFolder, "gather", lambda *_: None)
        assert selfbound_run(extended) == 130
    results = load_results("out")
    assert sorted(results.table["seed"]) == [0, 3, 4] and results.partial
    if not killed:
        assert [job[-6:] for job in results.left_out["jobs"]] == ["seed=1", "seed=2"]
        assert len(pd.read_csv("out/results.csv")) == 3
    assert selfbound_run("-m seed=0,1,2 hydra.sweep.dir=out") == 2
    assert selfbound_run(extended) == 0
    results = load_results("out")
    assert results.table["seed"].tolist() == [0, 1, 2, 3, 4] and not results.partial
    assert not (folder / "out/earlier").exists()


@pytest.mark.parametrize(
    "words",
    [
        "seed=0,1 hydra.sweep.dir=c/seed${seed}",
        "seed=0,1 hydra.sweep.dir=c/${hydra.job.override_dirname}",
        "seed=0,1 draw=${seed} hydra.sweep.dir=c/${draw}",
        "voters=stumps,specialists hydra.sweep.dir=c/${voters.name}",
    ],
)
def test_a_sweep_whose_folder_differs_between_its_jobs_is_refused(words, folder, capsys):
    assert selfbound_run(f"-m {words}") == 2
    assert "hydra.sweep.subdir" in capsys.readouterr().err
    assert not (folder / "c").exists()


def test_the_folder_may_be_named_after_what_all_jobs_share_and_a_glob_must_match(capsys):
    assert selfbound_run("-m seed=0,1 hydra.sweep.dir=c/${voters.name}", "glob(hold*)") == 0
    assert len(load_results("c/stumps").table) == 2
    assert selfbound_run("-m", "glob(none*)") == 2
    assert "matches nothing" in capsys.readouterr().err


def test_the_votes_of_an_own_algorithm_need_none_of_its_code(folder):
    code = "def learn(votes, y, **_):\n    return [1] * votes.shape[1]"
    config = "{name: flat, learn: flat_weights.learn, method: tandem}"
    write(folder, {"mine/flat_weights.py": code, "mine/algorithm/flat.yaml": config})
    assert selfbound_run("hydra.run.dir=out --config-dir mine", "flat") == 0
    shutil.rmtree(folder / "mine")
    results = load_results("out")
    votes = results.votes(0)
    assert sb.certify(votes.votes, votes.y, method="tandem").raw_bound == results.table["bound"][0]


TABLES = {
    f"t/{name}.csv": "x,y\n" + "".join(f"{i % 7},{i % 7 > 2}\n" for i in range(rows))
    for name, rows in (("a", 50), ("b é[1]", 100), ("c", 150))
}


@pytest.mark.parametrize(
    ("words", "tasks"),
    [
        ("-m dataset.path=t", ["a", "b é[1]", "c"]),
        ("-m dataset.path=glob(t/*.csv,exclude=b*)", ["a", "c"]),
        ("dataset.path=t", ["a", "b é[1]", "c"]),
    ],
)
@pytest.mark.slow
def test_a_folder_or_a_pattern_gives_a_task_for_each_table_as_in_a_grid(words, tasks, folder):
    write(folder, TABLES)
    assert selfbound_run(f"{words} dataset=csv hydra.sweep.dir=out hydra.run.dir=out") == 0
    results = load_results("out")
    assert results.table["dataset"].tolist() == tasks and not results.partial
    assert results.table["n_train"].tolist() == [{"a": 40, "b": 80, "c": 120}[t[0]] for t in tasks]
    grid = {"datasets": [{"use": "csv", "set": {"dataset.path": "t"}}], "algorithms": ["holdout"]}
    grid |= {"voters": ["stumps"], "set": {"voters.thresholds": 2}}
    planned = pipeline.plan({"grids": {"main": grid}})
    keys = {row.step.work.dataset["name"]: row.step.key for row in planned.rows}
    assert [record["key"] for record in results.records] == [keys[task] for task in tasks]
    assert pipeline.plan({"grids": {"main": grid}}, "without=c").left_out["datasets"] == ["c"]


@pytest.mark.parametrize(
    ("words", "named"),
    [("dataset.path=glob(*.csv)", "leads to no table"), ("dataset.path=t dataset.name=x", "Leave")],
)
def test_tables_that_cannot_be_listed_or_named_are_refused(words, named, folder, capsys):
    write(folder, TABLES)
    assert selfbound_run(f"-m dataset=csv {words}") == 2
    assert named in capsys.readouterr().err


def test_a_sweep_selects_too_and_leads_back_to_the_chosen_votes(capsys):
    words = ["run", "dataset=moons", "voters=stumps", "algorithm=sparse", "hydra.run.dir=out"]
    assert main([*words, "+select.voters.thresholds=[1,8,2]"]) == 0
    assert "chosen.voters.thresholds" in capsys.readouterr().out
    results = load_results("out")
    assert results.table["chosen.voters.thresholds"].tolist() == [8]
    assert results.votes(0).votes.shape[1] == 32
    assert main(["verify", "out", "--votes"]) == 0


@pytest.mark.slow
def test_jobs_that_share_a_folder_keep_all_their_rows():
    assert selfbound_run("-m seed=0,1,2 hydra.sweep.subdir=. hydra.sweep.dir=out") == 0
    assert len(pd.read_csv("out/results.csv")) == len(load_results("out").table) == 3


def test_a_run_in_the_users_own_folder_lists_itself_and_overwrites_nothing(folder, capsys):
    selfbound_run("seed=5")
    write(folder, {"results.csv": "my,own\n1,2\n"})
    for seed in (6, 7):
        assert selfbound_run(f"seed={seed} hydra.run.dir=.") == 0
        assert pd.read_csv("results.selfbound.csv")["seed"].tolist() == [seed]
    assert (folder / "results.csv").read_text() == "my,own\n1,2\n"
    write(folder, {"other/result.json": '{"mine": 1}'})
    assert selfbound_run("hydra.run.dir=other") == 2
    assert "would be lost" in capsys.readouterr().err


def test_paths_start_from_the_starting_folder_even_if_hydra_leaves_it(folder):
    write(folder, {"t.csv": "x,y\n" + "".join(f"{i % 7},{i % 2}\n" for i in range(60))})
    assert (
        selfbound_run("dataset=csv dataset.path=t.csv dataset.target=y hydra.job.chdir=true") == 0
    )
    assert list(folder.rglob("cache")) == [folder / "results/cache"]


def test_an_algorithm_that_exits_fails_its_own_row_only(folder):
    code = (
        "import sys\ndef learn(votes, y, leave, **_):\n    return sys.exit(0) if leave else [1] * 8"
    )
    config = "{name: leaving, learn: leaving.learn, options: {leave: true}}"
    write(folder, {"mine/leaving.py": code, "mine/algorithm/leaving.yaml": config})
    words = "-m algorithm.options.leave=true,false hydra.sweep.dir=out --config-dir mine"
    assert selfbound_run(words, "leaving") != 0
    assert pd.read_csv("out/results.csv")["status"].tolist() == ["failed", "ok"]


GRID = "grids: {main: {datasets: [moons], voters: [stumps], algorithms: [%s]}}\n"


@pytest.mark.parametrize(
    "content",
    [
        "# @package _global_\nalgorithm: {name: own, learn: holdout}\ndelta: 0.2",
        "name: own\nlearn: holdout\nreads: ['${hydra:runtime.cwd}/mine']",
        "name: ${hydra:runtime.choices.dataset}\nlearn: holdout",
    ],
)
@pytest.mark.slow
def test_a_file_means_the_same_in_run_and_in_reproduce(content, folder):
    write(folder, {"mine/algorithm/own.yaml": content, "mine/experiment/mine.yaml": GRID % "own"})
    assert selfbound_run("voters.thresholds=10 hydra.run.dir=out --config-dir mine", "own") == 0
    [row] = planned(folder)
    assert row.step.key == load_results("out").records[0]["key"]


def test_a_preset_in_hydras_style_is_a_target_of_one_fit(folder):
    defaults = (
        "[{override /dataset: moons}, {override /voters: stumps}, {override /algorithm: sparse}]"
    )
    write(
        folder,
        {"mine/experiment/mine.yaml": f"# @package _global_\ndefaults: {defaults}\ndelta: 0.2"},
    )
    assert main(["run", "+experiment=mine", "hydra.run.dir=out", "--config-dir", "mine"]) == 0
    [row] = planned(folder)
    assert (row.step.key, row.step.work.delta) == (load_results("out").records[0]["key"], 0.2)


def test_a_file_that_ours_would_hide_is_refused_in_both(folder, capsys):
    own = {"mine/algorithm/holdout.yaml": "{name: holdout, learn: sparse}"}
    write(folder, own | {"mine/experiment/mine.yaml": GRID % "holdout"})
    assert selfbound_run("--config-dir mine") == 2
    assert "Rename it" in capsys.readouterr().err
    with pytest.raises(InputError, match="Rename it"):
        planned(folder)


@pytest.mark.parametrize(
    ("files", "named"),
    [
        ({"experiment/mine.yaml": "seeds: 010\n" + GRID % "auto"}, "line 1: YAML reads 010 as 8"),
        ({"experiment/mine.yaml": "seeds: 1:10\n" + GRID % "auto"}, "1:10 as 70"),
        ({"experiment/mine.yaml": ""}, "at least one grid"),
        ({"experiment/mine.yaml": "- a list"}, "key: value"),
        ({"experiment/mine.yaml": "grids:\n\tmain: 1"}, "is not YAML"),
        ({"experiment/mine.yml": GRID % "auto"}, "only .yaml"),
        (
            {
                "experiment/mine.yaml": GRID.replace("moons", "bare") % "auto",
                "dataset/bare.yaml": "{name: bare, path: t.csv, target: y}",
            },
            r"defaults: \[csv, _self_\]",
        ),
    ],
)
def test_a_file_as_people_type_it_gets_a_message(files, named, folder):
    write(folder / "mine", files)
    with pytest.raises(InputError, match=named):
        planned(folder)


def test_stray_and_broken_files_and_windows_line_ends_stop_no_other_target(folder):
    saved = "\ufeff" + (GRID % "auto").replace("\n", "\r\n")
    stray = {"mine (1).yaml": "::", "._mine.yaml": "\0", "broken.yaml": "a: [", "mine.yaml": saved}
    write(folder / "mine/experiment", stray)
    assert len(planned(folder)) == 1


def test_a_notebook_gets_the_pipelines_votes_and_may_change_them():
    selfbound_run("seed=1 hydra.run.dir=out")
    for _ in range(2):
        votes = load_votes("moons", voters="stumps", seed=1, overrides=["voters.thresholds=2"])
        assert sb.certify(votes.votes, votes.y).raw_bound == load_results("out").table["bound"][0]
        votes.votes[:] = 1
    assert load_votes("moons", "stumps").test_votes.shape == (1000, 40)
    with pytest.raises(InputError, match="Did you mean 'heart'"):
        load_votes("haert")


def test_argparse_may_check_help_texts_as_it_does_from_python_3_14(monkeypatch):
    def check(parser, action):
        assert isinstance(action.help, str | None), "badly formed help string"

    original = argparse.ArgumentParser.add_argument

    def add_argument(parser, *names, **options):
        action = original(parser, *names, **options)
        parser._check_help(action)
        return action

    monkeypatch.setattr(argparse.ArgumentParser, "_check_help", check, raising=False)
    monkeypatch.setattr(argparse.ArgumentParser, "add_argument", add_argument)
    assert selfbound_run("") == 0


@pytest.mark.slow
def test_the_shell_completes_choices(folder):
    script = """eval "$(selfbound run -sc install=bash)"; complete -p selfbound
    COMP_LINE='selfbound run dataset=wd' COMP_CWORD=2 hydra_bash_completion
    echo "${COMPREPLY[@]}" """
    output = run(["bash", "-c", script], folder)
    assert output.splitlines()[-1].split() == ["dataset=wdbc", "dataset=wdbc_sklearn"]


def test_a_read_only_data_folder_is_read(folder, monkeypatch):
    write(folder, {"raw/svmguide1/rows": "".join(f"{i % 2} 1:{i % 5}\n" for i in range(50))})
    before = set(folder.rglob("raw/**/*"))
    # Root may write anywhere, so the answer is put in.
    monkeypatch.setattr(os, "access", lambda path, mode: "raw" not in str(path))
    source = "dataset=svmguide1 dataset.source.fingerprint=null dataset.source.files=[rows]"
    assert selfbound_run(f"{source} data.folder=raw data.routes=[local]") == 0
    assert set(folder.rglob("raw/**/*")) == before
