"""A data set made ready for learning."""

from dataclasses import dataclass

import numpy as np

from selfbound.experiments.datasets.arrays import Stored, fingerprint

ABSTAIN = -2  # the vote that means no answer; no class has this code


@dataclass(frozen=True, eq=False)
class Task(Stored):
    """Float32 features, and labels that are −1 and +1 for two classes, else 0, 1, 2, …"""

    STORED = ("X_train", "y_train", "X_test", "y_test", "class_names")

    X_train: np.ndarray
    y_train: np.ndarray
    X_test: np.ndarray
    y_test: np.ndarray
    class_names: tuple[str, ...]

    def __post_init__(self) -> None:
        # A stored task hands its names back as an array.
        object.__setattr__(self, "class_names", tuple(map(str, self.class_names)))

    @property
    def classes(self) -> np.ndarray:
        return class_codes(len(self.class_names))

    @property
    def fingerprint(self) -> str:
        return fingerprint(self.X_train, self.y_train, self.X_test, self.y_test)


def class_codes(n_classes: int) -> np.ndarray:
    return np.array([-1, 1] if n_classes == 2 else range(n_classes), dtype=np.int64)
