"""``verify``: from a certificate in any of its forms to a verdict."""

import json
import os
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from selfbound.core.certificate import FORMAT, Certificate, percent
from selfbound.core.certificate.formats import CERTIFICATE
from selfbound.core.verification import VerificationError
from selfbound.core.verification.fields import Fields, require
from selfbound.core.verification.recompute import recompute
from selfbound.core.verification.recount import recheck_votes
from selfbound.core.votes.metadata import Metadata
from selfbound.errors import InputError
from selfbound.tool.model_file import folders

# Ten times what a certificate over the most voters allowed takes.
_MAX_BYTES = 2**28
_AGAINST_ROWS = ("the fingerprints", "the statistics")
_PREDICTIONS_ONLY = "the predictions in place of the model"


@dataclass(frozen=True, repr=False)
class Verification:
    """A certificate that passed. ``bound`` is its raw bound, recomputed."""

    certificate: Certificate
    bound: float
    checked: tuple[str, ...]

    def against_rows(self) -> "Verification":
        return replace(self, checked=self.checked + _AGAINST_ROWS)

    def __str__(self) -> str:
        certificate, others = self.certificate, len(self.certificate.claims) - 1
        follows = f"and {others:,} further claims follow" if others > 0 else "follows"
        how = "by separate code" if certificate.subjects else "in 50 digits"
        verdict = (
            f"Verified: the bound of {percent(certificate.bound)} {follows} from the certificate's "
            f"ingredients, recomputed {how}."
        )
        if _PREDICTIONS_ONLY in self.checked:
            return (
                f"{verdict} The rows match its statistics. Only the predictions could be compared: "
                "the model's own fingerprint differs, as it does once such a model was saved."
            )
        if _AGAINST_ROWS[0] in self.checked:
            return f"{verdict} The rows match its fingerprints and its statistics."
        return f"{verdict} Its statistics were taken on trust, as no rows were given."

    def __repr__(self) -> str:
        return f"<{self}>"


def verify(
    certificate: Any,
    rows: Any = None,
    y: Any = None,
    *,
    model: Any = None,
    oob_mask: Any = None,
    classes: Any = None,
    abstain: Any = None,
    groups: Any = None,
    time: Any = None,
    by: Any = None,
) -> Verification:
    """Recompute a certificate by separate code, and raise a ``ValueError`` if it does not hold.

    ``certificate`` is a ``Certificate``, its JSON, or the path of that. To recheck its statistics
    too, give the ``rows`` and ``y`` that it was made from: the votes, or with ``model`` the
    features. For two halves, give a pair of each. ``abstain`` is needed only where the rows hold
    another marker than the certificate records. Give ``groups``, ``time`` and ``by`` as the
    certificate got them.

    >>> import numpy as np, selfbound as sb
    >>> votes, y = np.zeros((100, 3)), np.zeros(100)
    >>> round(sb.verify(sb.certify(votes, y).to_json(), votes, y).bound, 4)
    0.0295
    """
    with_rows = y, model, oob_mask, classes, abstain, groups, time, by
    if rows is None and any(given is not None for given in with_rows):
        raise InputError("To recheck the statistics, give the rows and their labels y as well.")
    read = _read(certificate)
    checked = ["the checksum", "the split of δ", "the bound"] + ["the claims"] * bool(read.claims)
    alone = Verification(read, float(recompute(read)), tuple(checked))
    if rows is None:
        return alone
    n_rows = read.n_samples + Fields(read).fitted_rows if model is None else len(np.atleast_1d(y))
    metadata = Metadata.read(n_rows, groups, time, by)
    return with_rows_rechecked(
        alone, rows, y, metadata, model, oob_mask=oob_mask, classes=classes, abstain=abstain
    )


def with_rows_rechecked(
    alone: Verification, rows: Any, y: Any, metadata: Metadata, model: Any = None, **of_votes: Any
) -> Verification:
    certificate = alone.certificate
    if model is None and "scores" not in certificate.fingerprints:
        recheck_votes(certificate, rows, y, metadata=metadata, **of_votes)
    else:
        from selfbound.tool.recheck import recheck

        if not recheck(certificate, model, rows, y, metadata):
            alone = replace(alone, checked=(*alone.checked, _PREDICTIONS_ONLY))
    return alone.against_rows()


def _read(source: Any) -> Certificate:
    """What is no certificate is bad input; a certificate that was changed fails."""
    if isinstance(source, os.PathLike) or (isinstance(source, str) and _is_file_name(source)):
        return _read_file(Path(source))
    if isinstance(source, str | bytes):
        source = _parse(source)
    content = source.to_dict() if isinstance(source, Certificate) else source
    try:
        return Certificate.from_dict(content)
    except InputError as error:
        ours = isinstance(content, dict) and content.get("format") == FORMAT
        if ours and CERTIFICATE.reads(content):
            raise VerificationError(str(error)) from None
        raise


def _read_file(path: Path) -> Certificate:
    path = path / folders.CERTIFICATE if path.is_dir() else path
    folders.settle(path.parent)
    with path.open("rb") as file:
        certificate = _read(file.read(_MAX_BYTES + 1))
    if path.name == folders.CERTIFICATE and (path.parent / folders.MODEL).is_file():
        require(
            certificate.to_dict() == folders.certificate_in_model(path.parent),
            f"it belongs to another model than the {folders.MODEL} beside it",
        )
    return certificate


def _is_file_name(text: str) -> bool:
    return bool(text.strip()) and text.isprintable() and not text.lstrip().startswith(("{", "["))


def _parse(text: str | bytes) -> Any:
    if len(text) > _MAX_BYTES:
        raise InputError(f"This is not a certificate: it is over {_MAX_BYTES >> 20} MB long.")
    try:
        return json.loads(text, object_pairs_hook=_without_repeats)
    except VerificationError:
        raise
    except (ValueError, RecursionError) as error:
        raise InputError(f"This is not a certificate: it is not JSON ({error}).") from None


def _without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    """A parser keeps the last of two equal keys, while a person reads the first."""
    content = dict(pairs)
    require(len(content) == len(pairs), "it gives a field twice")
    return content
