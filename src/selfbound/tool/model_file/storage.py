"""The folder of a saved model, written and read without pickle.

``model.npz`` holds a JSON manifest and the arrays that it refers to. Voters other than trees, and
the steps of pipelines, go into one further entry through skops.
"""

import json
import os
import shutil
import warnings
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import IO, Any

import numpy as np
import sklearn
from sklearn.utils.validation import check_is_fitted

from selfbound.core.certificate import Certificate
from selfbound.errors import InputError
from selfbound.files import replacing_together, write_text
from selfbound.tool.classifier import SelfBoundingClassifier
from selfbound.tool.columns import Schema
from selfbound.tool.ensembles.blend import Kernel
from selfbound.tool.files.messages import naming_file
from selfbound.tool.model_file import codec, folders, migrations, objects
from selfbound.tool.model_file.folders import CERTIFICATE, FILES, MODEL, REPORT, TABLE
from selfbound.tool.predictor import Predictor


def save(
    classifier: SelfBoundingClassifier, folder: str | os.PathLike[str], *, overwrite: bool = False
) -> None:
    """Write a fitted classifier into a folder, without pickle.

    ``certificate.json`` is for sharing. ``model.npz`` is as private as the table, and only its
    owner may read it. Other files are left alone. The model is read back and checked before it
    takes its name.

    Parameters
    ----------
    classifier : SelfBoundingClassifier
        A fitted one.
    folder : str or path-like
        It is made if need be.
    overwrite : bool, default False
        Replace, whole, a model that is there already.

    Raises
    ------
    NoCertificate
        If the classifier's certificate was withheld.
    ValueError
        If the folder holds a model, if the classifier is not fitted or was changed since, or if its
        voters cannot be stored without pickle.

    Warns
    -----
    UserWarning
        If a voter of your own predicts from training rows, as nearest neighbours and support vector
        machines do. The file then holds those rows.

    Examples
    --------
    >>> import os, tempfile
    >>> import selfbound as sb
    >>> from sklearn.datasets import load_iris
    >>> classifier = sb.SelfBoundingClassifier(random_state=0).fit(*load_iris(return_X_y=True))
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     sb.save(classifier, folder)
    ...     sorted(os.listdir(folder))
    ['certificate.json', 'model.npz']
    """
    if not isinstance(classifier, SelfBoundingClassifier):
        raise InputError(f"save takes a SelfBoundingClassifier; got {type(classifier).__name__}.")
    check_is_fitted(classifier)
    folder, predictor = _checked_folder(folder), classifier.predictor_
    certificate = predictor.certificate
    folders.settle(folder)
    if not overwrite and (taken := [n for n in (MODEL, CERTIFICATE) if (folder / n).exists()]):
        raise InputError(
            f"{folder} already holds {taken[0]}. Choose another folder, or pass overwrite=True."
        )
    # Only beside the model of `selfbound fit` are table.json and the report known to be its own.
    earlier = None
    with suppress(InputError):
        earlier = Certificate.from_dict(folders.certificate_in_model(folder))
    from_shell = earlier is not None and "table" in earlier.fingerprints
    with replacing_together(folder, FILES if from_shell else (MODEL, CERTIFICATE)) as scratch:
        write_model(predictor, scratch)
        if (scratch / TABLE).exists() and not from_shell:
            (scratch / TABLE).unlink()
        if from_shell and earlier == certificate and (folder / REPORT).exists():
            shutil.copy(folder / REPORT, scratch)
    if holders := _holders_of_rows(predictor):
        warnings.warn(
            f"{folder / MODEL} holds training rows or their words, since {', '.join(holders)} "
            f"predicts from them. Share {CERTIFICATE} only. A new fit with voters='strong' keeps "
            "no row.",
            stacklevel=2,
        )


def load(folder: str | os.PathLike[str]) -> SelfBoundingClassifier:
    """Read a saved classifier, and check that it is the one that its certificate covers.

    No code from the file is run. Forged arrays in voters of the user's own could still crash
    scikit-learn's compiled code, so take such models only from people that you trust.

    Parameters
    ----------
    folder : str or path-like
        Where ``save`` or ``selfbound fit`` of any release wrote.

    Returns
    -------
    SelfBoundingClassifier
        It predicts and verifies. Of voters of your own, ``voters`` keeps a description only, so set
        it anew before another fit.

    Raises
    ------
    ValueError
        If the folder holds no model, if a file is damaged, changed or from a later release, or if
        the files do not belong together.

    Warns
    -----
    UserWarning
        If voters of your own were saved by another release of scikit-learn, or if their fingerprint
        is from 0.2.0 or before and covers code of another Python.

    Examples
    --------
    >>> import tempfile
    >>> import selfbound as sb
    >>> from sklearn.datasets import load_iris
    >>> classifier = sb.SelfBoundingClassifier(random_state=0).fit(*load_iris(return_X_y=True))
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     sb.save(classifier, folder)
    ...     sb.load(folder).certificate_ == classifier.certificate_
    True
    """
    return SelfBoundingClassifier.of(read_model(_checked_folder(folder)))


def write_model(predictor: Predictor, scratch: Path) -> None:
    """Into a folder that ``replacing_together`` gave."""
    certificate, schema = predictor.certificate, predictor.reader.schema
    if not predictor.fits_certificate:
        raise InputError("The classifier was changed after it was certified. Fit it again.")
    with _private(scratch / MODEL) as file:
        np.savez(file, **_entries(predictor))
    try:
        _read(scratch / MODEL)
    except InputError as error:
        raise InputError(
            f"These voters cannot be saved without pickle: {error.__cause__}. Replace that "
            "part, or pickle the classifier."
        ) from None
    write_text(scratch / CERTIFICATE, certificate.to_json() + "\n")
    if schema and schema.origin == "file":
        with _private(scratch / TABLE) as file:
            file.write(schema.to_json().encode())


def read_model(folder: Path) -> Predictor:
    folders.settle(folder)
    if not (folder / MODEL).is_file():
        raise InputError(f"There is no {MODEL} in {folder}. Give the folder that save wrote.")
    predictor = _read(folder / MODEL)
    folders.require_own_certificate(folder, predictor.certificate)
    if (fingerprint := predictor.certificate.fingerprints.get("table")) is None:
        return predictor
    schema = predictor.reader.schema
    with naming_file(folder / TABLE):
        if (folder / TABLE).is_file():
            schema = Schema.from_json((folder / TABLE).read_bytes())
        elif schema is None or schema.origin != "file":
            warnings.warn(
                f"{folder / TABLE} is missing, so this model takes only cells that are read "
                "already. Copy the whole folder that `selfbound fit` wrote.",
                stacklevel=3,
            )
            return replace(predictor, reader=replace(predictor.reader, schema=None))
        if not (schema := schema.matching(fingerprint)):
            raise InputError("the file was changed, or belongs to another model. Fit again.")
    return replace(predictor, reader=replace(predictor.reader, schema=schema))


def _checked_folder(folder: object) -> Path:
    if not isinstance(folder, str | os.PathLike):
        raise InputError(f"folder must be a path; got {type(folder).__name__}.")
    return Path(folder)


def _private(path: Path) -> IO[bytes]:
    """A new file that only its owner can read, from its first byte."""
    return open(path, "xb", opener=lambda name, flags: os.open(name, flags, 0o600))


def _holders_of_rows(predictor: Predictor) -> list[str]:
    groups, blend = predictor.panel.groups, predictor.panel.blend
    if blend and any(isinstance(member, Kernel) for member in blend.members):
        return ["the kernel member from selfbound 0.2.0"]
    return objects.holders_of_rows([(g.steps, g.members) for g in groups if not blend])


def _entries(predictor: Predictor) -> dict[str, Any]:
    entries: dict[str, Any] = {}
    estimators: list[Any] = []

    def refer(value: Any) -> Any:
        if isinstance(value, np.generic):
            return value.item()
        if isinstance(value, np.ndarray):
            entries[key := f"array_{len(entries)}"] = value
            return {"$array": key}
        estimators.append(value)
        return {"$object": len(estimators) - 1}

    text = json.dumps(codec.encode(predictor), default=refer)
    entries["manifest"] = np.frombuffer(text.encode(), np.uint8)
    if estimators:
        entries["objects"] = np.frombuffer(objects.dumps(estimators), np.uint8)
    return entries


def _read(path: Path) -> Predictor:
    advice = "Get the original again."
    with path.open("rb") as file:
        try:
            objects.require_uncompressed(file)
            with np.load(file, allow_pickle=False) as archive:
                entries = dict(archive)
            header = json.loads(entries["manifest"].tobytes())
            migrations.require_known(header)
            version = header["scikit-learn"]
            foreign = "objects" in entries and version != sklearn.__version__
            if foreign:
                advice = (
                    f"Its voters need the scikit-learn that saved them, {version}, and its SciPy."
                )
            predictor = codec.decode(_content(entries))
            codec.require_sound(predictor)
            SelfBoundingClassifier.of(predictor)  # refuses an unknown setting
        # A damaged file fails in zipfile, NumPy, json or skops, each with errors of its own.
        except Exception as error:
            if isinstance(error, migrations.UnknownVersionError):
                advice = "Upgrade selfbound."
            cause = error if isinstance(error, InputError) else f"it is damaged ({error!r:.200})"
            raise InputError(f"Cannot load {MODEL}: {cause}. {advice}") from error
    if foreign:
        warnings.warn(
            f"The voters were saved by scikit-learn {version}, and {sklearn.__version__} may make "
            "them predict differently. Verify the certificate with the model and its rows.",
            stacklevel=4,
        )
    elif predictor.has_fragile_fingerprint and not predictor.has_fingerprint(
        predictor.certificate.fingerprints["model"]
    ):
        warnings.warn(
            "The model's fingerprint cannot be repeated, as it covers code of the Python that "
            "saved it. Verify the certificate with the model and its rows.",
            stacklevel=4,
        )
    return predictor


def _content(entries: dict[str, np.ndarray]) -> dict[str, Any]:
    estimators = objects.loads(entries["objects"].tobytes()) if "objects" in entries else []

    def follow(value: dict[str, Any]) -> Any:
        if value.keys() == {"$array"}:
            array = entries[value["$array"]]
            return array.astype(array.dtype.newbyteorder("="), copy=False)
        return estimators[value["$object"]] if value.keys() == {"$object"} else value

    return dict(json.loads(entries["manifest"].tobytes(), object_hook=follow))
