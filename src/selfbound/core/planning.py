"""How many rows a certificate needs."""

from numbers import Real

from scipy.special import betaincc

from selfbound.core.bounds.counting import holdout, least
from selfbound.core.certificate import round_up
from selfbound.core.methods.arguments import checked_delta
from selfbound.errors import InputError


def rows_needed(
    target: float, expected_error: float, *, delta: float = 0.05, chance: float = 0.8
) -> int:
    """How many unseen rows certify an error of at most ``target``, if it is ``expected_error``.

    The errors counted on those rows vary, so the hold-out bound reaches the target only with
    probability ``chance``. Rows to train on come on top.

    >>> import selfbound as sb
    >>> sb.rows_needed(0.05, 0.03)
    601
    """
    delta = checked_delta(delta)
    if not all(isinstance(value, Real) for value in (target, expected_error, chance)):
        raise InputError("target, expected_error and chance must be numbers, such as 0.05 for 5%.")
    if not 0 <= expected_error < target < 1:
        raise InputError(
            "No number of rows certifies less than the true error. Give fractions with "
            f"0 <= expected_error < target < 1; got {expected_error!r} and {target!r}."
        )
    if not 0 < chance < 1:
        raise InputError(f"chance must lie strictly between 0 and 1; got {chance!r}.")

    def rows_allowing(errors: int) -> int:
        return least(lambda m: m > errors and round_up(holdout(errors, m, delta)) <= target)

    def is_likely(errors: int) -> bool:
        """Whether the fewest rows that allow this many errors will probably show no more."""
        return bool(betaincc(errors + 1, rows_allowing(errors) - errors, expected_error) >= chance)

    return rows_allowing(least(is_likely))
