"""A fitted classifier's predictor as plain values: what is fingerprinted, and what is saved.

This is format 1. It names its keys itself, so that the classes behind it are free to change.
"""

from typing import Any

from selfbound.estimator.fingerprints import model_fingerprint
from selfbound.estimator.voters.encoding import TableEncoder
from selfbound.estimator.voters.flat_trees import FlatTrees
from selfbound.estimator.voters.panel import Group, Panel
from selfbound.vote import Vote

_ENCODER = ("levels", "holds_text", "medians", "flags_gaps")
_GROUP = (
    *("steps", "classes", "members_give_indices", "columns"),
    *("n_features", "feature_names", "encoded"),
)
_TREES = ("roots", "children", "feature", "threshold", "missing_left")
_VOTE = ("weights", "classes", "negations", "alpha", "first_half")


def fingerprint(classifier: Any, vote: Vote) -> str:
    """Of everything that ``predict`` depends on."""
    columns = [getattr(classifier, name, None) for name in ("n_features_in_", "feature_names_in_")]
    classes = classifier.classes_.tolist()
    return model_fingerprint([plain(classifier._panel), _pick(vote, _VOTE), classes, columns])


def plain(panel: Panel) -> dict[str, Any]:
    groups = []
    for group in panel.groups:
        flat = isinstance(group.members, FlatTrees)
        members = _pick(group.members, _TREES) if flat else group.members
        groups.append(_pick(group, _GROUP) | {"members": members})
    return {"encoder": panel.encoder and _pick(panel.encoder, _ENCODER), "groups": groups}


def rebuilt(content: dict[str, Any]) -> Panel:
    groups = []
    for values in content["groups"]:
        members = values["members"]
        if isinstance(members, dict):
            members = FlatTrees(**members)
            members.check(values["n_features"], len(values["classes"]))
        groups.append(Group(**(values | {"members": members})))
    return Panel(content["encoder"] and TableEncoder(**content["encoder"]), groups)


def _pick(source: Any, names: tuple[str, ...]) -> dict[str, Any]:
    return {name: getattr(source, name) for name in names}
