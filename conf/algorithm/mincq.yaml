# MinCq (Laviolette et al. 2011) on all rows, paying its true KL. Two classes.
name: mincq
learn: mincq
options:
  margin: null # the one with the lowest certificate; solver `paper` cross-validates it
