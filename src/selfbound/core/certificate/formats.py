"""The stored versions of a certificate and of a vote, and the migrations between them.

The keys are listed here, and not read off the classes, since those of a released version never
change. Only the newest version is written.
"""

import hashlib
import json
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from selfbound.errors import InputError

FORMAT = "selfbound.certificate"
VERSIONS = (1, 2, 3)

Values = dict[str, Any]


@dataclass(frozen=True)
class Format:
    """``required`` and ``optional`` hold the keys that each version added.

    An optional key is left out where it is empty. ``migrations[v]`` turns the values of version
    ``v - 1`` into those of ``v``.
    """

    name: str
    required: dict[int, tuple[str, ...]]
    optional: dict[int, tuple[str, ...]]
    migrations: dict[int, Callable[[Values], Values]] = field(default_factory=dict)

    def keys(self, version: int = VERSIONS[-1]) -> tuple[list[str], list[str]]:
        """The required and the optional keys of a version."""
        required, optional = (
            [key for since, keys in added.items() if since <= version for key in keys]
            for added in (self.required, self.optional)
        )
        return required, optional

    def write(self, values: Mapping[str, Any]) -> Values:
        required, optional = self.keys()
        used = [key for key in optional if values[key] not in (None, [], {})]
        return {"format_version": VERSIONS[-1]} | {key: values[key] for key in (*required, *used)}

    def reads(self, content: Mapping[str, Any]) -> bool:
        return content.get("format_version") in VERSIONS

    def read(self, content: Mapping[str, Any], derived: tuple[str, ...] = ()) -> Values:
        """The values, as the newest version has them.

        An unknown key is refused: it could change what is claimed.
        """
        version = content.get("format_version")
        if version not in VERSIONS:
            raise InputError(
                f"The {self.name} has format version {version!r:.40}, and this selfbound reads "
                f"{VERSIONS[0]} to {VERSIONS[-1]}. Upgrade selfbound."
            )
        required, optional = self.keys(version)
        known = [*required, *optional]
        for keys, fault in (
            (content.keys() - {"format_version", *known, *derived}, "has the unknown key"),
            ({*required} - content.keys(), "lacks the key"),
        ):
            if keys:
                raise self.damaged(f": it {fault} {min(map(str, keys))!r:.40}")
        values = {key: content[key] for key in known if key in content}
        try:
            for later, migrate in self.migrations.items():
                values = migrate(values) if later > version else values
        except TypeError:
            raise self.damaged() from None
        return values

    def damaged(self, how: str = "") -> InputError:
        return InputError(f"The {self.name} was altered or damaged{how}. Get the original again.")


def _certificate_2_to_3(values: Values) -> Values:
    """The kind was left to be inferred, and two statements stood only among the assumptions."""
    if "scores" in values["fingerprints"]:
        kind = "score"
    elif values["covers"] == "model":
        kind = "model"
    else:
        kind = "fit" if "model" in values["fingerprints"] else "panel"
    in_prose = {
        "by_values": "The values of the subgroups were listed before these rows were seen.",
        "thresholds": "The candidate thresholds were listed before these rows were seen.",
    }
    stated = {name: True for name, text in in_prose.items() if text in values["assumptions"]}
    return values | {"kind": kind, "statements": values["statements"] | stated}


CERTIFICATE = Format(
    "certificate",
    required={
        3: ("kind",),
        1: (
            *("raw_bound", "method", "delta", "n_samples", "covers", "delta_split", "spent"),
            *("statistics", "parameters", "weights", "prior", "assumptions", "statements"),
            *("fingerprints", "alternatives", "class_bounds", "versions"),
        ),
    },
    optional={
        2: ("claims", "question", "subjects", "period", "split", "tie_order", "abstention"),
        3: ("classes", "distinct_rows"),
    },
    migrations={3: _certificate_2_to_3},
)
VOTE = Format(
    "vote",
    required={
        1: (
            *("weights", "classes", "certificate", "negations", "alpha", "first_half"),
            *("voter_names", "solver", "converged", "details"),
        )
    },
    optional={2: ("abstain",), 3: ("fallback", "dawid_skene", "withheld")},
)


def checksum(content: Mapping[str, Any]) -> str:
    """Reveals a changed field. It is no signature: anyone can recompute it."""
    signed = {key: value for key, value in content.items() if key != "checksum"}
    # Other JSON tools write 1.0 as 1, which is no change.
    signed = json.loads(json.dumps(signed), parse_int=float)
    return hashlib.sha256(json.dumps(signed, sort_keys=True).encode()).hexdigest()


def sealed(content: Values) -> Values:
    """As plain JSON values, with their checksum."""
    plain = json.loads(json.dumps(content, default=_plain, allow_nan=False))
    return {**plain, "checksum": checksum(plain)}


def _plain(value: Any) -> Any:
    return value.tolist() if isinstance(value, np.generic | np.ndarray) else str(value)
