"""``verify``: from a certificate in any of its forms to a verdict."""

import json
import os
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from selfbound.core.certificate import FORMAT, Certificate, percent, wording
from selfbound.core.certificate.formats import CERTIFICATE
from selfbound.core.verification import VerificationError
from selfbound.core.verification.fields import Fields, require
from selfbound.core.verification.recompute import recompute
from selfbound.core.verification.recount_votes import recheck_votes
from selfbound.core.votes.metadata import Metadata
from selfbound.errors import InputError
from selfbound.tool.model_file import folders

# Ten times what a certificate over the most voters allowed takes.
_MAX_BYTES = 2**28
_AGAINST_ROWS = ("the fingerprints", "the statistics")
_PREDICTIONS_ONLY = "the predictions in place of the model"


@dataclass(frozen=True, repr=False)
class Verification:
    """A certificate that passed ``verify``. ``str`` gives the verdict in words.

    Attributes
    ----------
    certificate : Certificate
        The certificate, as it was read.
    bound : float
        Its raw bound, recomputed.
    checked : tuple of str
        What was checked.
    unchecked : tuple of str
        What was not, and so is still taken on trust.
    statements : tuple of str
        What the user asserted to get the certificate, with the signs that this overrode.
    """

    certificate: Certificate
    bound: float
    checked: tuple[str, ...]

    @property
    def statements(self) -> tuple[str, ...]:
        return tuple(wording.statements(self.certificate))

    @property
    def unchecked(self) -> tuple[str, ...]:
        certificate, with_rows = self.certificate, _AGAINST_ROWS[0] in self.checked
        trained = certificate.kind == "fit" or certificate.method in ("stacked", "dawid_skene")
        units = "subjects" if certificate.subjects else "rows"
        unchecked = {
            "the statistics": not with_rows,
            "the model itself": _PREDICTIONS_ONLY in self.checked,
            f"that the {units} are independent, unseen and like the cases to come": True,
            "that no other run was tried": True,
            "the training, which is not repeated": trained,
            "the user's statements": bool(self.statements),
            "any page that shows the certificate, such as report.html": True,
        }
        return tuple(name for name, applies in unchecked.items() if applies)

    def against_rows(self, *, same_model: bool = True) -> "Verification":
        instead = () if same_model else (_PREDICTIONS_ONLY,)
        return replace(self, checked=self.checked + instead + _AGAINST_ROWS)

    def __str__(self) -> str:
        certificate, others = self.certificate, len(self.certificate.claims) - 1
        follows = (
            f"and {wording.counted(others, 'further claim')} follow" if others > 0 else "follows"
        )
        in_floats = (
            certificate.subjects or certificate.distinct_rows or "against" in certificate.question
        )
        verdict = (
            f"Verified: the bound of {percent(certificate.bound)} {follows} from the certificate's "
            f"ingredients, recomputed {'by separate code' if in_floats else 'in 50 digits'}."
        )
        if _PREDICTIONS_ONLY in self.checked:
            rows = (
                "The rows match its statistics. Only the predictions could be compared: the "
                "model's own fingerprint differs, as it does once such a model was saved."
            )
        elif _AGAINST_ROWS[0] in self.checked:
            rows = "The rows match its fingerprints and its statistics."
        else:
            rows = "Its statistics were taken on trust, as no rows were given."
        unchecked = f"Not checked: {'; '.join(self.unchecked)}."
        return "\n".join([f"{verdict} {rows}", *self.statements, unchecked])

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
    against: Any = None,
) -> Verification:
    """Recompute a certificate by separate code, and given its rows, its statistics too.

    Parameters
    ----------
    certificate : Certificate, JSON text, dict or path
        The certificate, or the folder of a saved model.
    rows, y : array-like or table, optional
        What it was made from: the votes or the scores, or with ``model`` the features, and the
        true labels. For a classifier, give all the rows that ``fit`` got. For two halves, give a
        pair of each.
    model : object, function or dict, optional
        The classifier or the model that was certified.
    oob_mask, classes, groups, time, by, against : optional
        As the certificate got them.
    abstain : str or number, optional
        Needed only where the rows hold another marker than the certificate records.

    Returns
    -------
    Verification
        With what was ``checked`` and ``unchecked``, and the user's ``statements``.

    Raises
    ------
    ValueError
        If the certificate does not hold, naming the first mismatch, or the rows are other rows.

    Examples
    --------
    >>> import numpy as np, selfbound as sb
    >>> votes, y = np.zeros((100, 3)), np.zeros(100)
    >>> round(sb.verify(sb.certify(votes, y).to_json(), votes, y).bound, 4)
    0.0295
    """
    with_rows = y, model, oob_mask, classes, abstain, groups, time, by, against
    if rows is None and any(given is not None for given in with_rows):
        raise InputError("To recheck the statistics, give the rows and their labels y as well.")
    read = _read(certificate)
    checked = ["the checksum", "the split of δ", "the bound"] + ["the claims"] * bool(read.claims)
    alone = Verification(read, float(recompute(read)), tuple(checked))
    if rows is None:
        return alone
    n_rows = read.n_samples + Fields(read).fitted_rows if model is None else len(np.atleast_1d(y))
    metadata = Metadata.read(n_rows, groups, time, by)
    if model is not None:
        from selfbound.tool.models import compared_with
        from selfbound.tool.rule import chosen_model

        model, metadata = chosen_model(read, model), compared_with(against, rows, y, metadata)
    else:
        metadata = metadata.comparing(against)
    return with_rows_rechecked(
        alone, rows, y, metadata, model, oob_mask=oob_mask, classes=classes, abstain=abstain
    )


def with_rows_rechecked(
    alone: Verification,
    rows: Any,
    y: Any,
    metadata: Metadata,
    model: Any = None,
    **of_votes: Any,
) -> Verification:
    certificate = alone.certificate
    if model is None and certificate.kind != "score":
        recheck_votes(certificate, rows, y, metadata=metadata, **of_votes)
    else:
        from selfbound.tool.recheck import recheck

        return alone.against_rows(same_model=recheck(certificate, model, rows, y, metadata))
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
            certificate.to_dict() == _read(folders.certificate_in_model(path.parent)).to_dict(),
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
