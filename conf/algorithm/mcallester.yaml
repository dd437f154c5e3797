# Algorithm 1 of Viallard et al. (2021): the C-bound with McAllester's inequality.
name: mcallester
learn: mcallester
solver: paper
paper:
  steps: ${if:${dataset.large},200,2000}
