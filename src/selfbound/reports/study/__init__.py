"""The paper's experiment over many splits: statistics, verdicts and ablations."""
