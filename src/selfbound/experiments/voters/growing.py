"""From a task to its vote matrices: which rows grow the voters, and which carry the bound."""

import time
from collections.abc import Callable
from dataclasses import replace

import numpy as np

from selfbound.errors import InputError
from selfbound.experiments.cache.cache import stable_seed
from selfbound.experiments.config.schema import with_number_keys
from selfbound.experiments.config.settings import Fit, VoterSettings
from selfbound.experiments.datasets.task import ABSTAIN, Task
from selfbound.experiments.voters.families import Array, Voters, load_family, specialists
from selfbound.experiments.voters.votes import Votes

_INVALID_DATA = {
    "fixed": "the official split is never reshuffled, so its test rows may follow another law",
    "training_file": "the training rows are the test rows too",
    "even_moons": "the angles are evenly spaced, so the rows are not independent",
}


def grow_votes(fit: Fit, task: Task) -> Votes:
    start = time.perf_counter()
    voters, sample = grow_voters(fit, task)
    split, protocol = fit.voters.split, ""
    if split == "same_rows":
        protocol = "the voters were made from the rows that carry the bound"
    if balanced_rows := fit.algorithm.balanced_rows:
        protocol = f"{balanced_rows} training rows, as many of each class"
    of_data = fit.dataset["split"]["kind"], fit.dataset["source"].get("reader", "")
    protocol = "; ".join(filter(None, [protocol, *map(_INVALID_DATA.get, of_data)]))
    return Votes(
        votes=voters.vote(task.X_train[sample]),
        y=_compact(task.y_train[sample], task),
        test_votes=voters.vote(task.X_test),
        test_y=_compact(task.y_test, task),
        classes=_compact(task.classes, task),
        oob_mask=voters.out_of_bag if split == "out_of_bag" else None,
        first_half=len(sample) // 2 if split == "halves" else None,
        protocol=protocol,
        prior=voters.prior,
        abstain=None if voters.abstain is None else ABSTAIN,
        columns={
            "n_train": len(task.y_train),
            "n_test": len(task.y_test),
            "n_features": task.X_train.shape[1],
            "n_classes": len(task.classes),
            "grow_seconds": time.perf_counter() - start,
            "fingerprint": task.fingerprint,
            **({"assumption": fit.voters.assumption} if fit.voters.assumption else {}),
        },
    )


def grow_voters(fit: Fit, task: Task) -> tuple[Voters, Array]:
    """The voters, and the indices of the training rows that carry the bound."""
    voters, seed = fit.voters, fit.seed

    def grow(rows: Array, half: int = 0) -> Voters:
        if not len(rows) and voters.split != "none":
            raise InputError("No rows are left to grow the voters. Raise voters.share.")
        # The paper's trees are seeded 0, 1, 2, …
        first_seed = stable_seed(seed, half) if seed or half else 0
        X, y = task.X_train[rows], _compact(task.y_train[rows], task)
        return _grow_on(voters, X, y, _compact(task.classes, task), first_seed)

    rows = training_rows(task.y_train, fit.algorithm.balanced_rows)
    if voters.split in ("one_way", "none"):
        count = int((voters.share or 0) * len(rows))
        return grow(rows[:count]), rows[count:]
    if voters.split == "halves":
        return _both_halves(grow, rows), rows
    grown = grow(rows)
    if voters.split == "out_of_bag" and grown.out_of_bag is None:
        raise InputError(
            "Out-of-bag bounds need bootstraps. Use voters=forest_oob, or an estimator with "
            "voters.bootstrap."
        )
    return grown, rows


def _grow_on(settings: VoterSettings, X: Array, y: Array, classes: Array, seed: int) -> Voters:
    """All that is learned before the weights is learned here, and from these rows alone."""
    family, options = load_family(settings.family), with_number_keys(settings.options)
    if settings.scale is None:
        voters = family(X, y, classes, seed, **options)
    else:
        scaled = _scaling(X, settings.scale)
        grown = family(scaled(X), y, classes, seed, **options)
        voters = replace(grown, vote=lambda rows: grown.vote(scaled(rows)))
    return voters if settings.regions == 1 else specialists(voters, X, y, seed, settings.regions)


def _scaling(X: Array, scale: str) -> Callable[[Array], Array]:
    if scale == "range":
        offset, spread = X.min(axis=0), np.ptp(X, axis=0)
    else:
        offset, spread = X.mean(axis=0, dtype=np.float64), X.std(axis=0, dtype=np.float64)
    offset, spread = np.float32(offset), np.float32(np.where(spread > 0, spread, 1))
    return lambda rows: (rows - offset) / spread


def training_rows(y: Array, balanced_rows: int | None) -> Array:
    if balanced_rows is None:
        return np.arange(len(y))
    classes = np.unique(y)
    rows = np.concatenate(
        [np.flatnonzero(y == c)[: balanced_rows // len(classes)] for c in classes]
    )
    return rows[np.random.RandomState(42).permutation(len(rows))]


def _both_halves(grow: Callable[[Array, int], Voters], rows: Array) -> Voters:
    middle = len(rows) // 2
    for_first, for_second = grow(rows[middle:], 1), grow(rows[:middle], 0)
    if for_first.prior is not None or for_first.abstain is not None:
        raise InputError(
            "Two halves take neither a prior nor voters that abstain. Use voters.split=one_way."
        )
    return Voters(lambda X: np.hstack([for_first.vote(X), for_second.vote(X)]))


def _compact(labels: Array, task: Task) -> Array:
    return labels.astype(np.min_scalar_type(-len(task.classes)))
