"""A model's folder: writing it, reading every released version, and its digests."""
