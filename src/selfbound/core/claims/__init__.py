"""Claims about one fixed predictor: rates that hold together, thresholds, and monitoring."""
