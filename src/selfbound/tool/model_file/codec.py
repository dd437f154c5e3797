"""A predictor as plain values and arrays: what is saved, pickled and fingerprinted.

The keys are named here, so that the classes behind them are free to change. A user's own estimators
stand in it as they are. A new key on which predictions depend is written only where it has a value,
so that a model without it keeps its fingerprint.
"""

from typing import Any

import numpy as np
import sklearn

from selfbound.core.vote import Vote
from selfbound.errors import InputError
from selfbound.files import picked, require_keys
from selfbound.tool.columns.encoding import TableEncoder
from selfbound.tool.columns.reading import Reader
from selfbound.tool.columns.schema import Schema
from selfbound.tool.ensembles import blend
from selfbound.tool.ensembles.flat_trees import FlatTrees
from selfbound.tool.ensembles.panel import Group, KeptForest, Panel
from selfbound.tool.guards.row_hashes import Known
from selfbound.tool.model_file.migrations import (
    FORMAT,
    FORMAT_VERSION,
    migrated,
    reader_checksum,
    require_known,
)
from selfbound.tool.predictor import Predictor
from selfbound.tool.splitting import Split

_MODEL = (
    *("format", "format_version", "scikit-learn", "settings", "algorithm", "voter_names"),
    *("classes", "thresholds", "reader", "split", "vote", "panel"),
    *("known_rows", "known_subjects"),
)
_READER = ("n_features", "names", "table", "cells", "checksum")
_SPLIT = ("kind", "seed", "n_voter_rows", "certifying_rows", "oob_mask")
_COPIES = ("distinct_rows", "spare_rows")
_KNOWN = ("hashes", "shaped", "dropped_bits", "chance", "cell_bits")
_GROUP = (
    *("steps", "classes", "members_give_indices", "columns"),
    *("n_features", "feature_names", "encoded", "members"),
)
_TREES = ("roots", "children", "feature", "threshold", "missing_left")
_LINEAR_MAP = ("scaling", "coefficients", "baseline")
_KINDS: dict[str, tuple[type, tuple[str, ...]]] = {
    "blend": (blend.Blend, ("rates", "names", "members", "weights")),
    "rates": (blend.TargetEncoding, ("column", "keys", "table")),
    "forest": (blend.Forest, ("trees", "n_classes")),
    "boosted": (blend.Boosted, ("trees", "values", "adds_to", "baseline")),
    "linear": (blend.Linear, _LINEAR_MAP),
    "fourier": (blend.Fourier, ("axes", "frequencies", *_LINEAR_MAP)),
    "kernel": (blend.Kernel, ("centres", "gamma", "is_laplace", *_LINEAR_MAP)),
    "scaling": (blend.Scaling, ("columns", "low", "high", "centre", "factor")),
    "trees": (FlatTrees, _TREES),
    "kept model": (blend.KeptModel, ("model", "columns", "n_classes")),
    "kept forest": (KeptForest, ("forest",)),
}
_DECIDING_IN_A_VOTE = ("weights", "classes", "negations", "alpha", "first_half")


def encode(predictor: Predictor) -> dict[str, Any]:
    reader, split = predictor.reader, predictor.split
    table = reader.schema.to_json() if reader.schema else None
    return {
        "format": FORMAT,
        "format_version": FORMAT_VERSION,
        "scikit-learn": sklearn.__version__,
        **picked(predictor, ("settings", "algorithm", "voter_names", "classes", "thresholds")),
        "reader": {
            **picked(reader, ("n_features", "names", "cells")),
            "table": table,
            "checksum": reader_checksum(table, reader.cells),
        },
        "split": {
            **picked(split, ("kind", "seed", "certifying_rows", "oob_mask", *_COPIES)),
            "n_voter_rows": len(split.voter_rows),
        },
        **{
            name: known and picked(known, _KNOWN)
            for name, known in picked(predictor.panel, ("known_rows", "known_subjects")).items()
        },
        "vote": predictor.vote.to_dict(),
        "panel": _encode_panel(predictor.panel),
    }


def decode(content: dict[str, Any]) -> Predictor:
    """From any released version. An unknown key is refused."""
    content = require_keys(migrated(content), _MODEL)
    panel = _decode_panel(content["panel"], content["known_rows"], content["known_subjects"])
    split = require_keys(content["split"], (*_SPLIT, *_COPIES))
    return Predictor(
        reader=_decode_reader(content["reader"], panel),
        panel=panel,
        vote=Vote.from_dict(content["vote"]),
        split=Split.restored(
            split["n_voter_rows"],
            split["certifying_rows"],
            **{key: split[key] for key in ("kind", "seed", "oob_mask", *_COPIES)},
        ),
        voter_names=content["voter_names"],
        classes=content["classes"],
        algorithm=content["algorithm"],
        settings=content["settings"],
        thresholds=content["thresholds"],
    )


def pickled(attributes: dict[str, Any]) -> dict[str, Any]:
    """What a classifier's pickle holds: its parameters as they are, and its predictor encoded."""
    attributes = dict(attributes)
    predictor = attributes.pop("predictor_", None)
    return {
        "format": FORMAT,
        "format_version": FORMAT_VERSION,
        "attributes": attributes,
        "model": predictor and encode(predictor),
    }


def unpickled(state: dict[str, Any]) -> dict[str, Any]:
    try:
        require_known(state)
    except InputError as error:
        raise InputError(f"Cannot open this classifier: {error}. Upgrade selfbound.") from None
    fitted = {"predictor_": decode(state["model"])} if state["model"] else {}
    return {**state["attributes"], **fitted}


def deciding(predictor: Predictor) -> list[Any]:
    """Everything that ``predict`` depends on, as it is fingerprinted."""
    parts = [
        _encode_panel(predictor.panel),
        picked(predictor.vote, _DECIDING_IN_A_VOTE),
        predictor.classes.tolist(),
        [predictor.reader.n_features, predictor.reader.names],
    ]
    return [*parts, predictor.thresholds] if predictor.thresholds else parts


def require_sound(predictor: Predictor) -> None:
    """Refuse parts that do not fit each other or the certificate, as after damage to a file."""
    certificate, panel, split = predictor.certificate, predictor.panel, predictor.split
    for group in panel.groups:
        if isinstance(group.members, FlatTrees):
            group.members.check(group.n_features or 0, len(group.classes))
        if isinstance(group.members, blend.Blend):
            _require_sound_blend(group.members, group.n_features or 0, len(group.classes))
    if not predictor.fits_certificate:
        raise InputError("it is not the model that its certificate covers")
    n_voters = len(predictor.voter_names)
    # stacked fits its weights on some of the certifying rows.
    n_rows = certificate.n_samples + certificate.parameters.get("fitted_rows", 0)
    if not (
        len(split.certifying_rows) == n_rows
        and n_voters * (1 + predictor.vote.negations) == len(predictor.vote.weights)
        and all(known.is_sound for known in (panel.known_rows, panel.known_subjects) if known)
        and (split.oob_mask is None or split.oob_mask.shape == (certificate.n_samples, n_voters))
    ):
        raise InputError("its rows or voters are not as many as its certificate says")


def _require_sound_blend(voter: blend.Blend, n_features: int, n_classes: int) -> None:
    """NumPy refuses any index that is out of range, so only the trees' links need a check."""
    width = n_features + sum(rates.table.shape[1] for rates in voter.rates)
    for member in voter.members:
        if isinstance(member, blend.Boosted):
            member.trees.check(width, member.values.shape[1])
        for batch in member.trees if isinstance(member, blend.Forest) else []:
            batch.check(width, n_classes)
        if getattr(member, "n_classes", n_classes) != n_classes:
            raise InputError("a member has other classes than its blend")
    if voter.scores(np.zeros((1, n_features))).shape != (1, n_classes):
        raise InputError("a blend has other classes than its model")


def _encode_panel(panel: Panel) -> dict[str, Any]:
    groups = [picked(group, _GROUP) for group in panel.groups]
    for group in groups:
        if isinstance(members := group["members"], FlatTrees):
            group["members"] = picked(members, _TREES)
        elif not isinstance(members, list):
            group["members"] = _encode_part(members)
    return {"encoder": panel.encoder and panel.encoder.to_dict(), "groups": groups}


def _decode_panel(content: dict[str, Any], *known: Any) -> Panel:
    groups = []
    for values in require_keys(content, ("encoder", "groups"))["groups"]:
        members = require_keys(values, _GROUP)["members"]
        if isinstance(members, dict):
            members = _decode_part({"kind": "trees"} | members)
        groups.append(Group(**values | {"members": members}))
    encoder = content["encoder"] and TableEncoder.from_dict(content["encoder"])
    return Panel(encoder, groups, *(own and Known(**require_keys(own, _KNOWN)) for own in known))


def _encode_part(part: Any) -> Any:
    if isinstance(part, list):
        return [_encode_part(item) for item in part]
    for kind, (holder, keys) in _KINDS.items():
        if isinstance(part, holder):
            return {"kind": kind} | {key: _encode_part(getattr(part, key)) for key in keys}
    return part


def _decode_part(content: Any) -> Any:
    if isinstance(content, list):
        return [_decode_part(item) for item in content]
    if not isinstance(content, dict):
        return content
    holder, keys = _KINDS[content["kind"]]
    require_keys(content, ("kind", *keys))
    return holder(**{key: _decode_part(content[key]) for key in keys})


def _decode_reader(content: dict[str, Any], panel: Panel) -> Reader:
    table, cells = require_keys(content, _READER)["table"], content["cells"]
    if content["checksum"] != reader_checksum(table, cells):
        raise InputError("its description of the columns was changed")
    return Reader(
        n_features=content["n_features"],
        names=content["names"],
        schema=Schema.from_json(table) if table else None,
        encodes=any(group.encoded for group in panel.groups),
        cells=cells,
    )
