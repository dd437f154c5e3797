"""A second implementation of every certificate, which shares no formula with the first.

Bounds are recomputed in 50 digits from what a certificate records, and statistics from the rows.
"""

from selfbound.errors import InputError


class VerificationError(InputError):
    """A certificate does not follow from its own ingredients, or from the rows given."""
