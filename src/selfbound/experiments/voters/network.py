"""The heads of one network as voters. Its settings can be checked without importing torch."""

from math import isqrt, prod
from typing import Annotated, Literal

import numpy as np
from pydantic import Field

from selfbound.errors import InputError, require_extra
from selfbound.experiments.voters.families import Array, Voters

Count = Annotated[int, Field(ge=1)]
Amount = Annotated[float, Field(ge=0, allow_inf_nan=False)]
Share = Annotated[float, Field(ge=0, lt=1)]
Shape = Annotated[list[Count], Field(min_length=2, max_length=3)]
Loss = Literal[
    "cross_entropy",
    "mcallester",
    "seeger",
    "lacasse",
    "first_order",
    "tandem",
    "binomial",
    "cctnd",
    "ccpbb",
    "split_kl",
    "dirichlet",
    "dirichlet_mc",
    "dirichlet_margin",
]

_LEAST_WEIGHT = 1e-12  # a prior must be positive


def network(
    X: Array,
    y: Array,
    classes: Array,
    seed: int,
    *,
    heads: Count,
    image: Literal["auto"] | Shape | None,
    channels: list[Annotated[list[Count], Field(min_length=1)]],
    hidden: list[Count],
    loss: Loss,
    warm_up: Share,
    concentration: Annotated[float, Field(gt=0, le=1e6)] | None,
    epochs: Count,
    batch_size: Annotated[int, Field(ge=2)],
    learning_rate: Annotated[float, Field(gt=0, allow_inf_nan=False)],
    weight_decay: Amount,
    smoothing: Share,
    shift: Amount,
    rotation: Amount,
    zoom: Share,
    device: str,
) -> Voters:
    """The trained weights, times ``concentration``, are the prior. None leaves it uniform."""
    require_extra("voters=network", "torch")
    from selfbound.experiments.voters.heads import Design, Training, train

    if len(y) < 2:
        raise InputError("A network needs at least two rows to train on. Raise voters.share.")
    design = Design(image=_shape(image, X.shape[1]), heads=heads, channels=channels, hidden=hidden)
    training = Training(
        loss=loss,
        warm_up=warm_up,
        concentration=concentration or heads,
        epochs=epochs,
        batch_size=batch_size,
        learning_rate=learning_rate,
        weight_decay=weight_decay,
        smoothing=smoothing,
        shift=shift,
        rotation=rotation,
        zoom=zoom,
    )
    model = train(X, np.searchsorted(classes, y), len(classes), seed, design, training, device)
    weights = np.maximum(model.weights(), _LEAST_WEIGHT)
    return Voters(
        lambda rows: classes[model.vote(rows)],
        prior=None if concentration is None else concentration * weights,
    )


def _shape(image: str | list[int] | None, n_features: int) -> tuple[int, int, int] | None:
    """Parsing leaves ``auto`` only where the source holds images, which are then square."""
    if image is None:
        return None
    sides = [isqrt(n_features)] * 2 if isinstance(image, str) else image
    if prod(sides) != n_features:
        raise InputError(
            f"Rows of {n_features} features are not images of {' × '.join(map(str, sides))}. "
            "Give voters.image=[height,width] or [channels,height,width], or null for a table."
        )
    depth, height, width = [1, *sides][-3:]
    return depth, height, width
