"""Checks of the arguments that users give. Each returns the value in its working type."""

import inspect
import secrets
from collections.abc import Callable, Collection, Mapping
from difflib import get_close_matches
from numbers import Integral, Real
from typing import Any

import numpy as np

from selfbound.core.bounds.values import Array
from selfbound.core.votes.names import Names, are_positions, positions
from selfbound.errors import InputError


def checked_delta(delta: Any) -> float:
    if not isinstance(delta, Real) or not 1e-305 <= float(delta) < 1:
        raise InputError(
            f"delta is the chance that the certificate fails, so it must lie strictly between 0 "
            f"and 1; got {delta!r}. For 95% confidence, use 0.05."
        )
    return float(delta)


def checked_count(value: Any, name: str, least: int = 1, most: float = np.inf) -> int:
    if isinstance(value, bool) or not isinstance(value, Integral) or int(value) < least:
        raise InputError(f"{name} must be a whole number of at least {least}; got {value!r}.")
    if int(value) > most:
        raise InputError(f"{name} is too large to compute with; the limit is {most:,}.")
    return int(value)


def checked_positive(value: Any, name: str) -> float:
    if not isinstance(value, Real) or not 0 < float(value) < np.inf:
        raise InputError(f"{name} must be a positive number; got {value!r}.")
    return float(value)


def checked_flag(value: Any, name: str) -> bool:
    if not isinstance(value, bool | np.bool_):
        raise InputError(f"{name} must be True or False; got {value!r}.")
    return bool(value)


def checked_choice(value: Any, name: str, known: Collection[str]) -> str:
    if not isinstance(value, str) or value not in known:
        close = get_close_matches(str(value), known, 1)
        hint = f" Did you mean {close[0]!r}?" if close else ""
        raise InputError(f"Unknown {name} {value!r}.{hint} Choose from: {', '.join(known)}.")
    return value


def _numbers(values: Any, name: str) -> Array:
    try:
        return np.array(values, dtype=float)
    except (TypeError, ValueError):
        raise InputError(f"{name} must be a list of numbers.") from None


def checked_weights(values: Any, name: str, names: Names | None, n_voters: int) -> Array:
    """One number for each voter. A Series or a dict is matched to named voters by its keys."""
    keys = tuple(map(str, values.keys())) if hasattr(values, "keys") else None
    weights = _numbers(list(values.values()) if isinstance(values, Mapping) else values, name)
    if weights.ndim == 1 and (order := positions(keys, names, name)) is not None:
        weights = weights[order]
    elif keys and names is None and not are_positions(keys):
        raise InputError(
            f"{name} names its voters, but the columns of votes have no names to match them to. "
            "Give votes as a table with those names, or a plain array in the columns' order."
        )
    if weights.shape != (n_voters,):
        raise InputError(
            f"{name} must hold one number for each of the {n_voters} voters, "
            f"but its shape is {weights.shape}."
        )
    if not np.isfinite(weights).all() or weights.min() < 0 or not 0 < weights.max() < 1e300:
        raise InputError(
            f"{name} must be finite, not negative, and not all zero. To weigh a voter "
            "negatively, add its negation as a column of votes."
        )
    return weights


def checked_prior(values: Any, names: Names | None, n_voters: int) -> Array:
    prior = checked_weights(values, "prior", names, n_voters)
    if prior.min() < 1e-100 or prior.sum() > 1e8:
        raise InputError(
            "prior must be positive for every voter and sum to at most 1e8. "
            "Leave out the voters that it excludes, or rescale it."
        )
    return prior


def checked_margins(values: Any) -> list[float]:
    margins = np.atleast_1d(_numbers(values, "margins"))
    if margins.ndim != 1 or not margins.size or not ((margins >= 0) & (margins < 0.5)).all():
        raise InputError("margins must be a list of numbers from 0 up to, but not including, 0.5.")
    return np.unique(margins).tolist()


def checked_seed(random_state: Any) -> int:
    """A seed that can be recorded. Without one from the user, it is fresh entropy."""
    if random_state is None:
        return secrets.randbits(53)
    if isinstance(random_state, np.random.Generator | np.random.RandomState):
        return int.from_bytes(random_state.bytes(6))
    return checked_count(random_state, "random_state", least=0)


def count_certifying(n_rows: int, certify_size: Any, most: float = 0.45) -> int:
    """``most`` is the share that "auto" gives for 300 rows or fewer."""
    if isinstance(certify_size, str) and certify_size == "auto":
        # The bound's slack shrinks as 1/√m, so large tables are better spent on the voters.
        certify_size = float(np.clip(most * (n_rows / 300) ** -0.2, 0.1, most))
    if (
        isinstance(certify_size, Integral)
        and certify_size is not True
        and 0 < int(certify_size) < n_rows
    ):
        return int(certify_size)
    if isinstance(certify_size, Real) and 0 < float(certify_size) < 1:
        return int(np.clip(round(float(certify_size) * n_rows), 1, n_rows - 1))
    raise InputError(
        "certify_size must be 'auto', a share between 0 and 1, or a number of rows from 1 to "
        f"{n_rows - 1}; got {certify_size!r}."
    )


def checked_options(options: dict[str, Any], function: Callable[..., Any], name: str) -> None:
    parameters = inspect.signature(function).parameters.values()
    known = [p.name for p in parameters if p.kind is p.KEYWORD_ONLY]
    if any(p.kind is p.VAR_KEYWORD for p in parameters):
        known += ADAM_OPTIONS
    if unknown := set(options) - set(known):
        raise InputError(
            f"{name} has no option {min(unknown)!r}; it takes: {', '.join(known) or 'none'}."
        )


# A method that ends in ``**adam`` takes these, with the published protocol as their defaults.
ADAM_OPTIONS = {"epochs": 100, "batch_size": 1024, "learning_rate": 0.1, "patience": 2}


def checked_adam(options: dict[str, Any]) -> dict[str, Any]:
    settings = ADAM_OPTIONS | options
    checked_count(settings["epochs"], "epochs")
    checked_positive(settings["learning_rate"], "learning_rate")
    for name, least in (("batch_size", 1), ("patience", 0)):
        if settings[name] is not None:
            checked_count(settings[name], name, least)
    return settings
