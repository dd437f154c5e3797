"""Sizes past which the library refuses at once instead of running out of memory."""

MAX_CLASSES = 1_000
MAX_VOTERS = 200_000
# One float64 matrix over pairs of this many voters takes 800 MB, and a solver holds a few.
MAX_PAIRED_VOTERS = 10_000
# Past ten classes: each node of the classifier's default trees holds a float64 for every class.
MAX_ROWS_BY_CLASSES = 20_000_000
