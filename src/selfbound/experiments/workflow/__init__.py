"""The Snakefile's side: which job makes each file, and what it does."""
