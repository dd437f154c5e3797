"""``migrate``: the pickles of releases 0.1.0 and 0.2.0, which name classes that are gone.

While one loads, stand-ins take the names of those classes. They turn their fields into the stored
format of that release, which is then read as a file's would be.
"""

import json
import os
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from types import ModuleType
from typing import Any

import joblib
import numpy as np

from selfbound.core.certificate import FORMAT, Certificate, checksum
from selfbound.core.vote import Vote
from selfbound.errors import InputError
from selfbound.tool.classifier import SelfBoundingClassifier
from selfbound.tool.model_file import codec, migrations
from selfbound.tool.model_file.other_releases import compiled_tree_class, completed, rebuild_trees

_MODULES = (
    *("vote", "certificate", "certificate.record", "tables.schema"),
    *(f"voters.{name}" for name in ("panel", "encoding", "flat_trees")),
    *(f"estimator.{name}" for name in ("classifier", "predictor", "reading", "splitting")),
    *(f"estimator.voters.{name}" for name in ("panel", "encoding", "flat_trees")),
    *(f"estimator.voters.{name}" for name in ("blend", "scorers")),
)
_PARTS = (
    *("Predictor", "Reader", "Schema", "Column", "Split", "Panel", "Group", "TableEncoder"),
    *("FlatTrees", "Blend", "Rates", "Forest", "Boosted", "Linear", "Kernel", "Scaling"),
)
# Version 2 of a certificate or a vote has these keys, where they are in use.
_ADDED = ("claims", "question", "subjects", "period", "split", "tie_order", "abstention", "abstain")
_ONE_AT_A_TIME = threading.RLock()


def migrate(path: str | os.PathLike[str]) -> Any:
    """Open a pickle that selfbound 0.1.0 or 0.2.0 wrote, and return today's object.

    The file is left as it is. Pickle or ``save`` the result, and later releases open it without
    this function. Like any unpickling, this runs code from the file: open only trusted files.

    Parameters
    ----------
    path : str or path-like
        A file from ``pickle`` or ``joblib``, compressed or not. It may hold a classifier, a vote, a
        certificate, or anything that contains them, such as a ``Pipeline`` or a dict.

    Returns
    -------
    object
        What was pickled. It predicts and verifies as it did. A classifier whose ``voters`` was None
        now says ``"forest"``, which None stood for.

    Raises
    ------
    ValueError
        If the file is no pickle, or holds an object that the installed libraries cannot build.

    Examples
    --------
    >>> import pathlib, pickle, tempfile
    >>> import selfbound as sb
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     path = pathlib.Path(folder, "old.pkl")
    ...     _ = path.write_bytes(pickle.dumps({"model": sb.SelfBoundingClassifier("forest")}))
    ...     sb.migrate(path)
    {'model': SelfBoundingClassifier(voters='forest')}
    """
    if not isinstance(path, str | os.PathLike):
        raise InputError(f"path must be a path; got {type(path).__name__}.")
    if (path := Path(path)).is_dir() or path.suffix == ".npz":
        raise InputError(f"{path} is no pickle. selfbound.load opens a saved model's folder.")
    if not path.is_file():
        raise InputError(f"There is no file {path}. Give the path of a pickle.")
    try:
        return _unpickle(path)
    # Unpickling runs other libraries' code, each with errors of its own.
    except Exception as error:
        raise InputError(
            f"Cannot open {path} as a pickle ({error!r:.300}). If it holds your own classes or "
            "another library's models, they must be importable, in the version that wrote it."
        ) from error


def _unpickle(path: Path) -> Any:
    classes = {name: type(name, (_Part,), {}) for name in _PARTS}
    classes |= {"Certificate": _Certificate, "Vote": _Vote, "SelfBoundingClassifier": _Classifier}
    with _standing_in([f"selfbound.{name}" for name in _MODULES], classes):
        with suppress(TypeError, ValueError):  # as when compiled trees have another layout
            return joblib.load(path)
        tree = compiled_tree_class()
        with _standing_in(
            [tree.__module__], vars(sys.modules[tree.__module__]) | {tree.__name__: _Tree}
        ):
            rebuild_trees(found := joblib.load(path))
        return completed(found)


@contextmanager
def _standing_in(modules: list[str], classes: dict[str, Any]) -> Iterator[None]:
    """joblib has no hook for finding classes, so these modules' names are lent to one of ours."""
    stand_in = ModuleType("released")
    vars(stand_in).update(classes)
    with _ONE_AT_A_TIME:
        before = {name: sys.modules[name] for name in modules if name in sys.modules}
        sys.modules.update(dict.fromkeys(modules, stand_in))
        try:
            yield
        finally:
            for name in set(modules) - before.keys():
                del sys.modules[name]
            sys.modules.update(before)


class _Tree(list[Any]):
    def __init__(self, *arguments: Any) -> None:
        super().__init__([arguments])

    def __setstate__(self, state: dict[str, Any]) -> None:
        self.append(state)


class _Part:
    """The fields of a private class."""

    def become(self, today: Any) -> None:
        """In place, since whatever holds this object has it already."""
        self.__dict__, self.__class__ = vars(today), type(today)


class _Certificate(_Part):
    def __setstate__(self, state: dict[str, Any]) -> None:
        bound = state["raw_bound"]
        content = {"format": FORMAT, "bound": min(1.0, bound), "vacuous": bound >= 1}
        content = _as_json(content | _versioned(state))
        self.become(Certificate.from_dict(content | {"checksum": checksum(content)}))


class _Vote(_Part):
    def __setstate__(self, state: dict[str, Any]) -> None:
        content = {key: v.tolist() if isinstance(v, np.ndarray) else v for key, v in state.items()}
        content["certificate"] = state["certificate"] and state["certificate"].to_dict()
        self.become(Vote.from_dict(_versioned(content)))


class _Classifier(_Part):
    def __setstate__(self, state: dict[str, Any]) -> None:
        today, model = SelfBoundingClassifier(), None
        if "predictor_" in state:
            model = _version_2(state.pop("predictor_"))
        elif "vote_" in state:
            model = _version_1(state, today.get_params(deep=False))
        today.__dict__.update(migrations.with_forest_named(state))
        today.voters = completed(today.voters)
        if model:
            today.predictor_ = codec.decode({"format": migrations.FORMAT} | model)
        self.become(today)


def _versioned(state: dict[str, Any]) -> dict[str, Any]:
    used = {key: v for key, v in state.items() if key not in _ADDED or v not in (None, [], {})}
    return {"format_version": 2 if used.keys() & _ADDED else 1, **used}


def _as_json(value: Any, otherwise: Any = str) -> Any:
    def plain(part: Any) -> Any:
        return part.tolist() if isinstance(part, np.generic | np.ndarray) else otherwise(part)

    return json.loads(json.dumps(value, default=plain))


def _version_1(state: dict[str, Any], parameters: dict[str, Any]) -> dict[str, Any]:
    """Takes the fitted attributes out of ``state``."""
    settings = {name: state[name] for name in parameters if name in state and name != "n_jobs"}
    if not isinstance(settings["random_state"], int | np.integer):
        settings["random_state"] = None
    if settings["voters"] is not None:
        settings["voters"] = repr(completed(settings["voters"]))
    names = state.pop("feature_names_in_", None)
    return {
        "format_version": 1,
        "scikit-learn": state["vote_"].certificate.versions.get("scikit-learn"),
        "settings": _as_json(settings, repr),
        "attributes": {name: state.pop(name) for name in migrations.ATTRIBUTES},
        "n_features": state.pop("n_features_in_", None),
        "feature_names": None if names is None else list(names),
        "oob_mask": state.pop("_oob_mask"),
        "vote": state.pop("vote_").to_dict(),
        "panel": _panel(state.pop("_panel")),
    }


def _version_2(predictor: Any) -> dict[str, Any]:
    reader, split = predictor.reader, predictor.split
    table = reader.schema and _table(reader.schema)
    rows = len(split.voter_rows), split.certifying_rows
    attributes = predictor.algorithm, predictor.voter_names, *rows, predictor.classes
    return {
        "format_version": 2,
        "scikit-learn": predictor.vote.certificate.versions.get("scikit-learn"),
        "settings": predictor.settings,
        "attributes": dict(zip(migrations.ATTRIBUTES, attributes, strict=True)),
        "n_features": reader.n_features,
        "feature_names": reader.names,
        "oob_mask": split.oob_mask,
        "vote": predictor.vote.to_dict(),
        "panel": _panel(predictor.panel),
        "reader": {
            "table": table,
            "cells": reader.cells,
            "checksum": migrations.reader_checksum(table, reader.cells),
        },
        "seen": getattr(predictor.panel, "seen", None),
        "split": {"kind": split.kind, "seed": split.seed},
    }


def _table(schema: Any) -> str:
    content = vars(schema) | {"columns": [dict(vars(column)) for column in schema.columns]}
    version = content.pop("version")
    if version == 1:
        del content["origin"]
        for column in content["columns"]:
            del column["gaps"], column["grouped"]
    return json.dumps({"format_version": version, **content})


def _panel(panel: Any) -> dict[str, Any]:
    encoder = panel.encoder and {
        k: v for k, v in vars(panel.encoder).items() if k != "rescaling" or v
    }
    groups = [
        {key: value for key, value in vars(group).items() if not key.startswith("_")}
        | {"members": _members(group.members)}
        for group in panel.groups
    ]
    return {"encoder": encoder, "groups": groups}


def _members(part: Any) -> Any:
    if isinstance(part, list):
        return [_members(item) for item in part]
    if not isinstance(part, _Part):
        return part
    kind = type(part).__name__.lower().removeprefix("flat")
    return {"kind": kind} | {key: _members(value) for key, value in vars(part).items()}
