"""``selfbound verify FOLDER``: recompute every certificate in a folder of results."""

import argparse
import csv
import io
import json
import math
from collections import Counter
from pathlib import Path
from typing import Any

import selfbound as sb
from selfbound.errors import InputError
from selfbound.experiments import load_results
from selfbound.experiments.fits.selection import OTHER_CANDIDATES
from selfbound.experiments.results import repeats
from selfbound.experiments.results.folder import TABLE_FILE, Results
from selfbound.experiments.results.records import Record
from selfbound.rendering.escaping import spreadsheet_text, visible_text
from selfbound.reports.provenance import caveats

FAILED = 1


def main(argv: list[str]) -> int:
    arguments = _parser().parse_args(argv)
    folder = arguments.folder
    if folder.is_file() and folder.name == TABLE_FILE:
        folder = folder.parent
    if arguments.config_dir and not arguments.votes:
        raise InputError("--config-dir is for growing your own voters again. Add --votes.")
    results = load_results(folder, config_dir=arguments.config_dir)
    verdict = verify_results(results, arguments.votes)
    print(json.dumps(verdict) if arguments.json else visible_text(_in_words(verdict)))
    return 0 if verdict["verified"] else FAILED


def verify_results(results: Results, with_votes: bool = False) -> dict[str, Any]:
    """The verdict that ``--json`` prints."""
    problems, unverified, n_certificates = [], Counter[str](), 0
    recomputed: dict[str, Any] = {}  # grids may share a fit
    for index, record in enumerate(results.records):
        row = record["row"]
        if not results.fit_keys[index]:
            unverified["no fit"] += 1
        elif row["status"] != "ok":
            unverified["the fit failed"] += 1
        elif not row["certified"]:
            unverified[row["protocol"] or "no certificate"] += 1
        else:
            n_certificates += 1
            try:
                _check(results, index, recomputed)
                if with_votes:
                    _check_against_votes(results, index)
            except ValueError as error:
                problems.append(f"Row {index}, {repeats.describe(record)}: {error}")
    table = _table_of(results)
    problems += _table_problems(results, table) if table else []
    problems += ["No row has a certificate."] * (not n_certificates)
    unchecked = ["the statistics and the test risks, without --votes"] * (not with_votes)
    unchecked += [f"{TABLE_FILE}, which is absent"] * (not table)
    statements = [text for each in recomputed.values() for text in getattr(each, "statements", ())]
    return {
        "verified": not problems,
        "certificates": n_certificates,
        "problems": problems,
        "rows_without_certificate": dict(unverified),
        "not_checked": [
            *unchecked,
            "the other columns, and the tables and figures",
        ],
        "notes": [*caveats(results), *dict.fromkeys(statements)],
    }


def _check(results: Results, index: int, recomputed: dict[str, Any]) -> None:
    """The row's certificate follows from its ingredients, and the row says what it says."""
    record = results.records[index]
    row, stored = record["row"], record.get("certificate")
    if not stored or stored != (record.get("vote") or {}).get("certificate"):
        raise ValueError("it is called certified, but has no certificate, or another than its vote")
    results.vote(index)  # refuses weights that are not the certificate's
    if (text := json.dumps(stored)) not in recomputed:
        recomputed[text] = sb.verify(stored)
    certificate = recomputed[text].certificate
    claimed = {"bound": certificate.raw_bound, "m": certificate.n_samples}
    claimed |= {"method": certificate.method, "covers": certificate.covers}
    for column, value in claimed.items():
        if not _same(row[column], value):
            raise ValueError(f"its {column} is {row[column]}, and its certificate's is {value}")
    # The lowest of several candidates holds at the sum of their δ.
    own = [share for name, share in certificate.delta_split.items() if name != OTHER_CANDIDATES]
    spent = max(certificate.delta, math.fsum(own) * _candidates(record))
    if spent > row["delta"] * (1 + 1e-12) or row["delta"] != record["settings"]["delta"]:
        raise ValueError(f"its δ is {row['delta']}, but its certificate holds at δ = {spent:g}")


def _candidates(record: Record) -> int:
    return math.prod(map(len, repeats.selected_keys(record).values()))


def _check_against_votes(results: Results, index: int) -> None:
    votes, certificate = results.votes(index), results.vote(index).certificate  # checks test_risk
    rows: Any = votes.votes, votes.y
    if (middle := votes.first_half) is not None:
        half = votes.votes.shape[1] // 2
        rows = (votes.votes[:middle, :half], votes.votes[middle:, half:])
        rows = rows, (votes.y[:middle], votes.y[middle:])
    given = {"oob_mask": votes.oob_mask, "classes": votes.classes, "abstain": votes.abstain}
    sb.verify(certificate, *rows, **given)


def _table_of(results: Results) -> Path | None:
    """A sweep's table has the second name where a file of the user's had the first."""
    paths = (results.folder / name for name in ("results.selfbound.csv", TABLE_FILE))
    return next(filter(Path.is_file, paths), None)


def _table_problems(results: Results, path: Path) -> list[str]:
    """People read the table and not the records, so it must say the same."""
    text = path.read_text("utf-8-sig", errors="replace")
    lines = list(csv.DictReader(io.StringIO(text, newline="")))
    if len(lines) != len(results.records):
        return [f"{path} has {len(lines)} rows, and the records have {len(results.records)}."]
    return [
        f"Row {index} of {path}: {column} is {line.get(column)!r}, and its record has {value!r}."
        for index, (line, record) in enumerate(zip(lines, results.records, strict=True))
        for column, value in record["row"].items()
        if not isinstance(value, dict | list) and not _is_printed(value, line.get(column) or "")
    ]


def _is_printed(value: Any, cell: str) -> bool:
    if isinstance(value, bool | str | None):
        return cell in ("" if value is None else str(value), spreadsheet_text(str(value)))
    try:
        return _same(float(cell), value)
    except ValueError:
        return False


def _same(first: Any, second: Any) -> bool:
    if isinstance(first, float) and isinstance(second, int | float):
        return math.isclose(first, second, rel_tol=1e-12)
    return bool(first == second)


def _in_words(verdict: dict[str, Any]) -> str:
    if verdict["verified"]:
        lines = [
            f"Verified: each certificate ({verdict['certificates']:,}) follows from its "
            "ingredients, recomputed by separate code, and gives the bound of its row."
        ]
    else:
        lines = ["Not verified.", *verdict["problems"]]
    lines += [
        f"Rows with no certificate to verify: {count:,} ({reason})."
        for reason, count in verdict["rows_without_certificate"].items()
    ]
    return "\n".join(
        [*lines, *verdict["notes"], f"Not checked: {'; '.join(verdict['not_checked'])}."]
    )


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="selfbound verify",
        description="Recompute each certificate in a folder of results, and hold it against its "
        "row and results.csv. The exit status is 1 if anything disagrees.",
    )
    add = parser.add_argument
    add("folder", type=Path, metavar="FOLDER", help="of a sweep, a target or a merge")
    add(
        "--votes",
        action="store_true",
        help="also recheck the statistics and test risks against the votes. This needs the data, "
        "and runs the code that the records' settings name, so use it on results that you trust",
    )
    add("--config-dir", type=Path, metavar="FOLDER", help="with the modules of your own voters")
    add("--json", action="store_true", help="print the verdict as JSON")
    return parser
