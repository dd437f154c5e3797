"""`selfbound audit`: try to refute an algorithm's bound on populations whose risk is known."""

import argparse
import shlex
from pathlib import Path
from typing import TYPE_CHECKING

from selfbound.errors import InputError, require_extra

if TYPE_CHECKING:
    from selfbound.experiments.config.settings import Fit

_STATUS = {"holds": 0, "refuted": 3, "inconclusive": 4}
_SHOWN = ["weights", "population", "m", "delta", "redraws", "violations", "true_risk", "bound"]
_EVEN_ODDS = 0.5  # at this δ a bound has the least slack
_EXAMPLES = """\
The exit status is 0 if the bound holds, 3 if it is refuted, and 4 if that stays open.
A valid bound is refuted with a chance of at most 1%.

examples:
  selfbound audit algorithm=tandem algorithm.solver=exact
  selfbound audit --config-dir mine algorithm=my_bound algorithm.options.rate=0.5
  selfbound audit --config-dir mine algorithm=my_bound --replay results/audits/my_bound.npz
"""


def main(argv: list[str]) -> int:
    options = _parser().parse_intermixed_args(argv)
    require_extra("`selfbound audit`", "hydra", "pydantic")
    from threadpoolctl import threadpool_limits

    from selfbound.experiments.cache.keys import slug
    from selfbound.experiments.studies.audit import algorithms
    from selfbound.experiments.studies.audit.algorithms import LOOKS, Audit, Cell

    if not options.seconds > 0 or not 0 <= options.redraws <= LOOKS[-1]:
        raise InputError(f"--seconds must be positive, and --redraws at most {LOOKS[-1]}.")
    if options.replay and (options.seed is not None or options.out):
        raise InputError("--replay has its own seed and saves nothing. Leave out --seed and --out.")
    if options.replay:
        cell, false_alarm = Cell.load(options.replay)
        fits = _settings(options.words, options.config_dir, [cell.delta])
        if cell.weights not in algorithms.weights_for(fits[cell.delta]):
            raise InputError(f"{options.replay} is for another kind of bound. Leave out --replay.")
        audit = Audit([cell], false_alarm)
    else:
        fits = _settings(options.words, options.config_dir, None)
        audit = Audit(algorithms.cells_for(fits, options.seed or 0))
    name = next(iter(fits.values())).algorithm.name
    out = options.out or Path("results", "audits", f"{slug(name)}.npz")
    if out.exists() and not options.replay:
        try:
            Cell.load(out)
        except InputError:
            raise InputError(f"{out} is no refutation, and would be lost. Change --out.") from None

    with threadpool_limits(1):
        audit.run(fits, options.seconds, options.redraws)
    word, evidence = audit.verdict()
    table = audit.table.query("redraws > 0")[[*_SHOWN, "caught_at"]]
    if len(table):
        print(table.to_string(index=False, float_format="{:.3g}".format, na_rep=""), end="\n\n")
    print(f"{name}: {word}. {evidence}")
    if (refuting := audit.refuting) and not options.replay:
        refuting.save(out, audit.false_alarm / len(audit.cells))
        folder = ["--config-dir", str(options.config_dir)] if options.config_dir else []
        again = shlex.join(["selfbound", "audit", *folder, *options.words, "--replay", str(out)])
        print(f"The population and the seed are saved. To repeat this:\n  {again}")
    return _STATUS[word]


def _settings(
    words: list[str], config_dir: Path | None, deltas: list[float] | None
) -> dict[float, "Fit"]:
    """The algorithm's settings at each δ: by default at even odds, and at its own."""
    from selfbound.experiments.cache.importing import use_folders
    from selfbound.experiments.config.composing import Configs, parse_fit
    from selfbound.experiments.config.overrides import Overrides, parse_word

    if config_dir and not config_dir.is_dir():
        raise InputError(f"The config folder {config_dir} does not exist.")
    folders = [config_dir.resolve()] if config_dir else []
    use_folders(folders)
    named = [word for word in words if word.startswith("algorithm=")]
    if len(named) != 1 or any(parse_word(word).is_sweep_override() for word in words):
        raise InputError("Name one algorithm, as in algorithm=tandem, and one value for each key.")
    # The populations stand in for the data set and the voters.
    choices = {"dataset": "moons", "voters": "trees"}
    tree = Configs(folders, with_targets=False).tree(
        **choices, algorithm=str(parse_word(named[0]).value())
    )
    overrides = Overrides([word for word in words if word not in named])
    applied = overrides.apply(tree, ["algorithm", "delta", "select"], {})
    fit = parse_fit(tree)
    for given, key in applied.items():
        overrides.note(given, fit.why_unused(key))
    overrides.refuse_unused(["the audit, which reads algorithm, delta and select,"])
    for key in fit.select or ():
        if key.startswith(("voters.", "use.")):
            raise InputError(f"The audit has voters and rows of its own, and cannot select {key}.")
    for each in fit.candidates or [fit]:
        if isinstance(each.algorithm.options.get("prior"), list):
            raise InputError(
                "The audit has voters of its own, which this prior does not fit. Add "
                "algorithm.options.prior=null."
            )
    return {d: parse_fit({**tree, "delta": d}) for d in deltas or [_EVEN_ODDS, fit.delta]}


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="selfbound audit",
        usage="selfbound audit [--config-dir FOLDER] algorithm=NAME [KEY=VALUE ...] [options]",
        description="Redraw samples from populations whose true risk is known, and test whether "
        "an algorithm's\nbound is violated more often than delta.",
        epilog=_EXAMPLES,
        formatter_class=argparse.RawDescriptionHelpFormatter,
        allow_abbrev=False,
    )
    add = parser.add_argument
    add("words", nargs="*", metavar="KEY=VALUE", help="algorithm=NAME, its settings, and delta")
    add("--config-dir", type=Path, metavar="FOLDER", help="your own configs, laid out like conf/")
    add("--seed", type=int, metavar="N", help="for other redraws; default: 0")
    add("--redraws", type=int, default=0, metavar="N", help="at least so many for each test")
    add("--seconds", type=float, default=100, metavar="S", help="the most to spend; default: 100")
    add("--out", type=Path, metavar="FILE", help="for a refutation; default: in results/audits/")
    add("--replay", type=Path, metavar="FILE", help="repeat a saved refutation, and nothing else")
    return parser
