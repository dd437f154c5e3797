"""``selfbound report``: tables, figures and a page from one or more folders of results."""

import argparse
import os
import shutil
import warnings
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING, Any

from selfbound.errors import InputError, require_extra
from selfbound.experiments.results import contents
from selfbound.experiments.results.report_options import NAMES, ReportOptions
from selfbound.files import replacing

if TYPE_CHECKING:
    from selfbound.experiments.results.folder import Results

_RESULTS = ("results.csv", "result.json", "run.json")


def main(argv: list[str]) -> int:
    arguments = _parser().parse_intermixed_args(argv)
    options = ReportOptions.parse({name: getattr(arguments, name) for name in NAMES})
    require_extra("selfbound report", "matplotlib")
    os.environ.pop("MPLBACKEND", None)  # a notebook's backend may not exist here, and none is used

    from selfbound.experiments.results.folder import Results
    from selfbound.experiments.results.merging import merge
    from selfbound.experiments.results.supplement import write_supplement
    from selfbound.reports.provenance import caveats
    from selfbound.reports.sweep import write_sweep_report

    folders = list({folder.resolve(): folder for folder in arguments.folders}.values())
    parts = [Results.read(folder) for folder in folders]
    out = _destination(parts, arguments.out)
    if options.grid and any(options.grid in set(part.table.get("grid", ())) for part in parts):
        parts = [_of_grid(part, options.grid) for part in parts]
    with TemporaryDirectory() as name:
        draft = Path(name)
        results = merge(parts, out)
        write_sweep_report(results, draft, options)
        if len(parts) > 1:
            replace(results, folder=draft).write()
        elif out.resolve() != results.folder.resolve():
            replace(results, folder=draft).write_table()
        if options.format and "png" not in options.format:
            for preview in draft.glob("*.png"):
                if "-img" not in preview.name:  # those are pictures within a PGF figure
                    preview.unlink()
        if arguments.supplement:
            drawn = [path for path in sorted(draft.iterdir()) if path.name not in _RESULTS]
            write_supplement(results, draft / "supplement.zip", drawn)
        _publish(draft, out, keeps_results=out.resolve() == folders[0].resolve())
    if results.partial:
        warnings.warn(caveats(results)[0], stacklevel=1)
    print(out / "report.html")
    return 0


def _of_grid(results: "Results", grid: str) -> "Results":
    """Chosen before merging, where a fit that two folders share keeps only its first grid."""
    kept = [record for record in results.records if record["row"].get("grid") in (grid, None)]
    return replace(results, records=kept)


def _destination(parts: list["Results"], out: Path | None) -> Path:
    """A folder in which the report mixes with no other run."""
    for part in parts:
        if not any(part.fit_keys):
            raise InputError(f"{part.folder} holds no fits. See its own report.html.")
    if out is not None and os.path.lexists(out) and not out.is_dir():
        raise InputError(f"{out} is a file. Give --out a folder.")
    first = parts[0].folder
    if len(parts) == 1 and (out is None or out.resolve() == first.resolve()):
        if "grid" in parts[0].table and "run.json" not in _earlier(first):
            raise InputError(
                f"{first} holds a target of the workflow, which writes its own report.html. "
                "Add --out FOLDER to report on it elsewhere."
            )
        return first
    if out is None:
        raise InputError("Several folders are merged into a new one. Add --out FOLDER.")
    if len(parts) > 1 and any(out.resolve().is_relative_to(p.folder.resolve()) for p in parts):
        raise InputError(f"{out} lies in a folder that is being merged. Give --out a new folder.")
    _refuse_to_lose(out, _RESULTS)
    if len(parts) == 1 and "run.json" in _earlier(out):
        raise InputError(f"{out} holds merged results, which would be lost. Choose another --out.")
    return out


def _earlier(out: Path) -> list[str]:
    """The files of the last report in this folder that nobody has changed since."""
    return [name for name, key in contents.drawn_files(out).items() if not key]


def _refuse_to_lose(out: Path, names: Iterable[str]) -> None:
    ours = [*_earlier(out), *[contents.CONTENTS_FILE] * contents.has_contents(out)]
    for name in sorted(set(names) - set(ours)):
        if os.path.lexists(out / name):
            raise InputError(
                f"{out / name} would be lost: no report wrote it, or it was edited since. "
                "Move it away, or choose another --out."
            )


def _publish(draft: Path, out: Path, keeps_results: bool) -> None:
    """Put the draft in the place of the last report, whose files are the only ones to go."""
    new = {path.name: [contents.file_hash(path)] for path in sorted(draft.iterdir())}
    _refuse_to_lose(out, [*new, contents.CONTENTS_FILE])
    old = {
        name: [contents.file_hash(out / name)] for name in _earlier(out) if (out / name).exists()
    }
    # If the command is stopped here, each file is known in both of its versions.
    both = {name: old.get(name, []) + new.get(name, []) for name in old | new}
    contents.start_contents(out, None, both)
    for name in new:
        with replacing(out / name) as scratch:
            shutil.copyfile(draft / name, scratch)
    kept = {name: old[name] for name in _RESULTS if keeps_results and name in old} | new
    contents.remove_drawn(out, old.keys() - kept.keys())
    contents.start_contents(out, None, kept)


class _Where(argparse.Action):
    def __call__(self, parser: Any, namespace: Any, text: Any, option_string: Any = None) -> None:
        key, equals, values = text.partition("=")
        if not equals:
            parser.error(f"--where takes KEY=VALUE, such as delta=0.05, not {text!r}")
        where = namespace.where = namespace.where or {}
        where.setdefault(key.strip(), []).extend(values.strip("[]").split(","))


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="selfbound report",
        description="Turn folders of results into tables, figures and report.html. Only fits that "
        "differ in nothing but seed and draw are averaged. Prints the path of the page.",
    )
    add = parser.add_argument
    add(
        "folders",
        type=Path,
        nargs="+",
        metavar="FOLDER",
        help="of a sweep or a target; several are merged",
    )
    add("--out", type=Path, help="where to write (default: the FOLDER of a single sweep)")
    add(
        "--supplement",
        action="store_true",
        help="also write supplement.zip: the report, the records, and your own configs and code",
    )
    add = parser.add_argument_group("which fits").add_argument
    add("--grid", metavar="NAME", help="of a target, only this grid")
    add(
        "--where",
        action=_Where,
        metavar="KEY=A,B",
        help="only these values, in this order; may be repeated",
    )
    add = parser.add_argument_group("tables").add_argument
    many: dict[str, Any] = {"action": "append"}
    add(
        "--rows",
        metavar="KEY,KEY",
        help="settings down the side of table1 (default: dataset)",
        **many,
    )
    add("--columns", metavar="KEY,KEY", help="settings across its top (default: algorithm)", **many)
    add("--title", metavar="TEXT", help="its title")
    add("--spread", metavar="{interval,sd}", help="what follows ± (default: interval)")
    add(
        "--level", metavar="P", help="of the tests; intervals have confidence 1 - P (default: 0.05)"
    )
    add("--digits", metavar="N", help="decimals (default: 3 in table1, else 4)")
    add = parser.add_argument_group("figures").add_argument
    add("--pairs", metavar="A:B,A:C", help="the algorithms that figure1 compares", **many)
    add("--axes", metavar="{sqrt,linear}", help="of figure1 (default: sqrt)")
    add("--size", metavar="W[xH]", help="of each figure, in inches")
    add("--style", metavar="FILE", help="a matplotlib style file")
    add("--format", metavar="F,F", help="of pdf, png, svg and pgf (default: pdf,png)", **many)
    add(
        "--no-banner",
        dest="banner",
        action="store_false",
        help="say that settings were changed, or the run is partial, in the notes but not above "
        "each figure",
    )
    return parser
