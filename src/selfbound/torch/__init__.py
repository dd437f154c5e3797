"""Certificates as differentiable losses, and the COCOB optimiser.

``errors`` has a row for each example and a column for each voter, with values in [0, 1]. A loss is
a training signal, not a certificate: voters trained on these rows, soft errors and mini-batches
all void the guarantee. Certify afterwards with ``selfbound.certify``.

Reductions over rows run on the tensors' device. The formulas are the library's own, so they run
in float64 on the CPU, and have first derivatives only.
"""

from selfbound.errors import require_extra

require_extra("selfbound.torch", "torch")

from selfbound.torch.cocob import COCOB
from selfbound.torch.losses import (
    binomial,
    ccpbb,
    cctnd,
    dirichlet,
    dirichlet_margin,
    dirichlet_mc,
    first_order,
    kl_inverse,
    lacasse,
    mcallester,
    seeger,
    split_kl,
    tandem,
)

__all__ = [
    "COCOB",
    "binomial",
    "ccpbb",
    "cctnd",
    "dirichlet",
    "dirichlet_margin",
    "dirichlet_mc",
    "first_order",
    "kl_inverse",
    "lacasse",
    "mcallester",
    "seeger",
    "split_kl",
    "tandem",
]
