"""Statistics in, weights out. A learner may be wrong: certificates are recomputed afterwards."""
