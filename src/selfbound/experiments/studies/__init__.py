"""Experiments that are no grid of fits: the audit, and the benchmark against hand-made ones."""
