"""The one way to build a certificate: start a draft from a bound, add to it, and issue it."""

from copy import copy
from dataclasses import dataclass, replace
from math import fsum
from typing import Any, Self

from selfbound.core.certificate.ingredients import Ingredients
from selfbound.core.certificate.record import Certificate


def round_up(value: float) -> float:
    """Move a bound past float64 rounding and the tolerance on ties. Exactly 1 needs neither."""
    return 1.0 if value == 1 else float(value) * (1 + 1e-10) + 1e-13


@dataclass(frozen=True, kw_only=True)
class Draft(Ingredients):
    """A certificate that is not complete yet, and so can be neither shown nor stored."""

    @classmethod
    def start(cls, bound: float, **ingredients: Any) -> Self:
        return cls(raw_bound=round_up(bound), **ingredients)

    @classmethod
    def corollary(cls, premise: Ingredients, factor: float, covers: str) -> Self:
        """For a predictor that errs at most ``factor`` times as often as that of ``premise``."""
        changed: dict[str, Any] = {
            "raw_bound": round_up(factor * premise.raw_bound),
            "covers": covers,
        }
        return cls(**vars(premise) | changed)

    def adding(self, **additions: Any) -> Self:
        """Extend fields that are lists or dicts. What is there already cannot be overwritten."""
        extended: dict[str, Any] = {}
        for name, more in additions.items():
            held = getattr(self, name)
            if isinstance(held, list):
                extended[name] = [*held, *more]
            elif taken := held.keys() & more.keys():
                raise RuntimeError(f"The draft has {name}[{min(taken)!r}] already.")
            else:
                extended[name] = held | more
        return replace(self, **extended)

    def assuming(self, sentence: str, instead_of: str) -> Self:
        sentences = list(self.assumptions)
        sentences[sentences.index(instead_of)] = sentence
        return replace(self, assumptions=sentences)

    def sharing(self, delta: float, others: dict[str, float]) -> Self:
        """As one part of a certificate at ``delta``, whose other parts have these shares."""
        return replace(self.adding(delta_split=others), delta=delta)

    def issue(self) -> Certificate:
        if fsum(self.delta_split.values()) > self.delta * (1 + 1e-14):
            raise RuntimeError(
                f"The shares {self.delta_split} add up to more than delta = {self.delta}."
            )
        return Certificate(**{name: copy(value) for name, value in vars(self).items()})
