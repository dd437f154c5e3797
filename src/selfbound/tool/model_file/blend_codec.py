"""A blend as plain values, under keys that are named here."""

from typing import Any

import numpy as np

from selfbound.errors import InputError
from selfbound.files import picked, require_keys
from selfbound.tool.ensembles.blend import Blend, Rates
from selfbound.tool.ensembles.flat_trees import FlatTrees
from selfbound.tool.ensembles.scorers import Boosted, Forest, Kernel, Linear, Scaling

TREES = ("roots", "children", "feature", "threshold", "missing_left")
_KINDS: dict[str, tuple[type, tuple[str, ...]]] = {
    "blend": (Blend, ("rates", "names", "members", "weights")),
    "rates": (Rates, ("column", "keys", "table")),
    "forest": (Forest, ("trees", "n_classes")),
    "boosted": (Boosted, ("trees", "values", "adds_to", "baseline")),
    "linear": (Linear, ("scaling", "coefficients", "baseline")),
    "kernel": (Kernel, ("scaling", "centres", "gamma", "is_laplace", "coefficients", "baseline")),
    "scaling": (Scaling, ("columns", "low", "high", "centre", "factor")),
    "trees": (FlatTrees, TREES),
}


def plain(part: Any) -> Any:
    if isinstance(part, list):
        return [plain(item) for item in part]
    for kind, (holder, keys) in _KINDS.items():
        if isinstance(part, holder):
            return {"kind": kind} | {key: plain(value) for key, value in picked(part, keys).items()}
    return part


def rebuilt(content: dict[str, Any], n_features: int, n_classes: int) -> Blend:
    """NumPy refuses any index that is out of range, so only the trees' links need a check."""
    blend: Blend = _built(content)
    width = n_features + sum(rates.table.shape[1] for rates in blend.rates)
    for member in blend.members:
        if isinstance(member, Boosted):
            member.trees.check(width, member.values.shape[1])
        for batch in member.trees if isinstance(member, Forest) else []:
            batch.check(width, n_classes)
        if isinstance(member, Forest) and member.n_classes != n_classes:
            raise InputError("a forest has other classes than its blend")
    if blend.scores(np.zeros((1, n_features))).shape != (1, n_classes):
        raise InputError("a blend has other classes than its model")
    return blend


def _built(content: Any) -> Any:
    if isinstance(content, list):
        return [_built(item) for item in content]
    if not isinstance(content, dict):
        return content
    holder, keys = _KINDS[content["kind"]]
    require_keys(content, ("kind", *keys))
    return holder(**{key: _built(content[key]) for key in keys})
