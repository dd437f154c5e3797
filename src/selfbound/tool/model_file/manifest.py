"""The versions of the manifest in ``model.npz``: a predictor as plain values and arrays."""

import hashlib
from dataclasses import replace
from typing import Any

import numpy as np
import sklearn

from selfbound.core.vote import Vote
from selfbound.errors import InputError
from selfbound.files import require_keys
from selfbound.tool.columns.reading import Reader
from selfbound.tool.columns.schema import Column, Schema
from selfbound.tool.ensembles.panel import Panel
from selfbound.tool.model_file import codec
from selfbound.tool.predictor import Predictor, thresholds_of
from selfbound.tool.splitting import Split

FORMAT = "selfbound.model"
FORMAT_VERSION = 2

_KEYS_1 = (
    *("format", "format_version", "scikit-learn", "settings", "attributes"),
    *("n_features", "feature_names", "oob_mask", "vote", "panel"),
)
KEYS = {1: _KEYS_1, 2: (*_KEYS_1, "reader", "split", "seen")}
ATTRIBUTES = ("algorithm_", "voter_names_", "n_voter_rows_", "certifying_rows_", "classes_")
_SETTINGS = (
    *("voters", "algorithm", "delta", "random_state"),
    *("certify_size", "out_of_bag", "assume_unseen", "options"),
)
_LATER_SETTINGS = ("positive", "min_sensitivity", "max_error")
_READER = ("table", "cells", "checksum")
_SPLIT = ("kind", "seed")


def write(predictor: Predictor) -> dict[str, Any]:
    reader, split = predictor.reader, predictor.split
    table = reader.schema and reader.schema.to_json()
    return {
        "format": FORMAT,
        "format_version": FORMAT_VERSION,
        "scikit-learn": sklearn.__version__,
        "settings": predictor.settings,
        "attributes": {
            "algorithm_": predictor.algorithm,
            "voter_names_": predictor.voter_names,
            "n_voter_rows_": len(split.voter_rows),
            "certifying_rows_": split.certifying_rows,
            "classes_": predictor.classes,
        },
        "n_features": reader.n_features,
        "feature_names": reader.names,
        "oob_mask": split.oob_mask,
        "vote": predictor.vote.to_dict(),
        "panel": codec.plain(predictor.panel),
        "reader": {"table": table, "cells": reader.cells, "checksum": _sum(table, reader.cells)},
        "seen": predictor.panel.seen,
        "split": {"kind": split.kind, "seed": split.seed},
    }


def read(content: dict[str, Any]) -> Predictor:
    require_keys(content, KEYS[content["format_version"]])
    require_keys(content["settings"], _SETTINGS, _LATER_SETTINGS)
    panel = replace(codec.rebuilt(content["panel"]), seen=content.get("seen"))
    predictor = assemble(content, panel, Vote.from_dict(content["vote"]))
    if predictor.fingerprint() != predictor.certificate.fingerprints["model"]:
        raise InputError("it is not the model that its certificate covers")
    mask, n_voters = predictor.split.oob_mask, len(predictor.voter_names)
    # stacked fits its weights on some of the certifying rows.
    fitted = predictor.certificate.parameters.get("fitted_rows", 0)
    if not (
        len(predictor.split.certifying_rows) == predictor.certificate.n_samples + fitted
        and n_voters * (1 + predictor.vote.negations) == len(predictor.vote.weights)
        and (panel.seen is None or panel.seen.dtype == np.uint32)
        and (mask is None or mask.shape == (predictor.certificate.n_samples, n_voters))
    ):
        raise InputError("its rows or voters are not as many as its certificate says")
    return predictor


def assemble(content: dict[str, Any], panel: Panel, vote: Vote) -> Predictor:
    attributes = require_keys(content["attributes"], ATTRIBUTES)
    return Predictor(
        reader=_reader(content, panel),
        panel=panel,
        voter_names=attributes["voter_names_"],
        classes=attributes["classes_"],
        vote=vote,
        split=_split(content),
        algorithm=attributes["algorithm_"],
        settings=content["settings"],
        thresholds=thresholds_of(vote.certificate),
    )


def _split(content: dict[str, Any]) -> Split:
    attributes, mask = content["attributes"], content["oob_mask"]
    n_voter_rows, rows = attributes["n_voter_rows_"], attributes["certifying_rows_"]
    if "split" in content:
        drawn = require_keys(content["split"], _SPLIT)
    else:
        kind = "bagged" if mask is not None else "random" if n_voter_rows else "all"
        drawn = {"kind": kind, "seed": content["settings"]["random_state"]}
    return Split.restored(n_voter_rows, rows, oob_mask=mask, **drawn)


def _reader(content: dict[str, Any], panel: Panel) -> Reader:
    n_features, names = content["n_features"], content["feature_names"]
    if "reader" in content:
        table, cells, checksum = map(require_keys(content["reader"], _READER).__getitem__, _READER)
        if checksum != _sum(table, cells):
            raise InputError("its description of the columns was changed")
        schema = Schema.from_json(table) if table else None
    else:
        schema, cells = _schema_of_encoder(panel, names), ""
    encodes = any(group.encoded for group in panel.groups)
    return Reader(n_features=n_features, names=names, schema=schema, encodes=encodes, cells=cells)


def _schema_of_encoder(panel: Panel, names: list[str] | None) -> Schema | None:
    """Version 1 describes no columns, but an encoder that learned from them shows their kinds."""
    encoder, columns = panel.encoder, []
    if encoder is None or encoder.medians is None:
        return None
    for j, median in enumerate(encoder.medians):
        # Dates became seconds since 1970.
        kind = "text" if encoder.holds_text[j] else "moment" if 1e8 < median < 1e10 else "number"
        levels = (encoder.levels[j] or []) if kind == "text" else []
        name, gaps = names[j] if names else str(j + 1), 0.5 * np.any(encoder.flags_gaps[j])
        columns.append(Column(name, kind, categories=levels, gaps=float(gaps)))
    return Schema("", columns, headerless_width=0 if names else len(columns), origin="encoder")


def _sum(table: Any, cells: Any) -> str:
    return hashlib.sha256(f"{table}\n{cells}".encode()).hexdigest()
