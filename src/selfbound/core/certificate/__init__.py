"""The certificate: what it records, how it is built and stored, and how it reads."""

from selfbound.core.certificate.formats import FORMAT, checksum
from selfbound.core.certificate.record import (
    CHOSEN_BEFORE,
    INDEPENDENT,
    UNSEEN,
    Certificate,
    Draft,
    Ingredients,
    lowest,
    round_up,
)
from selfbound.core.certificate.wording import percent

__all__ = [
    "CHOSEN_BEFORE",
    "FORMAT",
    "INDEPENDENT",
    "UNSEEN",
    "Certificate",
    "Draft",
    "Ingredients",
    "checksum",
    "lowest",
    "percent",
    "round_up",
]
