"""Experiments: resolved settings in, result records out."""
