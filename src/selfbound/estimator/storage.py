"""Saving and loading a fitted classifier, without pickle.

``model.npz`` holds a JSON manifest and the arrays that it refers to. Voters other than trees, and
the steps of pipelines, go into one further entry through skops.
"""

import json
import os
import warnings
from pathlib import Path
from typing import Any

import numpy as np
import sklearn
from sklearn.utils.validation import check_is_fitted

from selfbound.errors import InputError
from selfbound.estimator import codec, objects
from selfbound.estimator.classifier import SelfBoundingClassifier
from selfbound.files import replacing, write_text
from selfbound.vote import Vote

FORMAT = "selfbound.model"
FORMAT_VERSION = 1
MODEL_FILE = "model.npz"
CERTIFICATE_FILE = "certificate.json"

_ATTRIBUTES = ("algorithm_", "voter_names_", "n_voter_rows_", "certifying_rows_", "classes_")


def save(
    classifier: SelfBoundingClassifier, folder: str | os.PathLike[str], *, overwrite: bool = False
) -> None:
    """Write ``model.npz`` and ``certificate.json`` into ``folder``, leaving other files alone.

    The model is read back and checked before it takes its name. A model that is already there is
    replaced only with ``overwrite``.
    """
    if not isinstance(classifier, SelfBoundingClassifier):
        raise InputError(f"save takes a SelfBoundingClassifier; got {type(classifier).__name__}.")
    check_is_fitted(classifier)
    folder = _checked_folder(folder)
    if classifier._fingerprint() != classifier.certificate_.fingerprints["model"]:
        raise InputError("The classifier was changed after it was certified. Fit it again.")
    if not overwrite:
        refuse_existing(folder)
    entries = _entries(classifier)
    with replacing(folder / MODEL_FILE) as scratch:
        np.savez(scratch, **entries)
        try:
            _read(scratch)
        except InputError as error:
            raise InputError(
                f"These voters cannot be saved without pickle: {error.__cause__}. Build them from "
                "scikit-learn's own estimators, or keep the classifier by other means."
            ) from None
        # Inside, so that a full disk leaves the earlier model and its certificate together.
        write_text(folder / CERTIFICATE_FILE, classifier.certificate_.to_json() + "\n")


def refuse_existing(folder: str | os.PathLike[str]) -> None:
    for name in (MODEL_FILE, CERTIFICATE_FILE):
        if Path(folder, name).exists():
            raise InputError(
                f"{folder} already holds {name}. Choose another folder, or pass overwrite=True."
            )


def load(folder: str | os.PathLike[str]) -> SelfBoundingClassifier:
    """Read a saved classifier, and check that it is the one that its certificate covers.

    No code from the file is run. Only load voters other than trees from a source that you trust
    not to crash scikit-learn's compiled code with forged arrays.
    """
    path = _checked_folder(folder) / MODEL_FILE
    if not path.is_file():
        raise InputError(f"There is no {MODEL_FILE} in {folder}. Give the folder that save wrote.")
    return _read(path)


def _checked_folder(folder: object) -> Path:
    if not isinstance(folder, str | os.PathLike):
        raise InputError(f"folder must be a path; got {type(folder).__name__}.")
    return Path(folder)


def _entries(classifier: SelfBoundingClassifier) -> dict[str, Any]:
    settings = classifier.get_params(deep=False)
    del settings["n_jobs"]  # It suits a machine, not a model.
    if not isinstance(classifier.random_state, int | np.integer):
        settings["random_state"] = None
    # Unfitted voters are no part of the predictor, and would tie the file to scikit-learn.
    settings["voters"] = None if classifier.voters is None else repr(classifier.voters)
    names, mask = getattr(classifier, "feature_names_in_", None), classifier._oob_mask
    content = {
        "format": FORMAT,
        "format_version": FORMAT_VERSION,
        "scikit-learn": sklearn.__version__,
        "settings": json.loads(json.dumps(settings, default=lambda v: np.asarray(v).tolist())),
        "attributes": {name: getattr(classifier, name) for name in _ATTRIBUTES},
        "n_features": getattr(classifier, "n_features_in_", None),
        "feature_names": None if names is None else list(names),
        "oob_mask": mask,
        "vote": classifier.vote_.to_dict(),
        "panel": codec.plain(classifier._panel),
    }
    entries: dict[str, Any] = {}
    estimators: list[Any] = []

    def refer(value: Any) -> dict[str, Any]:
        if isinstance(value, np.ndarray):
            entries[key := f"array_{len(entries)}"] = value
            return {"$array": key}
        estimators.append(value)
        return {"$object": len(estimators) - 1}

    entries["manifest"] = np.frombuffer(json.dumps(content, default=refer).encode(), np.uint8)
    if estimators:
        entries["objects"] = np.frombuffer(objects.dumps(estimators), np.uint8)
    return entries


def _read(path: Path) -> SelfBoundingClassifier:
    advice = "Get the original again."
    with path.open("rb") as file:
        try:
            objects.require_uncompressed(file)
            with np.load(file, allow_pickle=False) as archive:
                entries = dict(archive)
            header = json.loads(entries["manifest"].tobytes())
            if header["format"] != FORMAT or header["format_version"] != FORMAT_VERSION:
                advice = "Upgrade selfbound."
                raise InputError(f"it is not in format {FORMAT_VERSION} of {FORMAT}")
            version = header["scikit-learn"]
            foreign = "objects" in entries and version != sklearn.__version__
            if foreign:
                advice = f"Its voters need the scikit-learn that saved them, {version}."
            classifier = _assemble(entries)
        # A damaged file fails in zipfile, NumPy, json or skops, each with errors of its own.
        except Exception as error:
            cause = error if isinstance(error, InputError) else f"it is damaged ({error!r:.200})"
            raise InputError(f"Cannot load {MODEL_FILE}: {cause}. {advice}") from error
    if foreign:
        warnings.warn(
            f"The voters were saved by scikit-learn {version}, and {sklearn.__version__} may make "
            "them predict differently. Verify the certificate with the model and its rows.",
            stacklevel=3,
        )
    return classifier


def _assemble(entries: dict[str, np.ndarray]) -> SelfBoundingClassifier:
    estimators = objects.loads(entries["objects"].tobytes()) if "objects" in entries else []

    def follow(value: dict[str, Any]) -> Any:
        if value.keys() == {"$array"}:
            array = entries[value["$array"]]
            return array.astype(array.dtype.newbyteorder("="), copy=False)
        return estimators[value["$object"]] if value.keys() == {"$object"} else value

    content = json.loads(entries["manifest"].tobytes(), object_hook=follow)
    classifier = SelfBoundingClassifier(**content["settings"])
    for name in _ATTRIBUTES:
        setattr(classifier, name, content["attributes"][name])
    if content["n_features"] is not None:
        classifier.n_features_in_ = int(content["n_features"])
    if content["feature_names"] is not None:
        classifier.feature_names_in_ = np.array(content["feature_names"], dtype=object)
    classifier._panel, classifier._oob_mask = codec.rebuilt(content["panel"]), content["oob_mask"]
    classifier.vote_ = Vote.from_dict(content["vote"])
    if classifier._fingerprint() != classifier.certificate_.fingerprints["model"]:
        raise InputError("it is not the model that its certificate covers")
    rows, mask, n_voters = (
        classifier.certifying_rows_,
        content["oob_mask"],
        len(classifier.voter_names_),
    )
    n_rows = len(rows) + classifier.n_voter_rows_
    if not (
        rows.dtype.kind == "i"
        and rows.shape == (classifier.n_certifying_rows_,)
        and 0 <= rows.min() <= rows.max() < n_rows
        and n_voters * (1 + classifier.vote_.negations) == len(classifier.weights_)
        and (mask is None or mask.shape == (len(rows), n_voters))
    ):
        raise InputError("its rows or voters are not as many as its certificate says")
    return classifier
