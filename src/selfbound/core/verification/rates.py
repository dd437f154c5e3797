"""Do the claims of a certificate follow from their tallies, each at its due share of δ?"""

from contextlib import suppress
from math import exp
from typing import Any, NamedTuple

import numpy as np

from selfbound.core.verification import VerificationError
from selfbound.core.verification.dirichlet_mean import chance_above
from selfbound.core.verification.fields import (
    LARGEST,
    Fields,
    agree,
    binomial_or_chernoff,
    check_rounding,
    count,
    is_rounded_up,
    number,
    numbers,
    require,
    sequence,
)
from selfbound.core.verification.precise import Real, binomial_limit, mp, upper

_DIFFERENCE = "error_difference"
UPPER = ("error", "answered_error", _DIFFERENCE)
_OF_POSITIVE = ("sensitivity", "specificity", "precision")
_OF_REFERRAL = ("coverage", "answered_error")
_CLAIM = {"quantity", "where", "side", "bound", "observed", "n_units", "delta"}
_CLAIM |= {"observed_among_rows", "n_rows", "tally"}
_MOST_THRESHOLDS = 40
_LOG_ODDS = [-10.5 + 0.7 * k for k in range(10)] + [-3.85 + 0.275 * k for k in range(27)]
_PER_MILLE: list[float] = [0, 200, 300, 400, 500, 550, 600, 625, 650, 675]
_PER_MILLE += [*(700 + 12.5 * k for k in range(23)), 985, 990, 995, 998, 999, 999.9, 999.99]
_GRIDS = {
    "cutoff": [0, *(float(f"{1 / (1 + exp(-x)):.2g}") for x in _LOG_ODDS), 0.98, 0.99],
    "referral": [per_mille / 1000 for per_mille in _PER_MILLE],
}
# Past this many distinct rates, the library raises each by up to the inverse of it.
_MOST_RATES = 4096


class Rate(NamedTuple):
    """One claim as a limit on failures. ``tally`` has the columns failed, rows and units.

    A difference d of two errors is read as the rate (1 + d)/2.
    """

    name: str
    limit: float
    delta: Real
    tally: Any

    @property
    def failed(self) -> int:
        return sum(failed * units for failed, _, units in self.tally)

    @property
    def n_rows(self) -> int:
        return sum(rows * units for _, rows, units in self.tally)

    @property
    def n_units(self) -> int:
        return sum(units for _, _, units in self.tally)


def error_of_claims(fields: Fields) -> Real:
    """Check every claim, and return the bound on the overall error."""
    certificate, question = fields.certificate, fields.certificate.question
    of_error = certificate.spent.rpartition("/")[2] == "error"
    require(of_error, "its bound is not that of its claim on the error")
    require(not certificate.class_bounds, "it has both claims and bounds for each class")
    _check_question(question, certificate.statements)
    due = _due_levels(fields)
    require(len(certificate.claims) == len(due), f"its question makes {len(due)} claims")
    rates = [_read(fields, entry, *own) for entry, own in zip(certificate.claims, due, strict=True)]
    n_overall = sum(not where for _, where, _ in due)
    overall = {own[0]: rate for own, rate in zip(due[:n_overall], rates, strict=False)}
    _check_totals(fields, overall, due, rates)
    if "rank" in question.get("cutoff", {}):
        exact = _of_order_statistic(fields, overall)
    else:
        seconds = fields.second_tallies(len(rates))
        exact = [
            _of_mean(rate) if tally is None else _worse(rate, _second(fields, rate, own[0], tally))
            for rate, own, tally in zip(rates, due, seconds, strict=True)
        ]
    for rate, value in zip(rates, exact, strict=True):
        check_rounding(f"the limit on the failures of {rate.name}", rate.limit, min(value, 1))
    require(certificate.raw_bound == rates[0].limit, "its bound is not that of its first claim")
    stated = {c["quantity"]: c["bound"] for c in certificate.claims[:n_overall]}
    require(
        stated.get("sensitivity", 0) >= question.get("min_sensitivity", 0)
        and stated.get("answered_error", 1) <= question.get("max_error", 1),
        "its claims miss what its question asks for",
    )
    return min(exact[0], 1)


def worse_on_distinct_rows(fields: Fields, exact: Real) -> Real:
    """For a certificate without claims, whose method gave ``exact``."""
    stated, (tally,) = fields.certificate.raw_bound, fields.second_tallies(1)
    delta = mp.mpf(fields.certificate.delta)
    second = _second(fields, Rate("error", min(stated, 1.0), delta, []), "error", tally)
    if not is_rounded_up(stated, exact):
        require(stated >= exact, "its bound is lower than its method gives")
        return _of_mean(second)
    require(_holds(second), "its bound is too good for the distinct rows")
    return exact


def check_scope(fields: Fields) -> None:
    certificate = fields.certificate
    subjects, period = certificate.subjects, certificate.period
    require(certificate.claims or not (subjects or certificate.question), "it lacks its claims")
    if subjects:
        _require_keys(subjects, {"count", "column"}, "subjects")
        count(subjects["count"], "the number of subjects", most=fields.m)
    if period:
        follow_up = {"follow_up"} if subjects else set()
        _require_keys(period, {"first", "last", "column", *follow_up}, "period")
        first, last = period["first"], period["last"]
        kinds = {type(first), type(last)}
        require((kinds == {str} or kinds <= {int, float}) and first <= last, "its period is empty")
    if period and subjects:
        _require_keys(period["follow_up"], {"median", "longest"}, "follow_up")
        longest = number(period["follow_up"]["longest"], "the longest follow-up", most=LARGEST)
        number(period["follow_up"]["median"], "the median follow-up", most=longest)


def _require_keys(content: Any, keys: set[str], name: str) -> None:
    exact = isinstance(content, dict) and set(content) == keys
    require(exact, f"{name} must have exactly the keys {', '.join(sorted(keys))}")


def _check_question(question: dict[str, Any], statements: dict[str, Any]) -> None:
    keys = set(question) & {"positive", "by", "against"}
    for asked, picked in (("min_sensitivity", "cutoff"), ("max_error", "referral")):
        if asked in question:
            number(question[asked], asked)
            keys |= {asked, picked, "score"}
    if "cutoff" in question:
        keys |= {"cutoff", "score", "positive"}
    _require_keys(question, keys, "its question")
    require(type(question.get("against", "")) is str, "what it compares with must be a name")
    for name in keys & {"cutoff", "referral"}:
        ranked = name == "cutoff" and "min_sensitivity" in keys and "rank" in question[name]
        _require_keys(question[name], {"value", "rank" if ranked else "grid"}, name)
        value = number(question[name]["value"], f"the {name}", -LARGEST, LARGEST)
        if not ranked:
            grid = numbers(question[name]["grid"], "the grid", None, -LARGEST, LARGEST)
            require(len(grid) <= _MOST_THRESHOLDS, "its grid has too many thresholds")
            require(value in grid, f"its {name} is not on the grid that δ paid for")
            usual = _GRIDS[name] if name == "referral" or "min_sensitivity" in keys else [0.5]
            require(
                (name == "cutoff" and "thresholds" in statements)
                or (len(grid) == len(usual) and np.allclose(grid, usual, 1e-12, 0)),
                f"its {name} has another grid than the usual one, and does not say so",
            )
    for column in question.get("by", []):
        unnamed = {"unnamed"} if "unnamed" in column else set()
        _require_keys(column, {"column", "values", "source", *unnamed}, "each of by")
        count(column.get("unnamed", 1), "the number of unnamed values")
        stated = column["source"] != "caller" or "by_values" in statements
        require(stated, "it does not say that it rests on the caller's list of values")


def _due_levels(fields: Fields) -> list[tuple[str, dict[str, Any], Real]]:
    """The claims that the question calls for, in order, and the δ that each may use."""
    certificate, question = fields.certificate, fields.certificate.question
    quantities = ["error", *_OF_POSITIVE * ("positive" in question)]
    quantities += _OF_REFERRAL * ("referral" in question) + (_DIFFERENCE,) * ("against" in question)
    columns = question.get("by", [])
    families = [*quantities, *(f"{q} by {c['column']}" for c in columns for q in quantities)]
    # One of several candidates has its name before those of its families.
    prefix, split = certificate.spent.removesuffix("error"), certificate.delta_split
    own = {prefix + name for name in families}
    divided = len(own) == len(families) and own <= split.keys()
    require(divided and (prefix or len(own) == len(split)), "δ is not split among its families")
    whole = mp.fsum(map(fields.share, own))
    if "rank" in question.get("cutoff", {}):
        alone = len(families) == 4 and not (certificate.subjects or certificate.distinct_rows)
        require(alone, "an order statistic covers neither subjects, subgroups nor referral")
        shares = {q: whole / parts for q, parts in zip(quantities, (8, 2, 4, 8), strict=True)}
        due: list[tuple[str, dict[str, Any], Real]] = [(q, {}, shares[q]) for q in quantities]
    else:
        cutoffs, referrals = (
            len(question[name]["grid"]) if name in question else 1
            for name in ("cutoff", "referral")
        )
        share = whole / len(families)
        level = {q: share / cutoffs / (referrals if q in _OF_REFERRAL else 1) for q in quantities}
        shares, due = dict.fromkeys(families, share), [(q, {}, level[q]) for q in quantities]
        for column in columns:
            name, values = column["column"], column["values"]
            sources = ("voters", "caller", "scouts") if certificate.subjects else ("rows",)
            require(column["source"] in sources, f"the values of {name!r:.40} cannot set its δ")
            if values != [] or "unnamed" not in column:
                sequence(values, "the values of each of by")
            # The shares of the values that are too small to be named stay unspent.
            n_values = len(values) + column.get("unnamed", 0)
            due += [(q, {name: v}, level[q] / n_values) for v in values for q in quantities]
    for name, share in shares.items():
        stated = fields.share(prefix + name)
        require(abs(stated / share - 1) < 1e-12, f"{name!r:.40} has another share of δ")
    return due


def _read(fields: Fields, entry: Any, quantity: str, where: dict[str, Any], level: Real) -> Rate:
    _require_keys(entry, _CLAIM, "each claim")
    name, is_upper = f"{quantity}{f' where {where}' if where else ''}", quantity in UPPER
    side, signed = "at most" if is_upper else "at least", quantity == _DIFFERENCE
    stated = entry["quantity"], entry["where"], entry["side"]
    require(stated == (quantity, where, side), f"the claim on {name} is missing")
    delta = number(entry["delta"], "each claim's δ")
    require(abs(delta / level - 1) < 1e-12, f"{name} must be taken at δ = {float(level):.6g}")

    def as_failures(value: Any, what: str) -> float:
        rate = number(value, what, -signed)
        return (1 + rate) / 2 if signed else rate if is_upper else 1 - rate

    tally = _tally(entry["tally"], signed, fields.m, bool(fields.certificate.subjects))
    rate = Rate(name, as_failures(entry["bound"], f"the bound on {name}"), level, tally)
    n_rows = rate.n_rows // (1 + signed)
    fits = (entry["n_units"], entry["n_rows"]) == (rate.n_units, n_rows) and n_rows <= fields.m
    require(fits, f"the tally of {name} does not add up")
    for key, mean in (("observed", _mean), ("observed_among_rows", _mean_among_rows)):
        if rate.n_units:
            agree(f"the failures {key} for {name}", as_failures(entry[key], key), mean(rate))
        else:
            require(entry[key] is None, f"nothing was observed of {name}")
    return rate


def _tally(lines: Any, signed: bool, n_rows: int, has_subjects: bool) -> list[list[int]]:
    require(isinstance(lines, list), "each tally must be a list")
    for line in lines:
        require(isinstance(line, list) and len(line) == 3, "a tally's line must have three numbers")
        size = count(line[1], "a unit's rows", most=n_rows if has_subjects else 1)
        count(line[0], "a unit's failures", -size * signed, size)
        count(line[2], "a tally's units", most=n_rows)
    return (
        [[rows + lead, 2 * rows, units] for lead, rows, units in lines] if signed else list(lines)
    )


def _second(fields: Fields, first: Rate, quantity: str, lines: Any) -> Rate:
    """The same claim, on the distinct rows."""
    stated, signed = fields.certificate.distinct_rows, quantity == _DIFFERENCE
    rate = first._replace(tally=_tally(lines, signed, stated["n_rows"], True))
    sizes = rate.n_rows // (1 + signed), rate.n_units
    whole = stated["n_rows"], stated["n_units"]
    fits = sizes == whole if first.name == "error" else np.less_equal(sizes, whole).all()
    require(fits, f"the tally of {first.name} on the distinct rows does not add up")
    return rate


def _mean(rate: Rate) -> Real:
    return mp.fsum(mp.mpf(bad * units) / rows for bad, rows, units in rate.tally) / rate.n_units


def _mean_among_rows(rate: Rate) -> Real:
    return mp.mpf(rate.failed) / rate.n_rows


def _check_totals(
    fields: Fields, overall: dict[str, Rate], due: list[Any], rates: list[Rate]
) -> None:
    """The tallies must be those of one table."""
    error, subjects = overall["error"], fields.certificate.subjects
    whole = fields.errors, fields.m, subjects["count"] if subjects else fields.m
    agrees = (error.failed, error.n_rows, error.n_units) == whole
    if "precision" in overall:
        found, cleared, called = (overall[name] for name in _OF_POSITIVE)
        agrees &= found.n_rows + cleared.n_rows == fields.m
        agrees &= called.n_rows - called.failed == found.n_rows - found.failed
        agrees &= called.failed <= cleared.failed <= error.failed - found.failed
    if "coverage" in overall:
        asked, answered = (overall[name] for name in _OF_REFERRAL)
        agrees &= asked.n_rows == fields.m == answered.n_rows + asked.failed
        agrees &= answered.failed <= error.failed
    if _DIFFERENCE in overall:
        lead = overall[_DIFFERENCE]
        agrees &= (lead.n_rows, lead.n_units) == (2 * fields.m, error.n_units)
        # The other model's errors lie between none and all rows.
        agrees &= 0 <= error.failed - (lead.failed - fields.m) <= fields.m
    for column in fields.certificate.question.get("by", []):
        for quantity, rate in overall.items():
            parts = [
                part
                for (own, where, _), part in zip(due, rates, strict=True)
                if own == quantity and column["column"] in where
            ]
            lacks = [rate.failed - sum(part.failed for part in parts)]
            lacks.append(rate.n_rows - sum(part.n_rows for part in parts))
            agrees &= 0 <= lacks[0] <= lacks[1] and (
                bool(subjects) or "unnamed" in column or not lacks[1]
            )
    require(agrees, "the tallies of its claims contradict each other")


def _of_mean(rate: Rate) -> Real:
    """Gaffke's bound. Between 0 and 1, the stated limit is confirmed by the chances around it."""
    if not rate.n_units:
        return mp.one
    if all(failed in (0, rows) for failed, rows, _ in rate.tally):
        failing = sum(units for failed, _, units in rate.tally if failed)
        return binomial_or_chernoff(rate.limit, failing, rate.n_units, rate.delta)
    chernoff = upper(_mean(rate), -mp.log(rate.delta) / rate.n_units)
    if is_rounded_up(rate.limit, chernoff):
        return chernoff
    failed, rows, units = np.array(rate.tally).T
    values, delta = failed / rows, float(rate.delta)
    least, most = chance_above(values, units, rate.limit)
    require(least <= delta and most <= 1.01 * delta, f"its bound on {rate.name} is too good")
    slack = 1e-7 + (len(np.unique(values)) > _MOST_RATES) / _MOST_RATES
    tight = chance_above(values, units, rate.limit - slack)[1] > delta
    require(tight, f"its bound on {rate.name} is not what its tally gives")
    return mp.mpf(rate.limit)


def _holds(rate: Rate) -> bool:
    """Whether the stated limit is at least Gaffke's bound."""
    if rate.limit >= 1 or not rate.n_units:
        return rate.limit >= 1
    if rate.limit >= upper(_mean(rate), -mp.log(rate.delta) / rate.n_units):
        return True
    if all(failed in (0, rows) for failed, rows, _ in rate.tally):
        failing = sum(units for failed, _, units in rate.tally if failed)
        return bool(rate.limit >= binomial_limit(failing, rate.n_units, rate.delta))
    failed, rows, units = np.array(rate.tally).T
    least, most = chance_above(failed / rows, units, rate.limit)
    return least <= float(rate.delta) and most <= 1.01 * float(rate.delta)


def _worse(first: Rate, second: Rate) -> Real:
    """The limit must hold for both, and be what one of them gives."""
    require(_holds(first) and _holds(second), f"its bound on {first.name} is too good")
    with suppress(VerificationError):
        if is_rounded_up(first.limit, exact := _of_mean(first)):
            return exact
    return _of_mean(second)


def _of_order_statistic(fields: Fields, overall: dict[str, Rate]) -> list[Real]:
    error, found, cleared, called = overall.values()
    question, n_positive = fields.certificate.question, found.n_units
    rank = count(question["cutoff"]["rank"], "the cutoff's rank", found.failed, n_positive - 1)
    one_more = binomial_limit(rank + 1, n_positive, found.delta)
    require(
        one_more * (1 + 2e-7) > 1 - question["min_sensitivity"],
        "its cutoff is not of the rank that the sensitivity asked for gives",
    )
    missed = binomial_or_chernoff(found.limit, rank, n_positive, found.delta)
    alarmed = _of_mean(cleared)
    # Below this δ the library takes Chernoff's limit.
    limit = binomial_limit if error.delta >= 1e-100 else _chernoff
    most = limit(n_positive, fields.m, error.delta)
    fewest = 1 - limit(fields.m - n_positive, fields.m, called.delta)
    worst = max(share * missed + (1 - share) * alarmed for share in (fewest, most))
    return [worst, missed, alarmed, 1 / (1 + fewest * (1 - missed) / ((1 - fewest) * alarmed))]


def _chernoff(failures: int, n: int, delta: Real) -> Real:
    return upper(mp.mpf(failures) / n, -mp.log(delta) / n)
