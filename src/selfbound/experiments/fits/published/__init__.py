"""What the publications' code did where the library does otherwise. None of it certifies."""
