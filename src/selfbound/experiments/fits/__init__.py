"""Votes and settings in, result records out."""
