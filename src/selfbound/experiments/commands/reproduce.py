"""`selfbound reproduce`: the Snakemake workflow, in the current folder."""

import argparse
import itertools
import json
import os
import sys
from pathlib import Path

from selfbound.errors import InputError, require_extra
from selfbound.experiments.locations import CONF, SNAKEFILE

_EXAMPLES = """\
TARGET is paper (the default), quick, followups, study, audit or all; it writes results/TARGET/.
KEY=VALUE overrides a setting. Other flags go to Snakemake; put them last.

examples:
  selfbound reproduce quick
  selfbound reproduce paper --cores 2 'datasets=[wdbc,glass]' delta=0.01
  selfbound reproduce study seeds=3 --dry-run
"""


def main(argv: list[str]) -> int:
    options, rest = _parser().parse_known_args(argv)
    require_extra("`selfbound reproduce`", "snakemake", "hydra", "matplotlib", "filelock")
    words = list(itertools.takewhile(lambda word: not word.startswith("-"), rest))
    targets = [word for word in words if "=" not in word]
    _check(targets, options.config_dir)
    if not os.access(".", os.W_OK):
        raise InputError(f"Cannot write to {Path.cwd()}. Run this in a folder that is yours.")
    overrides = [word for word in words if "=" in word] + options.config
    config = [f"overrides={json.dumps(overrides)}"]
    if options.config_dir:
        config.append(f"config_dir={options.config_dir.resolve()}")
    command = [sys.executable, "-P", "-m", "snakemake", *targets, "--snakefile", str(SNAKEFILE)]
    command += ["--cores", options.cores, "--config", *config, *rest[len(words) :]]
    # Snakemake takes this process over, so that Ctrl-C and a cluster's signals reach it.
    os.execv(sys.executable, command)


def _check(targets: list[str], config_dir: Path | None) -> None:
    folders = [CONF, config_dir] if config_dir else [CONF]
    known = sorted(path.stem for top in folders for path in (top / "experiment").glob("*.yaml"))
    for target in targets:
        if target not in [*known, "all"] and not target.startswith("results/"):
            raise InputError(
                f"Unknown target {target!r}. Choose from {', '.join(known)} and all, or name a "
                "file such as results/paper/figure1.pdf."
            )


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="selfbound reproduce",
        usage="selfbound reproduce [TARGET ...] [KEY=VALUE ...] [--cores N] [--config-dir FOLDER]",
        description="Run the experiments in the current folder. A stopped run resumes.",
        epilog=_EXAMPLES,
        formatter_class=argparse.RawDescriptionHelpFormatter,
        allow_abbrev=False,
    )
    parser.add_argument("--cores", "-c", default="all", metavar="N", help="default: all")
    parser.add_argument(
        "--config-dir", type=Path, metavar="FOLDER", help="your own configs, laid out like conf/"
    )
    # Snakemake's spelling of KEY=VALUE; passed on, it would replace our own --config.
    parser.add_argument("--config", nargs="+", action="extend", default=[], help=argparse.SUPPRESS)
    return parser
