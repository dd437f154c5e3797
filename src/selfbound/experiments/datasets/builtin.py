"""Sources that need no download: generated, shipped with scikit-learn, or a user's own file."""

from collections.abc import Mapping
from dataclasses import fields
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from selfbound.errors import InputError
from selfbound.experiments.datasets.rows import Rows
from selfbound.experiments.datasets.saved_votes import SUFFIXES, read_saved_votes

if TYPE_CHECKING:
    from selfbound.tool.columns import ReadOptions


def moons(source: Mapping[str, Any], seed: int) -> Rows:
    """Independent draws. ``make_moons`` spaces its angles evenly, which no certificate covers."""
    n_rows, noise = _moons_size(source)
    random = np.random.default_rng([seed, *b"moons"])
    lower = random.random(n_rows) < 0.5
    angles = random.uniform(0, np.pi, n_rows)
    points = np.column_stack([np.cos(angles), np.sin(angles)])
    points[lower] = (1, 0.5) - points[lower]
    points += random.normal(scale=noise, size=points.shape)
    return Rows.build(points, np.where(lower, "1", "0"))


def even_moons(source: Mapping[str, Any], seed: int) -> Rows:
    from sklearn.datasets import make_moons

    n_rows, noise = _moons_size(source)
    points, lower = make_moons(n_rows, noise=noise, random_state=seed)
    return Rows.build(points, np.where(lower, "1", "0"))


def _moons_size(source: Mapping[str, Any]) -> tuple[int, float]:
    n_rows, noise = source["rows"], source["noise"]
    numeric = isinstance(n_rows, int) and isinstance(noise, int | float)
    if not (numeric and 4 <= n_rows <= 10**7 and 0 <= noise < np.inf):
        raise InputError("Two moons need 4 to 10,000,000 rows and a finite noise of at least 0.")
    return n_rows, noise


def wdbc(source: Mapping[str, Any], seed: int) -> Rows:
    from sklearn.datasets import load_breast_cancer

    features, benign = load_breast_cancer(return_X_y=True)
    return Rows.build(features, np.where(benign, "B", "M"))


def libsvm(source: Mapping[str, Any], seed: int) -> Rows:
    from selfbound.experiments.datasets.formats import parse
    from selfbound.experiments.datasets.unpacking import read_file

    path = user_file(source)
    try:
        return parse([read_file(path)], {"format": "libsvm"})
    except InputError as error:
        raise InputError(
            f"{path}: {error}. Give a file of lines such as '1 3:0.5 7:2', or use dataset=csv."
        ) from error


def table(source: Mapping[str, Any], seed: int) -> Rows:
    from selfbound.tool.columns import read_labelled

    if (path := user_file(source)).suffix.lower() in SUFFIXES:
        raise InputError(f"{path} holds arrays. If they are votes, use dataset=votes voters=given.")
    target = None if source["target"] is None else str(source["target"])
    read = read_labelled(path, target, _read_options(source))
    return Rows.from_frame(read.features, read.labels.astype(object))


def votes(source: Mapping[str, Any], seed: int) -> Rows:
    """Each voter is a categorical column, which is empty where it abstains."""
    path = user_file(source)
    if path.suffix.lower() in SUFFIXES:
        labels = None if source.get("labels") is None else user_file(source, "labels")
        return read_saved_votes(path, labels, source)
    if source.get("labels") is not None or source.get("array") is not None:
        raise InputError(
            f"dataset.labels and dataset.array go with a .npy or .npz file, and {path} is a table. "
            "Give its column of true labels as dataset.target."
        )
    if source["target"] is None:
        raise InputError(f"Give the column of true labels in {path}: add dataset.target=COLUMN.")
    from selfbound.tool.columns import read_answers

    marker = None if source["abstain"] is None else str(source["abstain"])
    read = read_answers(path, _read_options(source), target=str(source["target"]), abstain=marker)
    votes = read.votes(read.labelled)
    cells = np.frompyfunc(lambda cell: "" if cell is None else str(cell), 1, 1)
    return Rows.build(np.empty((len(read.labels), 0)), cells(read.labels), cells(votes))


def _read_options(source: Mapping[str, Any]) -> "ReadOptions":
    from selfbound.tool.columns import ReadOptions

    known = [field.name for field in fields(ReadOptions)]
    if not isinstance(source["options"], Mapping) or not set(source["options"]) <= set(known):
        raise InputError(f"dataset.options takes the keys {', '.join(known)}.")
    return ReadOptions(**source["options"])


def user_file(source: Mapping[str, Any], key: str = "path") -> Path:
    path = Path(str(source[key])).expanduser()
    if path.is_dir() and key == "path":
        raise InputError(f"dataset.path is the folder {path}. Add -m, for a task for each table.")
    if not path.is_file():
        raise InputError(f"dataset.{key} is {path}, which is not a file. Give the path of one.")
    return path


READERS = {
    "moons": moons,
    "even_moons": even_moons,
    "sklearn_wdbc": wdbc,
    "libsvm": libsvm,
    "table": table,
    "votes": votes,
}
READER_KEYS = {
    "moons": ("rows", "noise"),
    "even_moons": ("rows", "noise"),
    "sklearn_wdbc": (),
    "libsvm": ("path",),
    "table": ("path", "target", "options"),
    "votes": ("path", "target", "options", "abstain"),
}
