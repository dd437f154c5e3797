"""``--require``: whether a certificate is good enough, as an exit status."""

import argparse
from collections.abc import Sequence
from contextlib import suppress
from typing import TYPE_CHECKING, Any, NamedTuple

from selfbound.errors import InputError
from selfbound.tool.cli import FALLS_SHORT, say

if TYPE_CHECKING:
    from selfbound.core.certificate import Certificate

# Each quantity, and the flag that has it certified.
_QUANTITIES = {
    "error": "",
    **dict.fromkeys(("sensitivity", "specificity", "precision"), "positive"),
    **dict.fromkeys(("coverage", "answered_error"), "max_error"),
    "error_difference": "against",
}


class Requirement(NamedTuple):
    """A limit on a claim about all cases, or about each subgroup of ``column``."""

    quantity: str
    column: str | None
    limit: float

    @classmethod
    def parse(cls, text: str) -> "Requirement":
        name, _, number = text.rpartition("=")
        typed, _, column = (name or "error").partition(":")
        quantity = typed.strip().lower().replace("-", "_")
        if quantity not in _QUANTITIES:
            raise argparse.ArgumentTypeError(
                f"{typed!r} is no claim. Write a number, or CLAIM=NUMBER with one of "
                f"{', '.join(_QUANTITIES)}"
            )
        lowest = -1 if quantity == "error_difference" else 0
        with suppress(ValueError):
            if lowest < float(number) < 1:
                return cls(quantity, column.strip() or None, float(number))
        raise argparse.ArgumentTypeError(
            f"must lie strictly between {lowest} and 1, and {number!r} does not. 0.1 is an error "
            "of at most 10%; other claims are named, as in sensitivity=0.9 or error_difference=0"
        )

    def is_by(self, column: str) -> bool:
        return column.casefold() == (self.column or "").casefold()

    def claims_in(self, certificate: "Certificate") -> list[dict[str, Any]]:
        plain = {"quantity": "error", "where": {}, "side": "at most", "bound": certificate.bound}
        return [
            claim
            for claim in certificate.claims or [plain]
            if claim["quantity"] == self.quantity and self.is_by(next(iter(claim["where"]), ""))
        ]


def add_flag(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--require",
        type=Requirement.parse,
        action="append",
        default=[],
        metavar="LIMIT",
        help=f"exit with status {FALLS_SHORT} unless the certified error is at most this. Name "
        "another claim as sensitivity=0.9, or each subgroup's as sensitivity:COLUMN=0.8 "
        "(repeatable)",
    )


def check_asked(arguments: argparse.Namespace) -> None:
    """Refuse, before the work, a limit on a claim that these flags will not certify."""
    for wanted in arguments.require:
        flag = _QUANTITIES[wanted.quantity]
        if flag and not hasattr(arguments, flag):
            raise InputError(f"--require {wanted.quantity} is for `selfbound certify --{flag}`.")
        if flag and getattr(arguments, flag) is None:
            raise InputError(f"--require {wanted.quantity} needs --{flag.replace('_', '-')}.")
        if wanted.column and not any(map(wanted.is_by, arguments.by or [])):
            raise InputError(f"--require by {wanted.column!r} needs --by {wanted.column}.")


def judge(certificate: "Certificate", requirements: Sequence[Requirement]) -> list[dict[str, Any]]:
    """For each requirement, whether it is ``met``, and the weakest claim that it is about."""
    columns = [entry["column"] for entry in certificate.question.get("by", [])]
    verdicts = []
    for wanted in requirements:
        if not wanted._replace(column=None).claims_in(certificate):
            held = dict.fromkeys(claim["quantity"] for claim in certificate.claims)
            raise InputError(
                f"--require: the certificate says nothing of the {wanted.quantity}. It bounds: "
                f"{', '.join(held or ['error'])}."
            )
        if wanted.column and not any(map(wanted.is_by, columns)):
            raise InputError(
                f"--require: the certificate has no claims by {wanted.column!r}. Make it with --by."
            )
        weakest = max(wanted.claims_in(certificate), key=_weakness, default=None)
        met = weakest and _weakness(weakest) <= _weakness(weakest | {"bound": wanted.limit})
        claim = weakest and {key: weakest[key] for key in ("quantity", "where", "side", "bound")}
        verdicts.append(wanted._asdict() | {"met": bool(met), "claim": claim})
    return verdicts


def _weakness(claim: dict[str, Any]) -> float:
    return float(claim["bound"] if claim["side"] == "at most" else -claim["bound"])


def status(verdicts: Sequence[dict[str, Any]]) -> int:
    return 0 if all(verdict["met"] for verdict in verdicts) else FALLS_SHORT


def announce(certificate: "Certificate", verdicts: Sequence[dict[str, Any]]) -> int:
    """Say how each requirement fared, and return the exit status."""
    from selfbound.core.certificate.wording import limit, short_name

    for verdict in verdicts:
        if claim := verdict["claim"]:
            found = (
                f"the {short_name(claim)} is certified {limit(claim)}, and {claim['side']} "
                f"{verdict['limit'] * 100:.10g}% is required"
            )
            found += ". It is the weakest subgroup that has a claim" * bool(claim["where"])
        else:
            found = f"no subgroup of {verdict['column']!r} is large enough for a claim"
        say(f"requirement {'met' if verdict['met'] else 'NOT met'}: {found}.")
    if [verdict["quantity"] for verdict in verdicts] == ["error"] and certificate.claims[1:]:
        say("only that claim was required. --require CLAIM=LIMIT sets a limit on another.")
    return status(verdicts)
