"""The vote matrices that a fit meets."""

import json
from dataclasses import dataclass, replace
from functools import lru_cache
from pathlib import Path
from typing import Any

from selfbound.errors import InputError
from selfbound.experiments.datasets.arrays import read_arrays, write_arrays
from selfbound.experiments.voters.families import Array

_ARRAYS = ("votes", "y", "test_votes", "test_y", "classes")
_FACTS = ("first_half", "protocol", "columns", "abstain")
_OPTIONAL = ("oob_mask", "prior")


@dataclass(frozen=True, eq=False)
class Votes:
    """The vote matrices of a task, as `load_votes` and ``Results.votes`` return them.

    Labels are −1 and +1 for two classes, and otherwise 0, 1, 2, …

    Attributes
    ----------
    votes, y : numpy.ndarray
        The votes on the certifying rows, with a column for each voter, and the true labels.
    test_votes, test_y : numpy.ndarray
        The same on the test rows.
    classes : numpy.ndarray
        All the labels.
    oob_mask : numpy.ndarray or None
        Out of bag, True where a voter was not trained on a row.
    first_half : int or None
        With two halves, the first half of the voters has not seen this many leading rows.
    protocol : str
        Why no bound on these votes is a certificate. It is empty if one can be.
    columns : dict
        What ``results.csv`` says about the task and the growing.
    prior : numpy.ndarray or None
        A prior that was learned with the voters, on their rows.
    abstain : int or None
        The vote that means no answer.
    """

    votes: Array
    y: Array
    test_votes: Array
    test_y: Array
    classes: Array
    oob_mask: Array | None
    first_half: int | None
    protocol: str
    columns: dict[str, Any]
    prior: Array | None = None
    abstain: int | None = None

    def cut(self, rows: int | None, voters: int | None) -> "Votes":
        """The first ``rows`` of the bound sample and the first ``voters``; None keeps all."""
        if rows is None and voters is None:
            return self
        if self.first_half is not None:
            raise InputError("`use` cannot cut two halves. Set voters.n_trees instead.")
        if voters is not None and voters > self.votes.shape[1]:
            raise InputError(f"use.voters is {voters}, but only {self.votes.shape[1]} were grown.")
        if rows is not None and rows > len(self.y):
            raise InputError(
                f"use.rows is {rows}, but only {len(self.y)} rows are left to certify on. Ask for "
                "at most that many, or lower voters.share."
            )
        return replace(
            self,
            votes=self.votes[:rows, :voters],
            y=self.y[:rows],
            test_votes=self.test_votes[:, :voters],
            oob_mask=None if self.oob_mask is None else self.oob_mask[:rows, :voters],
            prior=None if self.prior is None else self.prior[:voters],
        )


def write_votes(votes: Votes, path: Path) -> None:
    arrays = {name: getattr(votes, name) for name in _ARRAYS}
    for name in _OPTIONAL:
        arrays[name] = [] if getattr(votes, name) is None else getattr(votes, name)
    arrays["facts"] = json.dumps({name: getattr(votes, name) for name in _FACTS})
    write_arrays(path, arrays, compress=True)


def read_votes(path: Path) -> Votes:
    arrays: dict[str, Any] = read_arrays(path, [*_ARRAYS, *_OPTIONAL, "facts"])
    facts = json.loads(str(arrays.pop("facts")))
    arrays |= {name: None for name in _OPTIONAL if not arrays[name].size}
    return Votes(**arrays, **facts)


def shared_votes(path: Path) -> Votes:
    """Neighbouring fits often meet the same votes, and then get the same object."""
    return _read_once(path.absolute(), path.stat().st_mtime_ns)


@lru_cache(maxsize=1)
def _read_once(path: Path, _modified: int) -> Votes:
    return read_votes(path)
