"""The switches of ``algorithm.slips``: what each repeats, and which algorithms it applies to."""

from dataclasses import dataclass, fields

from selfbound.errors import InputError

ON_ROWS = ("first_order", "tandem", "binomial", "dirichlet", "dirichlet_mc")
_DESCENTS = ("mcallester", "seeger", "lacasse", "first_order", "tandem")
# For each switch and each optimiser: its algorithms, and what a row's `protocol` says of it.
_KNOWN = {
    "previous_kl": (_DESCENTS, "KL is that of the weights one step earlier"),
    "dropped_tie": (("binomial",), "a tie among the drawn voters counts as right"),
    "one_delta": (ON_ROWS, "two halves pay for δ where they need δ²"),
    "estimate": (("dirichlet_mc",), "Monte Carlo estimates stand in for the exact risks"),
    "lost_gradient": (ON_ROWS, "training ignores the gradient of the divergence"),
    "zero_label": (("naive_bayes",), "the first class is coded 0, which no vote of ±1 matches"),
    "sign_steps": (("tandem",), "the authors' optimiser, whose steps only ever grow"),
    "adam": (ON_ROWS, "the authors' optimiser, Adam from a random start"),
    "cocob": (ON_ROWS, "the authors' optimiser, COCOB from the prior"),
}
OPTIMISERS = ("sign_steps", "adam", "cocob")


@dataclass(frozen=True)
class Slips:
    previous_kl: bool = False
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

    def check(self, algorithm: str, solver: str, halves: bool, out_of_bag: bool) -> None:
        """Refuse a switch that would change nothing in this fit."""
        if self.optimiser not in (None, *OPTIMISERS):
            raise InputError(
                f"algorithm.slips.optimiser is {self.optimiser!r}; use one of "
                f"{', '.join(OPTIMISERS)}, or null."
            )
        for name in self.names:
            if algorithm not in _KNOWN[name][0]:
                raise InputError(
                    f"The slip {name} applies to {', '.join(_KNOWN[name][0])}, not to {algorithm}."
                )
        signs = self.optimiser == "sign_steps"
        descends = self.optimiser is None and solver == "paper" and algorithm != "tandem"
        rules = {
            "no slip applies out of bag": not (self.names and out_of_bag),
            "an optimiser needs epochs of at least 1, and epochs need an optimiser": (
                (self.epochs or 0) >= 1 if self.optimiser else self.epochs is None
            ),
            "batch_size must be at least 1, and needs an optimiser": (
                self.batch_size is None or (self.batch_size >= 1 and bool(self.optimiser))
            ),
            "one_delta needs voters on two halves": halves or not self.one_delta,
            "previous_kl, zero_label and sign_steps need one bound sample, not two halves": not (
                halves and (self.previous_kl or self.zero_label or signs)
            ),
            "previous_kl needs solver=paper, or for tandem optimiser=sign_steps": (
                not self.previous_kl or descends or signs
            ),
            "lost_gradient needs optimiser=adam or cocob": (
                not self.lost_gradient or self.optimiser in ("adam", "cocob")
            ),
            "dirichlet_mc needs an optimiser": (
                algorithm != "dirichlet_mc" or not self.names or bool(self.optimiser)
            ),
        }
        for rule, holds in rules.items():
            if not holds:
                raise InputError(f"In algorithm.slips, {rule}.")
