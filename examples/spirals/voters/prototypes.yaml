name: prototypes
family: prototypes.grow
share: 0.5
n_voters: 30
n_prototypes: 80
