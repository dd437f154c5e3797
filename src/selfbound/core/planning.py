"""How many rows a study needs.

The chance of reaching a target is a saw-tooth in the number of rows: it jumps where one more error
is allowed, and falls until the next jump. Every answer here holds for all larger sizes too.
"""

from dataclasses import dataclass
from math import floor
from numbers import Real
from typing import Any

import numpy as np
from scipy.special import betainc, betaincc, ndtri, rel_entr

from selfbound.core.bounds.counting import least
from selfbound.core.bounds.values import Array
from selfbound.core.certificate.wording import counted
from selfbound.core.methods.arguments import checked_delta
from selfbound.errors import InputError

# With ``positive``, the sensitivity is one of four claims that share δ.
_CLAIMS = 4
_MAX_TEETH = 200_000
# A certificate is rounded up by less than this.
_ROUNDING = 1e-9


@dataclass(frozen=True)
class StudyPlan:
    """The size of a study, as ``plan`` gives it. ``str`` gives it in words.

    Attributes
    ----------
    quantity : {"error", "sensitivity"}
        What is to be certified.
    target, expected : float
        The rate to certify, and the true rate that was assumed.
    rows : int or None
        The certifying rows to draw. For a sensitivity it is None without a ``prevalence``.
    positives : int or None
        For a sensitivity: the positive rows that suffice, if one collects until there are as many.
    chance : float
        The least chance of reaching the target, with that many or more.
    delta : float
        The chance that the certificate fails.
    prevalence : float or None
        The share of positives that was assumed.
    """

    quantity: str
    target: float
    expected: float
    rows: int | None
    positives: int | None
    chance: float
    delta: float
    prevalence: float | None = None

    def __str__(self) -> str:
        goal = "an error of at most" if self.quantity == "error" else "a sensitivity of at least"
        sizes = [] if self.positives is None else [counted(self.positives, "positive row")]
        if self.rows is not None:
            drawn = f" drawn at a prevalence of {self.prevalence:g}" if self.prevalence else ""
            sizes.append(counted(self.rows, "row") + drawn)
        return (
            f"To certify {goal} {self.target:g} at delta = {self.delta:g}, when it is truly "
            f"{self.expected:g}, take {', or '.join(sizes)}. With that many or more, the chance of "
            f"success is at least {self.chance:g}. They must be independent and unseen: rows to "
            "train on come on top."
        )


def rows_needed(
    target: float, expected_error: float, *, delta: float = 0.05, chance: float = 0.8
) -> int:
    """Give the number of unseen rows that certify an error of at most ``target``.

    The errors counted on those rows vary, so the hold-out bound reaches the target only with some
    probability. Rows to train on come on top. For a sensitivity, use ``plan``.

    Parameters
    ----------
    target : float
        The bound to be certified.
    expected_error : float
        The true error, which must be lower.
    delta : float, default=0.05
        The chance that the certificate fails.
    chance : float, default=0.8
        The probability of reaching the target.

    Returns
    -------
    int
        The least number from which on that probability is at least ``chance``.

    Raises
    ------
    ValueError
        If the target is not above the expected error, or a number is out of range.

    Examples
    --------
    >>> import selfbound as sb
    >>> sb.rows_needed(0.05, 0.03)
    694
    """
    delta = _checked(delta, chance, target=target, expected_error=expected_error)
    if not 0 <= expected_error < target < 1:
        raise InputError(
            "No number of rows certifies less than the true error. Give fractions with "
            f"0 <= expected_error < target < 1; got {expected_error!r} and {target!r}."
        )
    return _least_size(float(target), float(expected_error), delta, float(chance))


def plan(
    error: float | None = None,
    sensitivity: float | None = None,
    *,
    expected: float,
    prevalence: float | None = None,
    delta: float = 0.05,
    chance: float = 0.8,
) -> StudyPlan:
    """Plan a study: how many rows, and how many positives, certify an error or a sensitivity.

    The plan is for a fixed model on independent rows. An error is the one that ``certify_model``
    gives without further claims. A sensitivity is the one that it gives with ``positive``, where
    four claims share ``delta``.

    Parameters
    ----------
    error, sensitivity : float, optional
        The rate to be certified. Give one of them.
    expected : float
        The true value of that rate.
    prevalence : float, optional
        For a sensitivity, the share of rows that are positive. It turns positives into rows,
        allowing for the luck of the draw.
    delta : float, default=0.05
        The chance that the certificate fails.
    chance : float, default=0.8
        The probability of reaching the target, with the planned size or any larger one.

    Returns
    -------
    StudyPlan
        With ``rows`` and ``positives``.

    Raises
    ------
    ValueError
        If the expected rate is no better than the target, or a number is out of range.

    Examples
    --------
    >>> import selfbound as sb
    >>> study = sb.plan(sensitivity=0.9, expected=0.96, prevalence=0.1)
    >>> study.positives, study.rows
    (206, 2005)
    """
    if (error is None) == (sensitivity is None):
        raise InputError(
            "Give either error or sensitivity (in the shell, --error or --sensitivity)."
        )
    if error is not None:
        if prevalence is not None:
            raise InputError("prevalence is for a sensitivity. An error is about all rows.")
        rows = rows_needed(error, expected, delta=delta, chance=chance)
        return StudyPlan("error", error, expected, rows, None, chance, delta)
    assert sensitivity is not None
    share = 1 if prevalence is None else prevalence
    delta = _checked(delta, chance, sensitivity=sensitivity, expected=expected, prevalence=share)
    if not 0 < sensitivity < expected <= 1:
        raise InputError(
            "No number of rows certifies more than the true sensitivity. Give fractions with "
            f"0 < sensitivity < expected <= 1; got {sensitivity!r} and {expected!r}."
        )
    if not 0 < share <= 1:
        raise InputError(f"prevalence must be a share above 0, as 0.1 for 10%; got {share!r}.")
    misses = 1 - float(sensitivity), 1 - float(expected), delta / _CLAIMS, float(chance)
    drawn = None if prevalence is None else _least_drawn(*misses, float(prevalence))
    positives = _least_size(*misses)
    return StudyPlan(
        "sensitivity", sensitivity, expected, drawn, positives, chance, delta, prevalence
    )


def _checked(delta: Any, chance: Any, **rates: Any) -> float:
    for name, value in (rates | {"chance": chance}).items():
        if not isinstance(value, Real):
            raise InputError(f"{', '.join(rates)} and chance must be numbers; {name} is {value!r}.")
    if not 0 < chance < 1:
        raise InputError(f"chance must lie strictly between 0 and 1; got {chance!r}.")
    if checked_delta(delta) < 1e-90:
        raise InputError(f"A study can be planned for a delta down to 1e-90; got {delta!r}.")
    return float(delta)


def _surely_enough(target: float, expected: float, delta: float, chance: float) -> int:
    """A size from which on the chance is reached, a little above the least one.

    By Zubkov and Serov (2013), a binomial distribution function lies between the normal one at the
    signed root of 2m·kl for k errors and that for k + 1. So a count of errors that is both allowed
    and likely exists once the two kl limits below are two errors apart, and they only move apart.
    """
    sure, likely = (max(0.0, float(z)) ** 2 / 2 + 1e-12 for z in (-ndtri(delta), ndtri(chance)))

    def room(m: int) -> bool:
        # kl(q‖p) with p fixed: the counts at which either tail reaches its level.
        return m > 0 and m * (_rate(target, sure / m, 0) - _rate(expected, likely / m, 1)) >= 2

    return least(room)


def _rate(p: float, budget: float, end: int) -> float:
    """The q between ``p`` and ``end`` with kl(q‖p) = budget, or ``end``; it errs towards that."""
    near, far = p, float(end)
    for _ in range(64 if p else 0):
        middle = (near + far) / 2
        divergence = rel_entr(middle, p) + rel_entr(1 - middle, 1 - p)
        near, far = (middle, far) if divergence < budget else (near, middle)
    return far if p else 0.0


def _allowing(errors: Array, target: float, delta: float) -> Array:
    """The fewest rows on which each of these counts of errors still certifies ``target``."""
    if len(errors) > _MAX_TEETH:
        raise InputError("That takes too many rows to plan. Leave more room below the target.")
    rate = target * (1 - _ROUNDING)

    def allows(m: Array) -> Array:
        return np.asarray(betaincc(errors + 1, m - errors, rate) <= delta)

    low, high = errors.astype(float), errors + 1.0
    while not (enough := allows(high)).all():
        low, high = np.where(enough, low, high), np.where(enough, high, 2 * high)
    while (high - low > 1).any():
        middle = np.ceil((low + high) / 2)
        enough = allows(middle)
        low, high = np.where(enough, low, middle), np.where(enough, middle, high)
    return high


def _success(errors: Array, sizes: Array, expected: float) -> Array:
    return np.asarray(betaincc(errors + 1, np.maximum(sizes - errors, 1), expected))


def _least_size(target: float, expected: float, delta: float, chance: float) -> int:
    """Just past the last size that fails, which is the last before some jump."""
    top, width = floor(target * _surely_enough(target, expected, delta, chance)) + 1, 64
    while True:
        errors = np.arange(max(0, top - width), top + 1)
        jumps = _allowing(errors, target, delta)
        failing = np.flatnonzero(_success(errors[:-1], jumps[1:] - 1, expected) < chance)
        if len(failing) or not errors[0]:
            return int(jumps[failing[-1] + 1 if len(failing) else 0])
        width *= 4


def _least_drawn(
    target: float, expected: float, delta: float, chance: float, prevalence: float
) -> int:
    """The rows to draw, of which a binomial number is positive.

    Each tooth counts with the least chance of all that follow. That makes the chance rise with the
    positives, and so with the rows.
    """
    ceiling = 1 - (1 - chance) / 20
    errors = np.arange(floor(target * _surely_enough(target, expected, delta, ceiling)) + 2)
    jumps = _allowing(errors, target, delta)
    troughs = np.minimum(_success(errors[:-1], jumps[1:] - 1, expected), ceiling)
    rises = np.diff(np.minimum.accumulate(troughs[::-1])[::-1], prepend=0, append=ceiling)

    def is_likely(n_rows: int) -> bool:
        reached = jumps <= n_rows
        at_least = betainc(jumps[reached], n_rows - jumps[reached] + 1, prevalence)
        return bool(rises[reached] @ at_least >= chance)

    return least(is_likely)
