# Unpruned trees without bootstrap on each half of the rows, certified on the other half.
name: trees_halves
family: trees
split: halves
n_trees: 50 # for each half
