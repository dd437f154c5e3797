"""Rows on which every voter with a weight abstains go to the first class. Which class is that?

A count of errors needs a predictor that the rows did not choose. Declared classes settle it. Where
the classes come from the rows, the certificate states the first as an assumption.
"""

import warnings

import numpy as np

from selfbound.core.bounds.values import Array
from selfbound.core.certificate import Draft
from selfbound.core.votes.sample import Sample
from selfbound.errors import InputError

# A class that voters chose on this many rows would hardly be absent from another sample.
_COMMON = 20
_REMEDY = "List every class with classes= (in the shell, --classes)."


def with_abstention(draft: Draft, sample: Sample, weights: Array, counts_errors: bool) -> Draft:
    whole = sample.whole
    first = (whole.tie_order or whole.classes.tolist())[0]
    draft = draft.adding(abstention={"marker": whole.marker, "first_class": first})
    if not counts_errors or whole.declared_classes is not None:
        return draft
    if not np.add(*sample.rows.masses(weights)).all():
        chosen = sum(int((codes == 0).any(axis=1).sum()) for codes, _ in whole.coded_blocks())
        fact = f"Rows on which all voters abstain go to the first class, here {first!r}"
        if not chosen:
            raise InputError(
                f"{fact}. Only the true labels tell of that class, and they may not choose what "
                f"is predicted. {_REMEDY}"
            )
        if chosen < _COMMON:
            warnings.warn(
                f"{fact}. Voters chose it on only {chosen} of the rows, so other rows could have "
                f"made another class the first. {_REMEDY}",
                stacklevel=2,
            )
    return draft.adding(
        assumptions=[
            f"No class that these rows lack sorts before {first!r}, which is predicted where all "
            "voters abstain."
        ]
    )
