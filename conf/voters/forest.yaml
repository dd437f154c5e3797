# A bagged forest grown on one part of the rows and certified on the other.
name: forest
family: forest
n_trees: 100
bootstrap: 0.5 # size of each tree's sample, as a share of the voters' rows
balanced: true # class weights balanced within each bootstrap
share: 0.5 # of the training rows grow the voters; the rest carry the certificate
