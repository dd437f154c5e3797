"""The verdict of the validity audit, and its page."""
