"""Naming each task, vote matrix and fit after what it depends on, and making it once."""
