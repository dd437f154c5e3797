# MinCq as in Table 1 of Viallard et al. (2021): KL = 0, delta / 20, and 400 balanced rows on the
# large tasks. Its bound is no certificate, and its rows say `certified` false.
name: mincq_published
learn: selfbound.experiments.published_mincq.learn
balanced_rows: ${if:${dataset.large},400,null}
options:
  margin: null # cross-validated
