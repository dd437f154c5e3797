"""`selfbound reproduce`: the Snakemake workflow, in the current folder."""

import argparse
import itertools
import json
import os
import re
import sys
from pathlib import Path

from selfbound.errors import InputError, require_extra
from selfbound.experiments.locations import CONF, PAPER_RULES, SNAKEFILE, config_names, rule_of

_SNAKEMAKES_KEYS = ("overrides=", "config_dir=")
_EXAMPLES = """\
A target writes results/TARGET/, and TARGET may also be one file there.
KEY=VALUE overrides a setting. Other flags go to Snakemake; put them last.

examples:
  selfbound reproduce quick
  selfbound reproduce paper --cores 2 'datasets=[wdbc,glass]' delta=0.01
  selfbound reproduce study seeds=3 --dry-run
"""


def main(argv: list[str]) -> int:
    parser = _parser()
    options, rest = parser.parse_known_args(argv)
    if options.help:
        print(parser.format_help())
        print(_targets([options.config_dir] if options.config_dir else []) + _EXAMPLES, end="")
        return 0
    require_extra("`selfbound reproduce`", "snakemake", "hydra", "matplotlib", "filelock")
    words = list(itertools.takewhile(lambda word: not word.startswith("-"), rest))
    flags, overrides = rest[len(words) :], [word for word in words if "=" in word]
    if joined := [flag for flag in flags if re.match(r"-[a-zA-Z]+C", flag)]:
        raise InputError(f"Write -C on its own, not within {joined[0]}.")
    config = [word for word in options.config if word.startswith(_SNAKEMAKES_KEYS)]
    overrides += [word for word in options.config if word not in config]
    config.append(f"command_line={json.dumps(overrides, ensure_ascii=False)}")
    if options.config_dir:
        config.append(f"config_dir={options.config_dir.resolve()}")
    folders = [Path(word.partition("=")[2]) for word in config if word.startswith("config_dir=")]
    targets = [_rule_or_file(word, folders) for word in words if "=" not in word]
    if not os.access(".", os.W_OK) and not any(f.startswith(("-d", "--dir")) for f in flags):
        raise InputError(f"Cannot write to {Path.cwd()}. Run this in a folder that is yours.")
    command = [sys.executable, "-P", "-m", "snakemake", *targets, "--snakefile", str(SNAKEFILE)]
    command += [] if options.plain else ["--logger", "selfbound"]
    command += ["--cores", options.cores, "--config", *config, *flags]
    # Snakemake takes this process over, so that Ctrl-C and a cluster's signals reach it.
    os.execv(sys.executable, command)


def _rule_or_file(target: str, folders: list[Path]) -> str:
    known = config_names("experiment", folders)
    if target in known:
        return rule_of(target)
    if target in ("all", *PAPER_RULES) or "/" in target:
        return target
    raise InputError(
        f"Unknown target {target!r}. Choose from {', '.join(known)} and all, or name a file such "
        "as results/paper/figure1.pdf."
    )


def _targets(folders: list[Path]) -> str:
    """Each target with its file's `title`. Help must work without the extra, so without YAML."""
    titles = {}
    for name in sorted(config_names("experiment", folders), key=lambda name: name != "paper"):
        files = [top / "experiment" / f"{name}.yaml" for top in (CONF, *folders)]
        text = next(filter(Path.is_file, files)).read_text("utf-8", "replace")
        found = re.search(r"^title: *(.*)", text, re.MULTILINE)
        titles[name] = found[1].strip("'\"") if found else ""
    titles["paper"] += " (the default)"
    titles["all"] = "paper and followups"
    width = max(map(len, titles))
    lines = [f"  {name:{width}}  {title}".rstrip() for name, title in titles.items()]
    return "\n".join(["targets:", *lines, "\n"])


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="selfbound reproduce",
        usage="selfbound reproduce [TARGET ...] [KEY=VALUE ...] [--cores N] [--config-dir FOLDER]",
        description="Run the experiments in the current folder. A stopped run resumes.",
        add_help=False,
        allow_abbrev=False,
    )
    parser.add_argument("-h", "--help", action="store_true", help="show this help, and the targets")
    parser.add_argument("--cores", "-c", default="all", metavar="N", help="default: all")
    parser.add_argument(
        "--config-dir", type=Path, metavar="FOLDER", help="your own configs, laid out like conf/"
    )
    parser.add_argument(
        "--plain", action="store_true", help="show Snakemake's own output in place of the progress"
    )
    # Snakemake's spelling of KEY=VALUE; passed on, it would replace our own --config.
    parser.add_argument(
        "--config", "-C", nargs="+", action="extend", default=[], help=argparse.SUPPRESS
    )
    return parser
