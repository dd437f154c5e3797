"""Votes in, weights and a certificate out. Nothing here knows of features, files or pages."""
