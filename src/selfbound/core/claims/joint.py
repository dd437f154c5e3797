"""From the hold-out bound of a fixed predictor to all that was asked about it, at the same δ."""

import hashlib
import warnings
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from selfbound.core.bounds.values import Array
from selfbound.core.certificate import INDEPENDENT, Draft, lowest
from selfbound.core.claims import thresholds
from selfbound.core.claims.outputs import Outputs
from selfbound.core.claims.rates import HeldOut, Tally, claim, worst_limit
from selfbound.core.claims.request import Request, family
from selfbound.core.votes.metadata import Metadata, Subgroups
from selfbound.errors import InputError

# A claim about fewer units would tell of individuals, and would guarantee next to nothing.
FEWEST_UNITS = 10
# A class is rare with less than this part of an even share: a tenth of the rows, among two.
_RARE = 0.2
_RESCALE = "Map them there by a rule that you fix in advance"
_SUBJECTS = (
    "The subjects are independent draws from the same distribution as the subjects it will meet "
    "in use, and none of them played a part in training. One subject's rows may depend on each "
    "other in any way."
)
_EITHER_WAY = (
    "Either the rows, or else the distinct rows, are independent draws from the same distribution "
    "as the cases it will meet in use."
)
_NO_DRIFT = "New cases are like those of the certifying period. No bound survives drift."


def with_claims(
    draft: Draft,
    outputs: Outputs,
    truth: Array,
    metadata: Metadata,
    request: Request,
    distinct: HeldOut | None = None,
) -> Draft:
    """``truth`` holds positions in ``outputs.classes``.

    Claims need a predictor that was fixed before these rows; a period alone suits any ``draft``.
    Where rows are copies, ``distinct`` is a second sample in which each set of copies is one unit,
    and every bound is the worse of the two.
    """
    samples = [HeldOut(outputs, truth, metadata), *([distinct] if distinct else [])]
    if request.needs_claims(metadata):
        if draft.method not in ("holdout", "stacked", "dawid_skene") or len(draft.delta_split) > 1:
            raise RuntimeError("Claims replace a hold-out bound that has all of δ.")
        draft = _claimed(draft, samples, request)
    elif distinct:
        tally = distinct.tally("error")
        bound = max(draft.raw_bound, tally.limit(draft.delta))
        draft = _with_distinct(replace(draft, raw_bound=bound, alternatives={}), distinct, [tally])
    return with_scope(replace(draft, classes=outputs.classes.tolist()), metadata)


def with_scope(draft: Draft, metadata: Metadata) -> Draft:
    """Say which cases the certificate speaks of: new subjects, and those like a period's."""
    if metadata.subjects is not None:
        subjects = {"count": metadata.n_units, "column": metadata.subject_column}
        draft = draft.assuming(_SUBJECTS, INDEPENDENT).adding(subjects=subjects)
    elif draft.distinct_rows:
        draft = draft.assuming(_EITHER_WAY, INDEPENDENT)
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


def _with_distinct(draft: Draft, sample: HeldOut, tallies: Sequence[Tally]) -> Draft:
    sizes = {"n_rows": sample.metadata.n_rows, "n_units": sample.metadata.n_units}
    return draft.adding(distinct_rows=sizes | {"tallies": [tally.lines for tally in tallies]})


def _is_ranked(request: Request, metadata: Metadata, n_classes: int | None) -> bool:
    """Whether the cutoff can be an order statistic, which needs no grid."""
    plain = metadata.subjects is None and not metadata.subgroups and metadata.against is None
    alone = request.max_error is None and not request.thresholds
    return request.min_sensitivity is not None and plain and alone and n_classes == 2


def require_feasible(
    request: Request, labels: Array, metadata: Metadata, delta: float, n_classes: int
) -> None:
    """Refuse a sensitivity that no predictor could certify on rows with these true labels."""
    if request.min_sensitivity is None:
        return
    if _is_ranked(request, metadata, n_classes):
        level = thresholds.ranked_shares(delta)["sensitivity"]
    else:
        grid = request.thresholds or thresholds.CUTOFFS
        level = request.shares(metadata, delta)["sensitivity"] / len(grid)
    is_positive = np.asarray(labels == request.positive)
    thresholds.require_positives(metadata, is_positive, request.min_sensitivity, level)


def _claimed(draft: Draft, samples: Sequence[HeldOut], request: Request) -> Draft:
    outputs, truth, metadata = samples[0]
    subgroups = metadata.claimed_subgroups()
    named = {name: _large_enough(name, column, samples) for name, column in subgroups.items()}
    question = _question(request, samples[0], subgroups, named)
    positive = question.get("positive")
    if len(samples) == 1 and _is_ranked(request, metadata, outputs.n_known):
        assert request.min_sensitivity is not None
        shares = thresholds.ranked_shares(draft.delta)
        cutoff = thresholds.order_statistic(
            samples[0], positive, request.min_sensitivity, draft.delta
        )
        question["cutoff"] = cutoff
        samples = [samples[0].operating(question)]
        claims = thresholds.ranked_claims(samples[0], positive, cutoff["rank"], draft.delta)
    else:
        shares = request.shares(metadata, draft.delta)
        question |= _picked_from_grids(samples, positive, request, shares)
        samples, claims, of_distinct = [sample.operating(question) for sample in samples], [], []
        for column, where, rows in _parts(samples, subgroups, named):
            n_values = 1 if column is None else len(subgroups[column].values)
            for quantity in request.quantities(metadata):
                level = shares[family(quantity, column)] / n_values / n_choices(quantity, question)
                tallies = [
                    s.tally(quantity, positive, r) for s, r in zip(samples, rows, strict=True)
                ]
                claims.append(
                    claim(quantity, where, tallies[0], level, worst_limit(tallies, level))
                )
                of_distinct += tallies[1:]
        if of_distinct:
            draft = _with_distinct(draft, samples[1], of_distinct)
    _warn_of_gaps(claims, question, metadata, subgroups)
    if metadata.against is not None:
        digest = hashlib.sha256(np.packbits(samples[0].errors_against()).tobytes()).hexdigest()
        draft = draft.adding(fingerprints={"against": digest})
    listed = {
        "by_values": any(column.source == "caller" for column in subgroups.values()),
        "thresholds": bool(request.thresholds),
    }
    errors = int(np.sum(samples[0].outputs.predicted != truth))
    return replace(
        draft,
        raw_bound=claims[0]["bound"],
        delta_split=shares,
        spent="error",
        statistics=draft.statistics | {"errors": errors},
    ).adding({name: True for name in listed if listed[name]}, claims=claims, question=question)


def _large_enough(name: str, column: Subgroups, samples: Sequence[HeldOut]) -> list[int]:
    """The codes of the subgroups that get claims. The shares of the others stay unspent."""
    return [
        code
        for code in range(len(column.values))
        if all(
            len(np.unique(sample.metadata.units[rows])) >= FEWEST_UNITS
            for sample, rows in zip(samples, _rows_of(name, column, code, samples), strict=True)
        )
    ]


def _rows_of(name: str, column: Subgroups, code: int, samples: Sequence[HeldOut]) -> list[Array]:
    others = (sample.metadata.subgroups[name] for sample in samples[1:])
    return [column.codes == code, *(other.rows_of(column.values[code]) for other in others)]


def _parts(
    samples: Sequence[HeldOut], subgroups: dict[str, Subgroups], named: dict[str, list[int]]
) -> Any:
    """All rows, then each subgroup: its column, its condition, and its rows in each sample."""
    yield None, {}, [True] * len(samples)
    for name, column in subgroups.items():
        for code in named[name]:
            yield name, {name: column.values[code]}, _rows_of(name, column, code, samples)


def _question(
    request: Request, sample: HeldOut, subgroups: dict[str, Subgroups], named: dict[str, list[int]]
) -> dict[str, Any]:
    outputs, columns = sample.outputs, []
    positive = request.positive_among(outputs.classes)
    for name, column in subgroups.items():
        values = [column.values[code] for code in named[name]]
        unnamed = len(column.values) - len(values)
        entry = {"column": name, "values": values, "source": column.source}
        columns.append(entry | {"unnamed": unnamed} if unnamed else entry)
    asked = {
        "positive": None if positive is None else outputs.classes.tolist()[positive],
        "min_sensitivity": request.min_sensitivity,
        "max_error": request.max_error,
        "score": outputs.score_name if request.needs_scores or outputs.only_score else None,
        "by": columns or None,
        "against": sample.metadata.against_name,
    }
    return {name: value for name, value in asked.items() if value is not None}


def _picked_from_grids(
    samples: Sequence[HeldOut], positive: Any, request: Request, shares: dict[str, float]
) -> dict[str, Any]:
    picked: dict[str, Any] = {}
    outputs = samples[0].outputs
    if request.min_sensitivity is not None:
        if request.thresholds is None:
            outputs.require_probabilities(f"{_RESCALE}, or list thresholds= (--thresholds).")
        grid = request.thresholds or thresholds.CUTOFFS
        picked["cutoff"] = {"grid": list(grid)}
        level = shares["sensitivity"] / n_choices("sensitivity", picked)
        value = thresholds.highest_cutoff(samples, positive, request.min_sensitivity, grid, level)
        picked["cutoff"]["value"] = value
        samples = [sample.operating(picked | {"positive": positive}) for sample in samples]
    elif outputs.only_score:
        outputs.require_probabilities(f"{_RESCALE}, or let min_sensitivity pick a threshold.")
        picked["cutoff"] = {"grid": [0.5], "value": 0.5}
    if request.max_error is not None:
        outputs.require_probabilities(f"{_RESCALE}.")
        picked["referral"] = {"grid": list(thresholds.CONFIDENCES)}
        level = shares["answered_error"] / n_choices("answered_error", picked)
        picked["referral"]["value"] = thresholds.lowest_confidence(
            samples, request.max_error, level
        )
    return picked


def n_choices(quantity: str, question: dict[str, Any]) -> int:
    """How many predictors the claim could have been about. Referral changes no prediction."""
    refers = quantity in ("coverage", "answered_error")
    grids = [question.get(name) for name in ("cutoff", "referral")[: 1 + refers]]
    return int(np.prod([len(picked["grid"]) for picked in grids if picked]))


def best_of(names: Sequence[str], draft_of: Callable[[str, float], Draft], delta: float) -> Draft:
    """The best of several fixed predictors, each drafted at an equal share of ``delta``.

    That is the one with the lowest bound on the error; where a threshold is picked, the one that
    answers most cases, or else clears most negatives.
    """
    if not names or len(set(names)) < len(names):
        raise InputError("Give one or more candidates, each with a name of its own.")
    shares, drafts, refusals = dict.fromkeys(names, delta / len(names)), {}, []
    for name, share in shares.items():
        try:
            drafts[name] = draft_of(name, share)
        except thresholds.Unattainable as refusal:
            refusals.append(refusal)
    if not drafts:
        raise refusals[0]
    question = next(iter(drafts.values())).question
    if question.keys() & {"max_error", "min_sensitivity"}:
        gain = "coverage" if "max_error" in question else "specificity"
        chosen = max(
            drafts,
            key=lambda n: next(c["bound"] for c in drafts[n].claims if c["quantity"] == gain),
        )
        best = drafts[chosen].chosen_as(chosen, shares, delta)
    else:
        chosen, best = lowest(delta, drafts)
    return best.adding(parameters={"candidates": list(names), "chosen": chosen})


def _warn_of_gaps(
    claims: list[dict[str, Any]],
    question: dict[str, Any],
    metadata: Metadata,
    subgroups: dict[str, Subgroups],
) -> None:
    for name, claimed in subgroups.items():
        given = metadata.subgroups[name]
        met = given.among(given.codes, "rows")
        lacking = (met.rows_of(value) for value in met.values if value not in claimed.values)
        if any(len(np.unique(metadata.units[rows])) >= FEWEST_UNITS for rows in lacking):
            warnings.warn(
                f"Some values of {name!r} get no claim: with subjects, the list of values must be "
                "fixed without the certifying ones. To list them yourself, pass by_values= (in "
                "the shell, --by-values).",
                stacklevel=2,
            )
    if "min_sensitivity" in question and claims[2]["observed"] == 0:
        warnings.warn(
            "To reach that sensitivity, every case is called positive. The scores are too coarse, "
            "or the positives too few: ask for less, certify on more rows, or use a model with "
            "finer scores.",
            stacklevel=2,
        )


def warn_of_rare_class(labels: Array, tested: Array, wrong: Array | None) -> None:
    """For a bound on the overall error alone. ``wrong`` marks errors on the rows ``tested``."""
    classes, counts = np.unique(labels, return_counts=True)
    if (share := counts.min() / len(labels)) >= _RARE / len(classes):
        return
    label = classes.tolist()[counts.argmin()]
    own = labels[tested] == label
    seen = (
        f": here {wrong[own].sum():,} of {own.sum():,}" if wrong is not None and own.any() else ""
    )
    warnings.warn(
        f"Only {share:.1%} of the rows are of the class {label!r}, so the overall error hides how "
        f"many of them are missed{seen}. Pass positive={label!r} (in the shell, --positive) to "
        "certify that too.",
        stacklevel=2,
    )
