"""The pipeline's votes, for a notebook or a report. They are made if the cache lacks them."""

import os
from collections.abc import Sequence
from math import isclose
from pathlib import Path
from typing import Any

import numpy as np

from selfbound.core.certificate import Certificate
from selfbound.core.verification.fields import Fields
from selfbound.core.verification.recount_votes import split_again
from selfbound.core.vote import Vote
from selfbound.core.votes.sample import Sample
from selfbound.errors import InputError
from selfbound.experiments.cache.importing import use_folders
from selfbound.experiments.cache.keys import Keys
from selfbound.experiments.config.composing import Configs, parse_data, parse_fit
from selfbound.experiments.config.overrides import Overrides
from selfbound.experiments.config.schema import Tree
from selfbound.experiments.config.settings import Fit
from selfbound.experiments.results.records import Record
from selfbound.experiments.voters.families import Array
from selfbound.experiments.voters.growing import grow_voters
from selfbound.experiments.voters.votes import Votes, read_votes


def load_votes(
    dataset: str,
    voters: str = "trees",
    seed: int = 0,
    *,
    overrides: Sequence[str] = (),
    config_dir: str | os.PathLike[str] | None = None,
) -> Votes:
    """The vote matrices that the pipeline's fits meet, from `results/cache/` in this folder.

    Parameters
    ----------
    dataset, voters : str
        The names of their config files.
    seed : int
        Picks the split and the voters. 0 is the paper's.
    overrides : sequence of str
        Words as on the command line, such as ``"voters.n_trees=10"``.
    config_dir : str or path, optional
        Your own config folder.

    Returns
    -------
    Votes
        ``votes`` and ``y`` on the certifying rows, ``test_votes`` and ``test_y`` on the test
        rows. They are grown if the cache lacks them, and are yours to change.

    Raises
    ------
    ValueError
        If a name or an override is unknown, or the data cannot be had.

    Examples
    --------
    >>> import contextlib, tempfile
    >>> from selfbound.experiments import load_votes
    >>> with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
    ...     votes = load_votes("wdbc_sklearn", "trees", overrides=["voters.n_trees=10"])
    >>> votes.votes.shape, votes.test_votes.shape
    ((143, 10), (284, 10))
    """
    if isinstance(overrides, str):
        raise InputError(f"overrides is a list of words: write [{overrides!r}].")
    folders = [] if config_dir is None else [Path(config_dir).resolve()]
    use_folders(folders)
    tree = Configs(folders, with_targets=False).tree(
        dataset=dataset, voters=voters, algorithm="auto"
    )
    changes = Overrides(list(overrides))
    for given in changes.apply(tree, ["dataset", "voters", "data", "use"], {}):
        changes.note(given)
    changes.refuse_unused(["the settings of votes"])
    fit = parse_fit({**tree, "seed": seed.item() if isinstance(seed, np.generic) else seed})
    return _votes(fit, Keys(parse_data(tree)))


def votes_behind(record: Record, vote: Vote, data: dict[str, Any]) -> Votes:
    """Settings alone may lead to other votes, if a file or a library has changed since."""
    votes, row = _votes(Fit.from_record(record), _keys(data)), record["row"]
    if votes.columns["fingerprint"] != row["fingerprint"]:
        raise InputError(
            f"The data of {row['dataset']} have changed since this result was made. Restore them."
        )
    risk, slips = row["test_risk"], record["settings"]["algorithm"].get("slips", {})
    restated = slips.get("estimate") or slips.get("zero_label")  # the row has another test risk
    same = restated or isclose(vote.risk(votes.test_votes, votes.test_y), risk, abs_tol=1e-9)
    if same and vote.certificate and votes.first_half is None:
        sample = Sample(votes.votes, votes.y, votes.classes, votes.oob_mask, abstain=votes.abstain)
        same = _are_certified(sample, vote.certificate)
    if not same:
        raise InputError(
            "The voters, grown again, are not those of this result. It was made with "
            f"scikit-learn {record['versions'].get('scikit-learn')}: install that version."
        )
    return votes


def _are_certified(sample: Sample, certificate: Certificate) -> bool:
    if "fitted_rows" in certificate.parameters:  # only a part of the rows certified
        sample = sample.take(split_again(Fields(certificate), sample, None)[1])
    return bool(sample.summary.fingerprints["votes"] == certificate.fingerprints["votes"])


def votes_on(settings: Tree, data: Any, X: Array) -> Array:
    """Grow a stored record's voters again, and return their votes on any rows."""
    fit, keys = Fit.from_record({"settings": settings}), _keys(data)
    voters, _ = grow_voters(fit, keys.votes(fit).load_task(keys.data))
    return voters.vote(np.asarray(X, dtype=np.float32))[:, : fit.use.voters]


def _votes(fit: Fit, keys: Keys) -> Votes:
    cached = keys.votes(fit)
    cached.load_votes(keys.data)
    # Read anew, so that the caller may change the arrays.
    return read_votes(cached.file.path).cut(fit.use.rows, fit.use.voters)


def _keys(data: Any) -> Keys:
    return Keys(data or parse_data(Configs([], with_targets=False).base))
