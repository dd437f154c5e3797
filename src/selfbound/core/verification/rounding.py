"""Is a stated bound the exact one, rounded up?"""

from typing import Any

from selfbound.core.verification.claim import LARGEST, number, require
from selfbound.core.verification.precise import Real, binomial_limit, mp, upper


def is_rounded_up(stated: float, exact: Real) -> bool:
    # The library pads by 1e-10; its tolerance on ties adds up to 1e-7 to a steep Beta tail.
    return bool(stated >= min(exact, 1) and abs(stated - exact) <= 2e-7 * exact + 1e-12)


def check_rounding(name: str, stated: Any, exact: Real) -> None:
    require(
        is_rounded_up(number(stated, name, most=LARGEST), exact),
        f"it states {name} as {stated:.12g}, but its ingredients give {float(exact):.12g}",
    )


def binomial_or_chernoff(stated: float, errors: int, m: int, delta: Real) -> Real:
    """At an extreme δ the library settles for Chernoff's limit, which is valid and looser."""
    if errors == m:
        return mp.one
    chernoff = upper(mp.mpf(errors) / m, -mp.log(delta) / m)
    return chernoff if is_rounded_up(stated, chernoff) else binomial_limit(errors, m, delta)
