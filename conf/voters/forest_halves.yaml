# A bagged forest on each half of the rows, certified on the other half (Zantedeschi et al. 2021).
name: forest_halves
family: forest
split: halves
n_trees: 100 # for each half
bootstrap: 0.5
balanced: true
