"""The certificate: what it records, how it is built and stored, and how it reads."""

from selfbound.certificate.codec import FORMAT, checksum
from selfbound.certificate.draft import Draft, round_up
from selfbound.certificate.record import Certificate
from selfbound.certificate.sentences import percent

__all__ = ["FORMAT", "Certificate", "Draft", "checksum", "percent", "round_up"]
