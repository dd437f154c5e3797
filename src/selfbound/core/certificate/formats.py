"""The keys of each stored version of a certificate and of a vote.

They are listed here, and not read off the classes, so that a class can gain a field while stored
files keep their checksum. The keys of a released version never change.
"""

import hashlib
import json
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from selfbound.errors import InputError

FORMAT = "selfbound.certificate"


@dataclass(frozen=True)
class Codec:
    """Version 1 has all of ``first``. Version 2 also has those of ``added`` that are in use."""

    name: str
    first: tuple[str, ...]
    added: tuple[str, ...]

    def write(self, values: Mapping[str, Any]) -> dict[str, Any]:
        """In the oldest version that can hold ``values``, so that older readers still open it."""
        used = [key for key in self.added if values[key] not in (None, [], {})]
        stored = {key: values[key] for key in (*self.first, *used)}
        return {"format_version": 2 if used else 1, **stored}

    def reads(self, content: Mapping[str, Any]) -> bool:
        return content.get("format_version") in (1, 2)

    def read(self, content: Mapping[str, Any], derived: tuple[str, ...] = ()) -> dict[str, Any]:
        """The stored values. An unknown key is refused: it could change what is claimed."""
        version = content.get("format_version")
        if not self.reads(content):
            raise InputError(
                f"The {self.name} has format version {version!r}, and this selfbound reads 1 "
                "and 2. Upgrade selfbound."
            )
        known = self.first + (self.added if version == 2 else ())
        for keys, fault in (
            (content.keys() - {"format_version", *known, *derived}, "has the unknown key"),
            ({*self.first} - content.keys(), "lacks the key"),
        ):
            if keys:
                raise InputError(
                    f"The {self.name} was altered or damaged: it {fault} "
                    f"{min(map(str, keys))!r:.40}. Get the original again."
                )
        return {key: content[key] for key in known if key in content}


CERTIFICATE = Codec(
    "certificate",
    first=(
        *("raw_bound", "method", "delta", "n_samples", "covers", "delta_split", "spent"),
        *("statistics", "parameters", "weights", "prior", "assumptions", "statements"),
        *("fingerprints", "alternatives", "class_bounds", "versions"),
    ),
    added=("claims", "question", "subjects", "period", "split", "tie_order", "abstention"),
)
VOTE = Codec(
    "vote",
    first=(
        *("weights", "classes", "certificate", "negations", "alpha", "first_half"),
        *("voter_names", "solver", "converged", "details"),
    ),
    added=("abstain",),
)


def checksum(content: dict[str, Any]) -> str:
    """Reveals a changed field. It is no signature: anyone can recompute it."""
    signed = {key: value for key, value in content.items() if key != "checksum"}
    # Other JSON tools write 1.0 as 1, which is no change.
    signed = json.loads(json.dumps(signed), parse_int=float)
    return hashlib.sha256(json.dumps(signed, sort_keys=True).encode()).hexdigest()


def sealed(content: dict[str, Any]) -> dict[str, Any]:
    """As plain JSON values, with their checksum."""
    plain = json.loads(json.dumps(content, default=_plain, allow_nan=False))
    return {**plain, "checksum": checksum(plain)}


def _plain(value: Any) -> Any:
    return value.tolist() if isinstance(value, np.generic | np.ndarray) else str(value)
