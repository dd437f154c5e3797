"""A model's plain values, from each released version of the format to the next."""

import hashlib
import json
from dataclasses import asdict
from typing import Any

import numpy as np

from selfbound.errors import InputError
from selfbound.files import require_keys
from selfbound.tool.guards.row_hashes import Known

FORMAT = "selfbound.model"
FORMAT_VERSION = 3

_KEYS_1 = (
    *("format", "format_version", "scikit-learn", "settings", "attributes"),
    *("n_features", "feature_names", "oob_mask", "vote", "panel"),
)
_KEYS_2 = (*_KEYS_1, "reader", "split", "seen")
ATTRIBUTES = ("algorithm_", "voter_names_", "n_voter_rows_", "certifying_rows_", "classes_")


class UnknownVersionError(InputError):
    """A later release wrote it, or something else did."""


def require_known(content: dict[str, Any]) -> None:
    if content["format"] != FORMAT or content["format_version"] not in (*_STEPS, FORMAT_VERSION):
        raise UnknownVersionError(f"it is in no known version of {FORMAT}")


def migrated(content: dict[str, Any]) -> dict[str, Any]:
    require_known(content)
    while (version := content["format_version"]) < FORMAT_VERSION:
        content = _STEPS[version](content) | {"format_version": version + 1}
    return content


def reader_checksum(table: str | None, cells: str) -> str:
    return hashlib.sha256(f"{table}\n{cells}".encode()).hexdigest()


def with_forest_named(parameters: dict[str, Any]) -> dict[str, Any]:
    """Up to version 2, no voters meant the forest."""
    return parameters | {"voters": "forest"} if parameters["voters"] is None else parameters


def _to_version_2(old: dict[str, Any]) -> dict[str, Any]:
    require_keys(old, _KEYS_1)
    table = _table_of_encoder(old["panel"]["encoder"], old["feature_names"])
    trained = old["attributes"]["n_voter_rows_"]
    kind = "bagged" if old["oob_mask"] is not None else "random" if trained else "all"
    return old | {
        "reader": {"table": table, "cells": "", "checksum": reader_checksum(table, "")},
        "split": {"kind": kind, "seed": old["settings"]["random_state"]},
        "seen": None,
    }


def _table_of_encoder(encoder: dict[str, Any] | None, names: list[str] | None) -> str | None:
    """Version 1 describes no columns, but an encoder that learned from them shows their kinds."""
    if encoder is None or encoder["medians"] is None:
        return None
    columns = []
    for j, median in enumerate(encoder["medians"]):
        # Dates became seconds since 1970.
        kind = "text" if encoder["holds_text"][j] else "moment" if 1e8 < median < 1e10 else "number"
        columns.append(
            {
                "name": names[j] if names else str(j + 1),
                "kind": kind,
                "categories": (encoder["levels"][j] or []) if kind == "text" else [],
                "gaps": 0.5 * float(np.any(encoder["flags_gaps"][j])),
                **{"unit": "", "convention": "", "grouped": False},
            }
        )
    return json.dumps(
        {
            "format_version": 2,
            "origin": "encoder",
            "columns": columns,
            "headerless_width": 0 if names else len(columns),
            **dict.fromkeys(("target", "separator", "encoding"), ""),
            **{"spellings": {}, "fold": False, "missing": []},
        }
    )


def _to_version_3(old: dict[str, Any]) -> dict[str, Any]:
    attributes = require_keys(require_keys(old, _KEYS_2)["attributes"], ATTRIBUTES)
    question = old["vote"]["certificate"].get("question", {})
    return {
        **{key: old[key] for key in ("format", "scikit-learn", "vote", "panel")},
        "known_rows": None if old["seen"] is None else _known_rows(old["seen"]),
        "known_subjects": None,
        "settings": with_forest_named(old["settings"]),
        "algorithm": attributes["algorithm_"],
        "voter_names": attributes["voter_names_"],
        "classes": attributes["classes_"],
        "thresholds": question if "score" in question else {},
        "reader": old["reader"] | {"n_features": old["n_features"], "names": old["feature_names"]},
        "split": {
            **old["split"],
            "n_voter_rows": attributes["n_voter_rows_"],
            "certifying_rows": attributes["certifying_rows_"],
            "oob_mask": old["oob_mask"],
            "distinct_rows": None,
            "spare_rows": np.arange(0),
        },
    }


def _known_rows(hashes: np.ndarray) -> dict[str, Any]:
    """Version 2 keeps whole hashes, of the rows that shaped the predictor."""
    return asdict(Known.of_rows(hashes, np.ones(len(hashes), bool), np.arange(len(hashes))))


_STEPS = {1: _to_version_2, 2: _to_version_3}
