"""The certificate that users hold: a bound, and every ingredient needed to recompute it."""

import json
from dataclasses import dataclass
from typing import Any

from selfbound.core.certificate import wording
from selfbound.core.certificate.codec import CERTIFICATE, FORMAT, sealed
from selfbound.core.certificate.ingredients import Ingredients
from selfbound.errors import InputError


@dataclass(frozen=True, kw_only=True, repr=False)
class Certificate(Ingredients):
    """With probability at least ``1 - delta``, the error of ``covers`` is at most ``bound``.

    The probability is over the draw of the ``n_samples`` certifying rows. ``delta_split`` lists
    everything that shares ``delta``, and ``spent`` names the share that this bound used.
    ``alternatives`` are other values, for information only.
    """

    def __str__(self) -> str:
        return wording.sentence(self)

    def __repr__(self) -> str:
        return f"<Certificate: {self}>"

    def to_dict(self) -> dict[str, Any]:
        stored = CERTIFICATE.write(vars(self))
        head = {"format": FORMAT, "format_version": stored["format_version"]}
        return sealed(head | {"bound": self.bound, "vacuous": self.vacuous} | stored)

    def to_json(self) -> str:
        return json.dumps(self.to_dict(), indent=2)

    @classmethod
    def from_json(cls, text: str | bytes) -> "Certificate":
        """Read a certificate and check that it is unaltered; ``verify`` checks that it is right."""
        try:
            content = json.loads(text)
        except (TypeError, ValueError, RecursionError) as error:
            raise InputError(f"This is not a certificate: it is not JSON ({error}).") from None
        return cls.from_dict(content)

    @classmethod
    def from_dict(cls, content: Any) -> "Certificate":
        if not isinstance(content, dict) or content.get("format") != FORMAT:
            raise InputError(f"This is not a certificate: its 'format' is not {FORMAT!r}.")
        values = CERTIFICATE.read(content, derived=("format", "bound", "vacuous", "checksum"))
        try:
            certificate = cls(**values)
            # Rendering touches every field, so it fails on one of the wrong type.
            intact = certificate.to_dict() == content and bool(certificate.to_html())
        except (
            ArithmeticError,
            AttributeError,
            LookupError,
            RecursionError,
            TypeError,
            ValueError,
        ):
            intact = False
        if not intact:
            raise InputError("The certificate was altered or damaged. Get the original again.")
        return certificate

    def to_html(self) -> str:
        """A fragment for a page or a notebook."""
        return wording.html(self)

    _repr_html_ = to_html
