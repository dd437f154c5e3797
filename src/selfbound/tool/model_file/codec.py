"""Voters and their vote as plain values: what is fingerprinted, and what is saved.

The keys are named here, so that the classes behind them are free to change. A key that came after
format 1 is written only where it has a value, so that a model without it keeps its fingerprint.
"""

from typing import Any

from selfbound.core.vote import Vote
from selfbound.files import picked, require_keys
from selfbound.tool.columns.encoding import TableEncoder
from selfbound.tool.ensembles.blend import Blend
from selfbound.tool.ensembles.flat_trees import FlatTrees
from selfbound.tool.ensembles.panel import Group, Panel
from selfbound.tool.model_file import blend_codec

_PANEL = ("encoder", "groups")
_ENCODER, _LATER_ENCODER = ("levels", "holds_text", "medians", "flags_gaps"), ("rescaling",)
_GROUP = (
    *("steps", "classes", "members_give_indices", "columns"),
    *("n_features", "feature_names", "encoded", "members"),
)
_VOTE = ("weights", "classes", "negations", "alpha", "first_half")


def deciding(vote: Vote) -> dict[str, Any]:
    """The parts of a vote that its predictions depend on."""
    return picked(vote, _VOTE)


def plain(panel: Panel) -> dict[str, Any]:
    groups = [picked(group, _GROUP) for group in panel.groups]
    for group in groups:
        if isinstance(group["members"], Blend):
            group["members"] = blend_codec.plain(group["members"])
        elif isinstance(group["members"], FlatTrees):
            group["members"] = picked(group["members"], blend_codec.TREES)
    encoder = None
    if panel.encoder:
        later = picked(panel.encoder, _LATER_ENCODER)
        encoder = picked(panel.encoder, _ENCODER) | {k: v for k, v in later.items() if v}
    return {"encoder": encoder, "groups": groups}


def rebuilt(content: dict[str, Any]) -> Panel:
    groups = []
    for values in require_keys(content, _PANEL)["groups"]:
        members = require_keys(values, _GROUP)["members"]
        if isinstance(members, dict) and members.get("kind") == "blend":
            members = blend_codec.rebuilt(members, values["n_features"], len(values["classes"]))
        elif isinstance(members, dict):
            members = FlatTrees(**require_keys(members, blend_codec.TREES))
            members.check(values["n_features"], len(values["classes"]))
        groups.append(Group(**(values | {"members": members})))
    encoder = content["encoder"]
    return Panel(
        encoder and TableEncoder(**require_keys(encoder, _ENCODER, _LATER_ENCODER)), groups
    )
