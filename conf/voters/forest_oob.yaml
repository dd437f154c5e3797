# A bagged forest on all the rows, certified out of bag (Masegosa et al. 2020).
name: forest_oob
family: forest
split: out_of_bag
n_trees: 100
bootstrap: 1.0
balanced: false
