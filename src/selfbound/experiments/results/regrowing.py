"""The votes behind a stored result, checked against that result."""

from math import isclose
from typing import Any

from selfbound.core.vote import Vote
from selfbound.core.votes.sample import Sample
from selfbound.errors import InputError
from selfbound.experiments.results.notebook import votes_of
from selfbound.experiments.results.records import Record
from selfbound.experiments.voters.votes import Votes


def votes_behind(record: Record, vote: Vote, data: dict[str, Any]) -> Votes:
    """Settings alone may lead to other votes, if a file or a library has changed since."""
    votes, row = votes_of(record["settings"], data), record["row"]
    if votes.columns["fingerprint"] != row["fingerprint"]:
        raise InputError(
            f"The data of {row['dataset']} have changed since this result was made. Restore them."
        )
    risk, slips = row["test_risk"], record["settings"]["algorithm"].get("slips", {})
    restated = slips.get("estimate") or slips.get("zero_label")  # the row has another test risk
    same = restated or isclose(vote.risk(votes.test_votes, votes.test_y), risk, abs_tol=1e-9)
    if same and vote.certificate and votes.first_half is None:
        sample = Sample(votes.votes, votes.y, votes.classes, votes.oob_mask, abstain=votes.abstain)
        same = sample.summary.fingerprints["votes"] == vote.certificate.fingerprints["votes"]
    if not same:
        raise InputError(
            "The voters, grown again, are not those of this result. It was made with "
            f"scikit-learn {record['versions'].get('scikit-learn')}: install that version."
        )
    return votes
