"""A researcher's folder whose target is quick to run, and whose algorithm counts its calls."""

import json
import multiprocessing
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd
from support.forked import run_snakemake
from support.pipeline import ROOT, environment, numbers

_PROCESSES = multiprocessing.get_context("forkserver")
_PROCESSES.set_forkserver_preload(
    [
        "snakemake.cli",
        "selfbound.core.methods.registry",
        "selfbound.experiments.workflow.planner",
    ]
)

FILES = {
    "mine/experiment/small.yaml": """
grids:
  main:
    datasets: [table]
    voters: [{use: stumps, set: {voters.thresholds: 3}}]
    algorithms: [few, holdout]
    seeds: 2
    job_per: [algorithm]
reports:
  count: {function: notes.count, files: [count.txt], caption: Rows & <bounds> *counted*.}
  bounds: {function: notes.bounds, files: [bounds.txt], options: {digits: 3}}
""",
    "mine/dataset/table.yaml": "{defaults: [libsvm, _self_], name: table, path: t.svm}",
    "mine/algorithm/few.yaml": """
name: few
learn: lab.few.learn
method: tandem
reads: [more.txt]
""",
    "mine/lab/__init__.py": "",
    "mine/lab/helper.py": "KEEP = 2\n",
    "mine/lab/few.py": """
import os
from pathlib import Path
from .helper import KEEP

def learn(votes, y, **_):
    with open("calls.txt", "a") as calls:
        calls.write("x")
    exec(os.environ.get("MEANWHILE", ""))
    keep = KEEP + int(Path("more.txt").read_text())
    return [1] * keep + [0] * (votes.shape[1] - keep)
""",
    "mine/notes.py": """
def count(results, files):
    files[0].write_text(str(len(results.table)))

def bounds(results, files, digits):
    files[0].write_text(str(results.table["bound"].round(digits).tolist()))
""",
    "more.txt": "0",
}


def libsvm_text(seed):
    rng = np.random.default_rng(seed)
    y = rng.integers(2, size=600)
    X = rng.normal(size=(600, 2)) + 3 * y[:, None]
    return "".join(f"{label} 1:{a:.3f} 2:{b:.3f}\n" for label, (a, b) in zip(y, X, strict=True))


@dataclass
class Project:
    folder: Path

    @classmethod
    def create(cls, folder):
        project = cls(folder)
        for name, content in (FILES | {"t.svm": libsvm_text(0)}).items():
            project.write(name, content)
        return project

    def write(self, name, content):
        (self.folder / name).parent.mkdir(parents=True, exist_ok=True)
        (self.folder / name).write_text(content)

    def command(self, *words, config=()):
        start = ["snakemake", "-s", ROOT / "Snakefile", "--cores", "2", "--directory", self.folder]
        return [*start, *words, "--config", "config_dir=mine", *config]

    def snakemake(self, *words, config=(), succeeds=True, **variables):
        """Its output. The process is forked from one that has made the imports, which are slow."""
        log, command = self.folder.parent / "output.txt", self.command(*words, config=config)
        given = list(map(str, command[1:])), log, environment(**variables)
        process = _PROCESSES.Process(target=run_snakemake, args=given)
        process.start()
        process.join()
        assert (process.exitcode == 0) == succeeds, log.read_text()
        return log.read_text()

    def calls(self):
        """How often the researcher's algorithm ran since this was last asked."""
        path = self.folder / "calls.txt"
        count = len(path.read_text()) if path.exists() else 0
        path.unlink(missing_ok=True)
        return count

    def table(self):
        return numbers(self.folder / "results/small/results.csv")

    def stored(self):
        """A stored fit's time tells one computation of it from another."""
        paths = self.folder.glob("results/cache/store/*/*.json")
        return {p.name: json.loads(p.read_bytes())["records"][0]["row"]["seconds"] for p in paths}

    def times(self, pattern="**/*"):
        files = filter(Path.is_file, self.folder.glob(f"results/{pattern}"))
        return {str(path.relative_to(self.folder)): path.stat().st_mtime_ns for path in files}

    def equals_a_fresh_run(self, scratch, config=()):
        fresh = Project(scratch)
        for name in [*FILES, "t.svm"]:
            fresh.write(name, (self.folder / name).read_text())
        fresh.snakemake("small", config=config)
        pd.testing.assert_frame_equal(self.table(), fresh.table(), check_exact=True)
        reports = [f"results/small/{name}.txt" for name in ("count", "bounds")]
        return all((self.folder / f).read_text() == (scratch / f).read_text() for f in reports)
