"""Writes spirals.csv: independent points on two noisy spirals."""

import numpy as np
import pandas as pd

random = np.random.default_rng(0)
turn, inner = random.uniform(0.5, 3 * np.pi, 600), random.random(600) < 0.5
radius = np.where(inner, turn, -turn)
noise = random.normal(scale=0.8, size=(2, 600))
table = pd.DataFrame({"east": radius * np.cos(turn), "north": radius * np.sin(turn)}) + noise.T
table["arm"] = np.where(inner, "left", "right")
table.round(2).to_csv("spirals.csv", index=False, lineterminator="\n")
