"""Sizes past which the library refuses at once instead of running out of memory."""

MAX_CLASSES = 1_000
MAX_VOTERS = 200_000
# One float64 matrix over pairs of this many voters takes 800 MB, and a solver holds a few.
MAX_PAIRED_VOTERS = 10_000
