"""The commands `selfbound run` and `selfbound reproduce`."""
