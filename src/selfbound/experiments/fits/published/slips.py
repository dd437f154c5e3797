"""The switches of ``algorithm.slips``: what each repeats, and which algorithms it applies to."""

from collections.abc import Mapping
from dataclasses import dataclass, fields
from typing import Any

from selfbound.errors import InputError

ON_ROWS = ("first_order", "tandem", "binomial", "dirichlet", "dirichlet_mc")
_DESCENTS = ("mcallester", "seeger", "lacasse", "first_order", "tandem")
# For each switch and each optimiser: its algorithms, and what a row's `protocol` says of it.
_KNOWN = {
    "previous_kl": (_DESCENTS, "KL is that of the weights one step earlier"),
    "bisection": (
        ("lacasse", "cb_boost", "mincq"),
        "the worst case comes from a coarse bisection, which stops short of it",
    ),
    "dropped_tie": (("binomial",), "a tie among the drawn voters counts as right"),
    "one_delta": (ON_ROWS, "two halves pay for δ where they need δ²"),
    "estimate": (("dirichlet_mc",), "Monte Carlo estimates stand in for the exact risks"),
    "lost_gradient": (ON_ROWS, "training ignores the gradient of the divergence"),
    "zero_label": (("naive_bayes",), "the first class is coded 0, which no vote of ±1 matches"),
    "sign_steps": (("tandem",), "the authors' optimiser, whose steps only ever grow"),
    "irprop": (("tandem",), "the authors' optimiser, which keeps its last iterate on each batch"),
    "adam": (ON_ROWS, "the authors' optimiser, Adam from a random start"),
    "cocob": (ON_ROWS, "the authors' optimiser, COCOB from the prior"),
}
BY_SIGNS = ("sign_steps", "irprop")
OPTIMISERS = (*BY_SIGNS, "adam", "cocob")
_FREE_OPTIONS = ("draws", "samples")
_PUBLISHED_OPTIONS = (("sharp", False), ("stochastic", True), ("estimate", "bayesian"))


class SlipError(InputError):
    """A slip that does not go with the other settings of its fit."""


@dataclass(frozen=True)
class Slips:
    previous_kl: bool = False
    bisection: bool = False
    dropped_tie: bool = False
    one_delta: bool = False
    estimate: bool = False
    lost_gradient: bool = False
    zero_label: bool = False
    optimiser: str | None = None
    epochs: int | None = None
    batch_size: int | None = None

    @property
    def names(self) -> list[str]:
        """The switches that are on, with the optimiser under its own name."""
        on = [field.name for field in fields(self) if getattr(self, field.name) is True]
        return on + ([self.optimiser] if self.optimiser else [])

    @property
    def protocol(self) -> str:
        return "; ".join(_KNOWN[name][1] for name in self.names)

    @property
    def restates(self) -> bool:
        """Whether the weights are those of the valid fit, and only the bound differs."""
        return bool(self.names) and set(self.names) <= {"previous_kl", "bisection"}

    def check(self, algorithm: str, solver: str, options: Mapping[str, Any], split: str) -> None:
        """Refuse a switch that would change nothing, or that would make a setting idle."""
        if self.optimiser not in (None, *OPTIMISERS):
            raise SlipError(
                f"algorithm.slips.optimiser is {self.optimiser!r}; use one of "
                f"{', '.join(OPTIMISERS)}, or null."
            )
        for name in self.names:
            if algorithm not in _KNOWN[name][0]:
                raise SlipError(
                    f"The slip {name} applies to {', '.join(_KNOWN[name][0])}, not to {algorithm}."
                )
        if (self.epochs or 0) < 1 if self.optimiser else self.epochs is not None:
            raise SlipError("algorithm.slips.optimiser and .epochs, of at least 1, go together.")
        if self.batch_size is not None and (self.batch_size < 1 or not self.optimiser):
            raise SlipError(
                "algorithm.slips.batch_size must be at least 1, and needs an optimiser."
            )
        if self.names:
            for rule, holds in self._rules(algorithm, solver, options, split).items():
                if not holds:
                    raise SlipError(f"In algorithm.slips, {rule}.")

    def _rules(
        self, algorithm: str, solver: str, options: Mapping[str, Any], split: str
    ) -> dict[str, bool]:
        signs, halves = self.optimiser in BY_SIGNS, split == "halves"
        descends = self.restates and solver == "paper" and algorithm != "tandem"
        return {
            "no slip applies out of bag": split != "out_of_bag",
            "one_delta needs voters on two halves": halves or not self.one_delta,
            "previous_kl, zero_label, sign_steps and irprop need one sample, not two halves": not (
                halves and (self.previous_kl or self.zero_label or signs)
            ),
            "previous_kl needs algorithm.solver=paper, or for tandem optimiser=sign_steps": (
                not self.previous_kl or descends or signs
            ),
            "lost_gradient needs optimiser=adam or cocob": (
                not self.lost_gradient or self.optimiser in ("adam", "cocob")
            ),
            "dirichlet_mc needs an optimiser": algorithm != "dirichlet_mc" or bool(self.optimiser),
            "these switches train by themselves: set algorithm.solver=auto": (
                self.restates or solver == "auto" or (signs and solver == "paper")
            ),
            "these switches take no algorithm.options but draws and samples": self.restates
            or all(o[0] in _FREE_OPTIONS or o in _PUBLISHED_OPTIONS for o in options.items()),
        }
