# Algorithm 2 of Viallard et al. (2021): the C-bound with Seeger's inequality.
name: seeger
learn: seeger
solver: paper
paper:
  steps: ${if:${dataset.large},200,2000}
