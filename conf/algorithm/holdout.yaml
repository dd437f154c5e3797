# Uniform weights, with the hold-out bound (Langford 2005).
name: holdout
learn: holdout
