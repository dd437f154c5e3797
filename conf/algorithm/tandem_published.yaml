# "Masegosa" as Table 1 of Viallard et al. (2021) was made. Its bound is no certificate, and its
# rows say `certified` false.
name: tandem_published
learn: tandem
solver: paper
slips:
  previous_kl: true
  optimiser: sign_steps
  epochs: ${if:${dataset.large},200,2000}
