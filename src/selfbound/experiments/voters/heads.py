"""A network with many output heads, and its training."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from math import ceil, cos, pi, radians

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn
from torch.nn import functional

import selfbound.torch
from selfbound.errors import InputError

CROSS_ENTROPY = "cross_entropy"
_RISING_SHARE = 0.15  # of the steps raise the learning rate; the rest lower it to 0
_ROWS_AT_ONCE = 256


@dataclass(frozen=True, kw_only=True)
class Design:
    image: tuple[int, int, int] | None  # channels, height, width
    heads: int
    channels: list[list[int]]
    hidden: list[int]


@dataclass(frozen=True, kw_only=True)
class Training:
    loss: str
    warm_up: float
    concentration: float
    epochs: int
    batch_size: int
    learning_rate: float
    weight_decay: float
    smoothing: float
    shift: float
    rotation: float
    zoom: float


class Heads(nn.Module):
    """One trunk, a linear head for each voter, and the weights of their vote."""

    offset: Tensor
    spread: Tensor

    def __init__(self, design: Design, X: Tensor, n_classes: int) -> None:
        super().__init__()
        self.image, self.n_classes = design.image, n_classes
        spread, offset = torch.std_mean(X, dim=None if self.image else 0, correction=0)
        self.register_buffer("offset", offset)
        self.register_buffer("spread", torch.where(spread > 0, spread, torch.inf))
        layers, width = _convolutions(design) if design.image else ([], X.shape[1])
        for units in design.hidden:
            layers += [nn.Linear(width, units, bias=False), nn.BatchNorm1d(units), nn.ReLU()]
            width = units
        self.layers = nn.Sequential(*layers, nn.Linear(width, design.heads * n_classes))
        self.log_weights = nn.Parameter(torch.zeros(design.heads))

    def forward(self, rows: Tensor) -> Tensor:
        """The log-probabilities, as (rows, classes, heads)."""
        rows = (rows - self.offset) / self.spread
        if self.image:
            rows = rows.view(-1, *self.image).contiguous(memory_format=torch.channels_last)
        scores: Tensor = self.layers(rows)
        return scores.view(len(rows), self.n_classes, -1).log_softmax(dim=1)

    def weights(self) -> NDArray[np.float64]:
        return self.log_weights.detach().cpu().double().softmax(dim=0).numpy()

    def vote(self, X: NDArray[np.float32]) -> NDArray[np.int64]:
        """Each head's class. In evaluation mode, a row's votes depend on no other row."""
        self.eval()
        with _repeatable(0), torch.no_grad():
            blocks = torch.tensor(X, dtype=torch.float32).split(_ROWS_AT_ONCE)
            votes = [self(block.to(self.offset.device)).argmax(dim=1).cpu() for block in blocks]
        return torch.cat(votes).numpy()


def train(
    X: NDArray[np.float32],
    y: NDArray[np.intp],
    n_classes: int,
    seed: int,
    design: Design,
    training: Training,
    device: str,
) -> Heads:
    """``y`` holds the classes' positions. All random numbers are drawn on the CPU."""
    place = _device(device)
    with _repeatable(seed):
        rows, labels = torch.tensor(X, dtype=torch.float32), torch.tensor(y, dtype=torch.int64)
        model = Heads(design, rows, n_classes).to(place)
        model.to(memory_format=torch.channels_last)  # type: ignore[call-overload]
        _descend(model, rows.to(place), labels.to(place), training)
    if not all(each.isfinite().all() for each in model.state_dict().values()):
        raise InputError("The network's training diverged. Lower voters.learning_rate.")
    return model


def _descend(model: Heads, X: Tensor, y: Tensor, training: Training) -> None:
    batches = max(1, len(y) // training.batch_size)
    steps = training.epochs * batches
    # A bound is flat where it is vacuous, as it is for an untrained network.
    switch = steps if training.loss == CROSS_ENTROPY else ceil(training.warm_up * steps)
    for step in range(steps):
        if step in (0, switch):  # the two losses differ in scale, so Adam's averages start anew
            optimiser = torch.optim.AdamW(
                model.parameters(), weight_decay=training.weight_decay, fused=True
            )
        if step % batches == 0:
            order = torch.randperm(len(y)).to(X.device).tensor_split(batches)
        batch = order[step % batches]
        rows = _distorted(X[batch], model.image, training) if model.image else X[batch]
        objective = _cross_entropy if step < switch else partial(_bound, n_rows=len(y))
        optimiser.param_groups[0]["lr"] = training.learning_rate * _schedule((step + 0.5) / steps)
        optimiser.zero_grad()
        objective(model(rows), y[batch], model.log_weights, training).backward()
        optimiser.step()


def _schedule(done: float) -> float:
    if done < _RISING_SHARE:
        return done / _RISING_SHARE
    return (1 + cos(pi * (done - _RISING_SHARE) / (1 - _RISING_SHARE))) / 2


def _cross_entropy(log_p: Tensor, y: Tensor, log_weights: Tensor, training: Training) -> Tensor:
    """That of each head, so that each can vote alone, plus that of their weighted mixture."""
    n_classes, smoothing = log_p.shape[1], training.smoothing
    wanted = functional.one_hot(y, n_classes) * (1 - smoothing) + smoothing / n_classes
    mixture = (log_p + log_weights.log_softmax(dim=0)).logsumexp(dim=2)
    return -(wanted * (log_p.mean(dim=2) + mixture)).sum(dim=1).mean()


def _bound(
    log_p: Tensor, y: Tensor, log_weights: Tensor, training: Training, n_rows: int
) -> Tensor:
    """A head's error is the probability that it gives to the wrong classes."""
    right = (log_p * functional.one_hot(y, log_p.shape[1])[:, :, None]).sum(dim=1).exp()
    weights, prior = log_weights.softmax(dim=0), None
    if training.loss.startswith("dirichlet"):
        weights = weights * training.concentration
        prior = np.full(len(weights), training.concentration / len(weights))
    loss = getattr(selfbound.torch, training.loss)
    value: Tensor = loss(1 - right, weights, prior=prior, n_samples=n_rows)
    return value


def _distorted(rows: Tensor, image: tuple[int, int, int], training: Training) -> Tensor:
    """Each image shifted, turned and stretched by its own random amounts."""
    if not (training.shift or training.rotation or training.zoom):
        return rows
    _, height, width = image
    across, down, turn, wider, taller = 2 * torch.rand(5, len(rows)) - 1
    turn = turn * radians(training.rotation)
    wider, taller = 1 + training.zoom * wider, 1 + training.zoom * taller
    # The grid runs from −1 to 1 along both sides, whatever their lengths.
    entries = [
        *(wider * turn.cos(), -turn.sin() * height / width, across * 2 * training.shift / width),
        *(turn.sin() * width / height, taller * turn.cos(), down * 2 * training.shift / height),
    ]
    maps = torch.stack(entries, dim=1).view(-1, 2, 3).to(rows.device)
    grid = functional.affine_grid(maps, [len(rows), *image], align_corners=False)
    images = rows.view(-1, *image)
    return functional.grid_sample(images, grid, "bilinear", "border", False).flatten(1)


def _convolutions(design: Design) -> tuple[list[nn.Module], int]:
    """The first convolution of each stage halves the image's sides."""
    assert design.image is not None
    depth, height, width = design.image
    layers: list[nn.Module] = []
    for stage in design.channels:
        height, width = ceil(height / 2), ceil(width / 2)
        for position, channels in enumerate(stage):
            size, stride = 3 if layers else 5, 1 if position else 2
            convolution = nn.Conv2d(depth, channels, size, stride, size // 2, bias=False)
            layers += [convolution, nn.BatchNorm2d(channels), nn.ReLU(inplace=True)]
            depth = channels
    return [*layers, nn.Flatten()], depth * height * width


def _device(name: str) -> torch.device:
    try:
        return torch.ones(1, device=name).cpu().to(name).device
    except (RuntimeError, AssertionError, ImportError) as error:
        reason = str(error).splitlines()[0]
        raise InputError(f"voters.device is {name!r}, which fails: {reason}. Use cpu.") from None


@contextmanager
def _repeatable(seed: int) -> Iterator[None]:
    """One thread, since the order of sums depends on their number. The caller's state returns."""
    threads = torch.get_num_threads()
    torch.set_num_threads(1)
    try:
        with (
            torch.random.fork_rng(devices=[]),
            torch.backends.cudnn.flags(enabled=True, deterministic=True, allow_tf32=False),
        ):
            torch.default_generator.manual_seed(seed)
            yield
    finally:
        torch.set_num_threads(threads)
