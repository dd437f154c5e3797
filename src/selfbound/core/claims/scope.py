"""Which cases a certificate speaks of: new subjects, and those like the ones of a period."""

from typing import Any

import numpy as np

from selfbound.core.bounds.values import Array
from selfbound.core.certificate import INDEPENDENT, Draft
from selfbound.core.votes.metadata import Metadata

_SUBJECTS = (
    "The subjects are independent draws from the same distribution as the subjects it will meet "
    "in use, and none of them played a part in training. One subject's rows may depend on each "
    "other in any way."
)
_NO_DRIFT = "New cases are like those of the certifying period. No bound survives drift."


def with_scope(draft: Draft, metadata: Metadata) -> Draft:
    if metadata.subjects is not None:
        subjects = {"count": metadata.n_units, "column": metadata.subject_column}
        draft = draft.assuming(_SUBJECTS, INDEPENDENT).adding(subjects=subjects)
    if metadata.times is not None:
        draft = draft.adding(period=_period(metadata, metadata.times), assumptions=[_NO_DRIFT])
    return draft


def _period(metadata: Metadata, times: Array) -> dict[str, Any]:
    ends = np.array([times.min(), times.max()])
    if dated := times.dtype.kind == "M":
        whole_days = (times == times.astype("datetime64[D]")).all()
        ends = np.datetime_as_string(ends, "D" if whole_days else "s")
    first, last = ends.tolist()
    period = {"first": first, "last": last, "column": metadata.time_column}
    if metadata.subjects is None:
        return period
    starts, stops = metadata.spans()
    lengths = (stops - starts) / (np.timedelta64(1, "D") if dated else 1)
    follow_up = {"median": float(np.median(lengths)), "longest": float(lengths.max())}
    return period | {"follow_up": follow_up}
