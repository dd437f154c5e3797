"""Which changes give a task, its votes or a fit a new name in the cache."""

import json
import shutil

import pytest
from support import pipeline

from selfbound.experiments.cache import hashing
from selfbound.experiments.cache.keys import Keys
from selfbound.experiments.cache.steps import Step
from selfbound.experiments.locations import PACKAGE

DATA = pipeline.configs().base["data"]


def test_editing_a_users_table_renames_its_votes(tmp_path):
    found = set()
    for text in ("a,y\n1,0\n", "a,y\n12,0\n"):
        (tmp_path / "t.csv").write_text(text)
        changes = {"dataset.path": str(tmp_path / "t.csv"), "dataset.target": "y"}
        found.add(pipeline.step(DATA, dataset="csv", changes=changes).votes.file.path)
    assert len(found) == 2


@pytest.mark.parametrize(
    ("file", "addition", "rerun"),
    [
        ("core/learners/cb_boost.py", "EDITED = 1", {"cb_boost"}),
        ("core/learners/cb_boost.py", "# a comment", set()),
        ("core/learners/cb_boost.py", "'A docstring.'", set()),
        ("experiments/config/plan.py", "EDITED = 1", set()),
        ("core/bounds/kl.py", "EDITED = 1", {"cb_boost", "seeger"}),
        ("experiments/voters/families.py", "EDITED = 1", {"cb_boost", "seeger", "votes"}),
        ("experiments/datasets/preparation.py", "EDITED = 1", {"cb_boost", "seeger", "votes"}),
        ("experiments/datasets/web.py", "EDITED = 1", set()),
        ("rendering/page.py", "EDITED = 1", set()),
    ],
)
def test_editing_code_renames_just_what_imports_it(file, addition, rerun, tmp_path, monkeypatch):
    def current():
        hashing.hash_code.cache_clear()
        steps = {name: pipeline.step(DATA, algorithm=name) for name in ("cb_boost", "seeger")}
        hashing.hash_code.cache_clear()
        return {n: step.key for n, step in steps.items()} | {
            "votes": steps["seeger"].votes.file.path
        }

    before, original, source = current(), PACKAGE / file, hashing.source_of
    edited = shutil.copy(original, tmp_path / "edited.py")
    edited.write_text(f"{edited.read_text()}\n{addition}\n")
    monkeypatch.setattr(
        hashing, "source_of", lambda m: edited if source(m) == original else source(m)
    )
    assert {name for name, key in current().items() if key != before[name]} == rerun


def test_a_library_of_another_version_renames_the_task():
    def task(version):
        return Keys(DATA, {"numpy": version}).votes(pipeline.fit()).task.path

    assert task("2.0") == task("2.0") != task("2.1")


@pytest.mark.parametrize("keys", [{}, {"skip": ("selfbound.moved",)}])
def test_a_module_that_a_key_names_but_that_has_moved_is_an_error(keys):
    with pytest.raises(ModuleNotFoundError, match=r"selfbound\.moved"):
        hashing.hash_code("selfbound.errors" if keys else "selfbound.moved", **keys)


def test_an_import_counts_in_any_block_and_a_docstring_in_none(tmp_path, monkeypatch):
    text = "try:\n  pass\nexcept E:\n  if a: pass\n  else:\n    def f():\n      {}\n      import {}"
    monkeypatch.syspath_prepend(tmp_path)
    (tmp_path / "deeply_imported.py").touch()
    found = []
    for name, docstring in ("importing_a", "'One.'"), ("importing_b", "'Other.'"):
        (tmp_path / f"{name}.py").write_text(text.format(docstring, "deeply_imported"))
        files = hashing.hash_code(name).files
        assert {file.path.stem for file in files} == {name, "deeply_imported"}
        found.append({file.meaning for file in files})
    assert found[0] == found[1]


@pytest.mark.parametrize("target", ["quick", "rounding"])
def test_a_job_gets_its_steps_as_plain_data(target):
    """A pickle of other objects may not load in the Python of a job's conda environment."""
    for step in (row.step for row in pipeline.plan(target).rows):
        plain = json.loads(json.dumps(step.to_dict()))
        again = Step.from_dict(plain, step.made_from)
        assert plain == step.to_dict() == again.to_dict()
        assert (again.work, again.stored) == (step.work, step.stored)
