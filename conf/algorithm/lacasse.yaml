# Algorithm 3 of Viallard et al. (2021): the C-bound on joint error and disagreement at once.
name: lacasse
learn: lacasse
solver: paper
paper:
  steps: ${if:${dataset.large},200,2000}
  worst_case: closed_form # or bisection: the published cvxpy search, far slower
