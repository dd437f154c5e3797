"""Checks that withhold a certificate: dependent rows, and rows that a model has seen."""
