"""Minimising a bound that a user wrote as a function. Its value never becomes a certificate.

The function names its inputs. Autograd gives its slopes in them, and the chain rule from there to
the weights is written out here, so that one evaluation serves L-BFGS and the exact solver alike.
"""

import json
import math
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import cache, cached_property, lru_cache
from inspect import signature
from typing import Any

import numpy as np
import torch
from scipy.optimize import minimize
from scipy.special import softmax

from selfbound.core.bounds.values import Array, Bound
from selfbound.core.learners import exact
from selfbound.core.learners.fit import Entry, as_details, spaced_steps
from selfbound.core.methods.arguments import checked_prior
from selfbound.core.vote import Vote
from selfbound.core.votes.sample import Sample
from selfbound.errors import InputError
from selfbound.experiments.config.schema import (
    Tree,
    check_annotated,
    check_names,
    imported,
    with_number_keys,
)

UNVERIFIED = "the bound is the user's own, and is not verified"

MOMENTS = ("gibbs_risk", "joint_error", "disagreement", "kl")
_VARYING = (*MOMENTS, "weights")
INPUTS = (*_VARYING, "prior", "wrong", "m", "delta")
_OF_VOTERS = frozenset({"weights", "prior", "wrong"})

# No moment is exactly 0, where the slope of a square root or a logarithm is infinite.
_TINY = 1e-30
_STARTS, _MOST_STEPS = 3, 2000
_TILTS = (1, 3, 10, 30, 100, 300)
_CHORDS = 300


@dataclass(frozen=True)
class _Function:
    """A user's bound, with all that does not vary: its options, ``m`` and ``delta``."""

    name: str
    call: Callable[..., Any]
    options: str  # as JSON, so that this can key a cache
    m: int
    delta: float

    @cached_property
    def inputs(self) -> list[str]:
        return [name for name in signature(self.call).parameters if name in INPUTS]

    @cached_property
    def _constants(self) -> Tree:
        numbers = {name: getattr(self, name) for name in ("m", "delta") if name in self.inputs}
        return with_number_keys(json.loads(self.options)) | numbers

    def __call__(self, values: Tree, fixed: Tree, slopes: bool = True) -> tuple[float, Tree]:
        """Its value, and its slope in each of ``values``. ``fixed`` holds tensors."""
        leaves = {
            name: torch.tensor(value, dtype=torch.float64, requires_grad=slopes)
            for name, value in values.items()
            if name in self.inputs
        }
        try:
            # Copies, so that `kl += …` or `wrong *= …` changes nothing of ours.
            given = {name: tensor.clone() for name, tensor in (leaves | fixed).items()}
            result = self.call(**given, **self._constants)
            value = self._number(result)
            found: tuple[torch.Tensor | None, ...] = (None,) * len(leaves)
            if getattr(result, "requires_grad", False):
                found = torch.autograd.grad(result, list(leaves.values()), allow_unused=True)
        except Exception as error:
            raise InputError(f"{self.name} failed {self.where(values)}. {_cause(error)}") from error
        if math.isnan(value) or value == -math.inf:
            raise InputError(
                f"{self.name} gave {'NaN' if math.isnan(value) else value} {self.where(values)}. "
                "Look for a square root or a logarithm of a negative number, or 0/0. Where the "
                "bound says nothing, return 1 or more."
            )
        by = {name: g.numpy() for name, g in zip(leaves, found, strict=True) if g is not None}
        return value, dict.fromkeys(values, 0.0) | by

    def of_moments(self, r: float, e: float, kl: float, *_: Any) -> Bound:
        """As the exact solver takes a bound."""
        value, by = self(_moments(r, e, kl), {})
        split = 2 * by["disagreement"]
        slopes = by["gibbs_risk"] + split, by["joint_error"] - split, by["kl"]
        return Bound(value, tuple(map(float, slopes)))

    def where(self, values: Tree) -> str:
        numbers = {name: values[name] for name in MOMENTS} | {"m": self.m, "delta": self.delta}
        return "at " + ", ".join(f"{name} = {round(v, 20):.4g}" for name, v in numbers.items())

    @staticmethod
    def _number(result: Any) -> float:
        if isinstance(result, torch.Tensor) and result.numel() == 1:
            if result.is_floating_point() and result.dtype != torch.float64:
                raise InputError(f"It returned {result.dtype}. Keep its tensors in float64.")
            return float(result.item())
        if isinstance(result, int | float):
            return float(result)
        shape = getattr(result, "shape", None)
        what = f"the shape {tuple(shape)}" if shape else f"{result!r:.60}"
        raise InputError(f"It must return one number, and returned {what}.")


class Objective:
    """A user's bound on one sample, as a function of the weights."""

    def __init__(self, function: _Function, wrong: Array, prior: Array) -> None:
        self.function, self.wrong, self.prior = function, wrong, prior
        self._errors = wrong.mean(axis=0)
        fixed = {"wrong": wrong, "prior": prior}
        self._fixed = {k: torch.tensor(v) for k, v in fixed.items() if k in function.inputs}
        rows, voters = wrong.shape
        self._joint = wrong.T @ wrong / rows if voters <= rows else None

    @classmethod
    def of(cls, name: str, options: Tree, wrong: Array, delta: float, prior: Any) -> "Objective":
        """``wrong`` is True where a voter errs. A prior among the options wins over ``prior``."""
        options, n_voters = dict(options), wrong.shape[1]
        if (prior := options.pop("prior", prior)) is None:
            prior = np.ones(n_voters)
        prior = checked_prior(prior, None, n_voters)
        function = _Function(name, imported(name), json.dumps(options), len(wrong), delta)
        return cls(function, wrong.astype(float), prior / prior.sum())

    def value(self, weights: Array) -> float:
        with _in_float64():
            return self.function(self.inputs(weights)[0], self._fixed, slopes=False)[0]

    def value_at(self, r: float, e: float, kl: float) -> float:
        """For a bound that `takes_only_moments`."""
        with _in_float64():
            return self.function(_moments(r, e, kl), {}, slopes=False)[0]

    def inputs(self, weights: Array) -> tuple[Tree, Array, Array]:
        """What the function may ask for, and the gradients of the joint error and of KL."""
        if self._joint is None:
            pull = (self.wrong @ weights) @ self.wrong / len(self.wrong)
        else:
            pull = self._joint @ weights
        log_ratio = np.log(np.maximum(weights, 1e-300) / self.prior)
        moments = _moments(self._errors @ weights, weights @ pull, float(weights @ log_ratio))
        return moments | {"weights": weights}, 2 * pull, log_ratio

    def with_gradient(self, weights: Array) -> tuple[float, Array]:
        """The gradient is right up to a constant, which weights that sum to 1 do not feel."""
        values, of_joint, of_kl = self.inputs(weights)
        value, by = self.function(values, self._fixed)
        split = 2 * by["disagreement"]
        with np.errstate(invalid="ignore"):
            gradient = (by["gibbs_risk"] + split) * self._errors + by["kl"] * of_kl + by["weights"]
            return value, gradient + (by["joint_error"] - split) * of_joint

    def tilted(self) -> list[Array]:
        """Weights on the way from the prior to the best voter."""
        spread = np.ptp(self._errors) or 1.0
        logits = [np.log(self.prior) - tilt * self._errors / spread for tilt in _TILTS]
        return [self.prior, *(_inside(softmax(each), self.prior) for each in logits)]

    def entry(self, step: int, value: float, weights: Array) -> Entry:
        values = self.inputs(weights)[0]
        return step, value, values["gibbs_risk"], values["joint_error"], values["kl"]


@dataclass(frozen=True)
class _Solution:
    weights: Array
    value: float
    solver: str
    converged: bool
    trace: list[Entry]


def takes_only_moments(name: str) -> bool:
    return _OF_VOTERS.isdisjoint(signature(imported(name)).parameters)


def check_signature(name: str, options: Tree, concave: bool) -> None:
    """Refuse, before any job, a function that cannot be called with these options."""
    function = imported(name)
    try:
        parameters = signature(function).parameters.values()
    except (TypeError, ValueError):
        raise InputError(f"{name} must be a function that returns the bound.") from None
    named = [p for p in parameters if p.kind in (p.POSITIONAL_OR_KEYWORD, p.KEYWORD_ONLY)]
    if any(p.kind in (p.POSITIONAL_ONLY, p.VAR_POSITIONAL) for p in parameters):
        raise InputError(f"{name} gets its inputs by name. Take `/` or `*args` out of it.")
    try:
        asked = [p.name for p in named if p.kind is not p.KEYWORD_ONLY or p.name in INPUTS]
        check_names(f"input of {name}", asked, INPUTS)
    except InputError as error:
        raise InputError(f"{error} Put its own options after a `*`.") from None
    if not set(asked) & set(_VARYING):
        raise InputError(
            f"{name} ignores the weights, so there is nothing to minimise. It must take at "
            f"least one of {', '.join(_VARYING)}."
        )
    if concave and (more := _OF_VOTERS.intersection(asked)):
        raise InputError(
            f"The exact solver needs a bound of {', '.join(MOMENTS)} alone, and {name} takes "
            f"{min(more)}. Leave out algorithm.concave."
        )
    own = {p.name: p.default is p.empty for p in named if p.name not in asked}
    check_names(f"option of {name}", options, [*own, "prior"])
    if missing := [key for key, needed in own.items() if needed and key not in options]:
        raise InputError(f"{name} needs a value for algorithm.options.{missing[0]}.")
    check_annotated(
        {key: options[key] for key in own & options.keys()}, function, "algorithm.options"
    )


def minimise(
    objective: Objective, sample: Sample, concave: bool, seed: int
) -> tuple[Vote, float, float]:
    """The vote with the lowest bound that was found, that bound, and its KL."""
    function, rng = objective.function, np.random.default_rng(seed)
    with _in_float64():
        _check_slopes(objective)
        solutions = [_solve_exactly(objective, sample)] if concave else []
        if not solutions or not solutions[0].converged:
            starts = sorted(objective.tilted(), key=objective.value)
            scattered = _inside(rng.dirichlet(np.ones(len(objective.prior))), objective.prior)
            starts = [objective.prior, *(s for s in starts if s is not objective.prior)]
            solutions += [_descend(objective, s) for s in [*starts[: _STARTS - 1], scattered]]
    best = min(solutions, key=lambda each: each.value)
    weights = best.weights / best.weights.sum()
    bound = objective.value(weights)
    if bound == math.inf:
        raise InputError(f"{function.name} is infinite at all the weights that were tried.")
    vote = Vote(
        weights=weights,
        classes=sample.classes,
        solver=best.solver,
        converged=best.converged,
        details=as_details(best.trace),
    )
    return vote, bound, objective.inputs(weights)[0]["kl"]


def _descend(objective: Objective, start: Array) -> _Solution:
    """L-BFGS on the square roots of the weights, in which KL curves alike for every voter."""
    lowest: tuple[float, Array] = objective.value(start), start
    path = [lowest]

    def evaluate(roots: Array) -> tuple[float, Array]:
        nonlocal lowest
        total = roots @ roots
        weights = np.maximum(roots**2 / total, 1e-200)
        value, gradient = objective.with_gradient(weights)
        if value < lowest[0]:
            lowest = value, weights
        if not math.isfinite(value) or not np.isfinite(gradient).all():
            return min(value, lowest[0] + 1), np.zeros_like(roots)  # the line search backs off
        return value, 2 * roots * (gradient - weights @ gradient) / total

    if lowest[0] == math.inf:
        return _Solution(start, math.inf, "lbfgs", False, [])
    found = minimize(
        evaluate,
        np.sqrt(start),
        jac=True,
        method="L-BFGS-B",
        callback=lambda _: path.append(lowest),
        options={"maxiter": _MOST_STEPS, "ftol": 1e-13, "gtol": 1e-9, "maxcor": 20},
    )
    path += [lowest] * (path[-1] is not lowest)
    steps = sorted(spaced_steps(len(path) - 1, 30)) if len(path) > 1 else [0]
    trace = [objective.entry(step, *path[step]) for step in steps]
    # A line search also ends where rounding hides any further descent.
    converged = bool(found.success or np.abs(found.jac).max() < 1e-5)
    return _Solution(lowest[1], lowest[0], "lbfgs", converged, trace)


def _solve_exactly(objective: Objective, sample: Sample) -> _Solution:
    function = objective.function
    _check_concave(function, -math.log(objective.prior.min()))
    fit = exact.minimise(function.of_moments, sample.pairs, objective.prior, function.delta)
    value = objective.value(fit.weights)
    return _Solution(fit.weights, value, "exact", bool(fit.converged), fit.trace())


@lru_cache(maxsize=64)
def _check_concave(function: _Function, most_kl: float) -> None:
    """The exact solver needs a bound that is concave, and that rises with KL and the joint error.

    A concave function lies below its tangents, so each point is held against those of all others.
    """
    rng = np.random.default_rng(0)
    # The corners of the (Gibbs risk, joint error) that votes can have. Good ones are near 0.
    corners = np.array([(0.0, 0.0), (0.25, 0.0), (0.75, 0.5), (1.0, 1.0)])
    shrink = np.where(rng.random((_CHORDS, 1)) < 0.3, 1, 10 ** rng.uniform(-3, 0, (_CHORDS, 1)))
    pairs = rng.dirichlet(np.full(4, 0.5), _CHORDS) @ corners * shrink
    points = np.column_stack([pairs, rng.uniform(0, max(most_kl, 1e-3), _CHORDS)])
    # Neighbours along one axis show a slight convexity in it, which far points would hide.
    near = points[:90].copy()
    near[:30, 2] *= 0.5
    near[30:60, 1] += 0.1 * (near[30:60, 0] - near[30:60, 1])
    near[60:, 0] -= 0.1 * (near[60:, 0] - near[60:, 1])
    points = np.vstack([points, near])
    remedy = "Leave out algorithm.concave, and it is minimised by L-BFGS."
    try:
        bounds = [function.of_moments(*point) for point in points]
    except InputError as error:
        raise InputError(f"{error} The exact solver needs it on all moments. {remedy}") from error
    values, slopes = (np.array(part) for part in zip(*bounds, strict=True))

    def at(index: Any) -> str:
        return function.where(_moments(*points[index]))

    if not (finite := np.isfinite(values) & np.isfinite(slopes).all(axis=1)).all():
        raise InputError(
            f"{function.name} or its slope is not finite {at(finite.argmin())}. {remedy}"
        )
    tangents = values[:, None] + slopes @ points.T - np.sum(slopes * points, axis=1)[:, None]
    excess = values - tangents - 1e-9 * (1 + np.abs(values) + np.abs(tangents))
    if excess.max() > 0:
        base, above = np.unravel_index(excess.argmax(), excess.shape)
        raise InputError(
            f"{function.name} is not concave: {at(above)} it lies {excess.max():.2g} above its "
            f"tangent {at(base)}. {remedy}"
        )
    for column, moment in ((1, "the joint error"), (2, "KL")):
        if slopes[:, column].min() < -1e-9:
            raise InputError(
                f"{function.name} falls as {moment} rises, {at(slopes[:, column].argmin())}, "
                f"which the exact solver cannot take. {remedy}"
            )


def _check_slopes(objective: Objective) -> None:
    """Refuse a bound that ignores the weights, or whose gradient misses a part of it."""
    function, n_voters = objective.function, len(objective.prior)
    if not math.isclose(objective.value(objective.prior), objective.value(objective.prior)):
        raise InputError(
            f"{function.name} gives different values for the same weights, and the lowest would "
            "be luck. Seed whatever it draws, inside the function."
        )
    if n_voters == 1:
        return
    points, findings = _generic_weights(objective), []
    if len({objective.value(weights) for weights in points}) == 1:
        # It may only be vacuous here, or the voters may be alike. Good voters settle that.
        objective = Objective(replace(function, m=2000), _good_voters(n_voters), objective.prior)
        points = _generic_weights(objective)
        if len({objective.value(weights) for weights in points}) == 1:
            raise InputError(
                f"{function.name} ignores the weights: it gives {objective.value(points[0]):g} "
                "for all of them, even on good voters. Check what it returns."
            )
    rng, step = np.random.default_rng(0), 1e-6
    for weights in points:
        value, gradient = objective.with_gradient(weights)
        if not math.isfinite(value):
            continue
        direction = rng.normal(size=n_voters)
        direction = weights * (direction - weights @ direction)
        ahead, behind = (objective.value(weights + s * direction) for s in (step, -step))
        measured, slope = (ahead - behind) / (2 * step), gradient @ direction
        if measured or slope:
            allowed = 1e-3 * abs(measured) + 1e-8 * (1 + abs(value))
            findings.append(np.nan if np.isnan(slope) else float(abs(slope - measured) > allowed))
    if findings and np.isnan(findings).all():
        raise InputError(
            f"The gradient of {function.name} is NaN. Look for a square root or a logarithm of 0, "
            "also in the branch that torch.where does not take."
        )
    # One point may lie on a kink.
    if np.nansum(findings) > len(findings) / 2:
        raise InputError(
            f"Autograd misses a part of {function.name}: its gradient is not that of its values. "
            "math, NumPy, float(), .item() and torch.tensor() cut a tensor off; use torch.sqrt, "
            "torch.log and selfbound.torch.kl_inverse on all but m and delta."
        )
    if not findings:
        raise InputError(
            f"{function.name} changes with the weights only in jumps, so it has no gradient to "
            "follow. Give it a term that does, such as kl."
        )


def _generic_weights(objective: Objective) -> list[Array]:
    """The tilted weights, shaken off any tie."""
    rng = np.random.default_rng(0)
    shaken = [each * rng.uniform(0.5, 1.5, len(each)) for each in objective.tilted()[:5]]
    return [each / each.sum() for each in shaken]


@cache
def _good_voters(n_voters: int) -> Array:
    rates = np.linspace(0.02, 0.2, n_voters)
    return (np.random.default_rng(0).random((2000, n_voters)) < rates).astype(float)


def _inside(weights: Array, prior: Array) -> Array:
    """A weight of 0 would stay there."""
    return 0.999 * weights + 0.001 * prior


def _cause(error: Exception) -> str:
    if isinstance(error, InputError):
        return str(error)
    if "numpy()" in str(error):  # torch's own advice, to detach, would lose the gradient
        return "It gave a tensor to NumPy. Use torch on all but m and delta."
    if isinstance(error, TypeError) and "Tensor" in str(error):
        return (
            f"It raised {error!r}. m and delta are plain numbers: use math on them, and torch on "
            "the rest."
        )
    return f"It raised {error!r}."


def _moments(r: float, e: float, kl: float) -> Tree:
    rates = (min(max(float(rate), _TINY), 1.0) for rate in (r, e, 2 * (r - e)))
    return dict(zip(MOMENTS, [*rates, max(float(kl), _TINY)], strict=True))


@contextmanager
def _in_float64() -> Iterator[None]:
    """Tensors that the function makes from numbers are float64 too."""
    before = torch.get_default_dtype()
    torch.set_default_dtype(torch.float64)
    try:
        with warnings.catch_warnings():
            # `_check_slopes` says the same where it matters, with the remedy.
            warnings.filterwarnings("ignore", "Converting a tensor with requires_grad")
            yield
    finally:
        torch.set_default_dtype(before)
