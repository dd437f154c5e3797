"""A second implementation of every certificate, which shares no formula with the first.

Bounds are recomputed in 50 digits from what a certificate records, and statistics from the rows.
"""

from selfbound.errors import InputError


class VerificationError(InputError):
    """A certificate does not follow from its own ingredients, or from the rows given."""


class OtherRowsError(VerificationError):
    """The rows given are not the certified ones, which says nothing against the certificate."""

    def __init__(self, difference: str) -> None:
        super().__init__(
            f"These are not the certified rows: {difference}. Give exactly the rows that the "
            "certificate was made from, in their order."
        )
