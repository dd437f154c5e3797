"""The certificate: what it records, how it is built and stored, and how it reads."""

from selfbound.core.certificate.codec import FORMAT, checksum
from selfbound.core.certificate.draft import Draft, round_up
from selfbound.core.certificate.record import Certificate
from selfbound.core.certificate.sentences import percent

__all__ = ["FORMAT", "Certificate", "Draft", "checksum", "percent", "round_up"]
