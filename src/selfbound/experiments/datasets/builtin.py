"""Sources that need no download: generated, shipped with scikit-learn, or a user's own file."""

from collections.abc import Mapping
from dataclasses import fields
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from selfbound.errors import InputError
from selfbound.experiments.datasets.rows import Rows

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

    read = read_labelled(user_file(source), str(source["target"]), _read_options(source))
    return Rows.from_frame(read.features, read.labels.astype(object))


def votes(source: Mapping[str, Any], seed: int) -> Rows:
    """Each voter is a categorical column, which is empty where it abstains."""
    from selfbound.tool.columns.votes import read_votes

    marker = None if source["abstain"] is None else str(source["abstain"])
    read = read_votes(user_file(source), str(source["target"]), _read_options(source), marker)
    cells = np.frompyfunc(lambda cell: "" if cell is None else str(cell), 1, 1)
    return Rows.build(np.empty((len(read.labels), 0)), cells(read.labels), cells(read.votes))


def _read_options(source: Mapping[str, Any]) -> "ReadOptions":
    from selfbound.tool.columns import ReadOptions

    known = [field.name for field in fields(ReadOptions)]
    if not isinstance(source["options"], Mapping) or not set(source["options"]) <= set(known):
        raise InputError(f"dataset.options takes the keys {', '.join(known)}.")
    return ReadOptions(**source["options"])


def user_file(source: Mapping[str, Any]) -> Path:
    path = Path(str(source["path"])).expanduser()
    if not path.is_file():
        raise InputError(f"dataset.path is {path}, which is not a file. Give the path of one.")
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
