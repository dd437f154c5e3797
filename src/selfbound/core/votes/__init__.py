"""The vote matrix: reading it, checking it, and reducing it to statistics."""
