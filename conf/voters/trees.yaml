# The voters of Viallard et al. (2021): unpruned trees without bootstrap.
name: trees
family: trees
n_trees: 100
share: 0.5 # of the training rows grow the voters; the rest carry the certificate
