"""A stored number is the one that an empty cache would give."""

import contextlib
import os
import random
import signal
import subprocess
import time

import pytest
from support.pipeline import SELFBOUND, environment, numbers, run
from support.small_target import FILES, Project, libsvm_text

pytestmark = pytest.mark.slow

ONE_FIT = "run --config-dir mine dataset=table voters=stumps algorithm=few hydra.run.dir=out"


@pytest.fixture
def project(tmp_path):
    return Project.create(tmp_path / "project")


def bound(project, *words, **variables):
    run([*SELFBOUND, *ONE_FIT.split(), *words], project.folder, **variables)
    return numbers(project.folder / "out/results.csv")["bound"].item()


def test_an_edit_to_anything_that_an_algorithm_loads_runs_it_again(project):
    project.write("elsewhere/extra.py", "MORE = 0\n")
    project.write("mine/lab/helper.py", "from extra import MORE\nKEEP = 2 + MORE\n")
    path = {"PYTHONPATH": str(project.folder / "elsewhere")}
    seen = [bound(project, **path)]
    for name, content in [
        ("elsewhere/extra.py", "MORE = 1\n"),
        ("mine/lab/helper.py", "from extra import MORE\nKEEP = 3 + MORE\n"),
        ("more.txt", "1"),
        (
            "mine/lab/helper.py",
            '"""A docstring."""\nfrom extra import MORE\nKEEP = 3 + MORE  # why\n',
        ),
    ]:
        project.write(name, content)
        seen.append(bound(project, **path))
    assert len(set(seen)) == project.calls() == 4


@pytest.mark.parametrize("name", ["t.svm", "mine/lab/helper.py"])
def test_what_was_computed_during_an_edit_is_not_stored_even_if_it_was_undone(name, project):
    undone = f"p = Path({name!r}); old = p.read_text(); p.write_text(''); p.write_text(old)"
    output = run([*SELFBOUND, *ONE_FIT.split()], project.folder, succeeds=False, MEANWHILE=undone)
    assert "changed during the run" in output and not project.stored()


def test_a_job_that_starts_after_an_edit_stores_nothing_under_the_old_key(project, tmp_path):
    project.write("other.svm", libsvm_text(1))
    config = ["algorithms=[few]", "overrides=experiment.grids.main.job_per=[seed]"]
    swap = "Path('t.svm').write_text(Path('other.svm').read_text())"
    project.snakemake("small", "--cores", "1", config=config, succeeds=False, MEANWHILE=swap)
    assert (project.calls(), project.stored()) == (1, {})
    project.write("t.svm", libsvm_text(0))
    project.snakemake("small")
    assert project.equals_a_fresh_run(tmp_path / "fresh")


def test_a_raw_file_that_no_fingerprint_pins_may_be_replaced(project):
    unpinned = ["dataset=svmguide1", "dataset.source.fingerprint=null", "data.routes=[local]"]
    unpinned.append("dataset.source.files=[raw]")
    found = set()
    for seed in (0, 1):
        project.write("data/svmguide1/raw", libsvm_text(seed))
        found.add(bound(project, *unpinned))
    assert len(found) == 2


EDITS = {
    "t.svm": libsvm_text,
    "more.txt": str,
    "mine/lab/helper.py": lambda n: f"KEEP = {n + 1}\n",
    "mine/notes.py": lambda n: FILES["mine/notes.py"].replace(
        "round(digits)", f"round(digits + {n})"
    ),
    "mine/experiment/small.yaml": lambda n: FILES["mine/experiment/small.yaml"].replace(
        "seeds: 2", f"seeds: {n + 1}"
    ),
}
OVERRIDES = ["delta=0.2", "algorithms=[few]", "overrides=voters.thresholds=4", "draw=1"]
REQUESTS = [["small"], ["results/small/count.txt"], ["small", "--touch"], ["small", "-R", "grow"]]


@pytest.mark.parametrize("seed", range(int(os.environ.get("SELFBOUND_TEST_HISTORIES", 1))))
def test_any_history_of_edits_overrides_and_kills_ends_as_an_empty_cache_does(
    seed, project, tmp_path
):
    rng = random.Random(seed)
    project.snakemake("small")
    for _ in range(4):
        name = rng.choice(sorted(EDITS))
        project.write(name, EDITS[name](rng.randrange(3)))
        command = project.command(
            *rng.choice(REQUESTS), config=rng.sample(OVERRIDES, rng.randrange(3))
        )
        quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
        kill_after, before = rng.choice([1, 2, 3, 100]), project.times("logs/**/*")
        pause = rng.random() / 2
        with subprocess.Popen(
            command, env=environment(), start_new_session=True, **quiet
        ) as process:
            while process.poll() is None:
                with contextlib.suppress(FileNotFoundError):  # a job removes its old log
                    if len(project.times("logs/**/*").items() - before.items()) >= kill_after:
                        time.sleep(pause)
                        os.killpg(process.pid, signal.SIGKILL)
                        break
                time.sleep(0.05)
    config = random.Random(seed).sample(OVERRIDES, 1)
    project.snakemake("small", config=config)
    assert project.equals_a_fresh_run(tmp_path / "fresh", config)
