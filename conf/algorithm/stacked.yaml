# Weights by logistic regression on a random part of the rows; the rest certify.
# `draw` numbers the repetitions.
name: stacked
learn: stacked
