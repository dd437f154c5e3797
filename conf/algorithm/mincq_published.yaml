# MinCq as in Table 1 of Viallard et al. (2021), solved by CVXOPT as they solve it. Its bound is no
# certificate, and its rows say `certified` false.
name: mincq_published
learn: mincq
solver: paper
published_bound: true
balanced_rows: ${if:${dataset.large},400,null}
options:
  margin: null # cross-validated
