# The Dirichlet stochastic vote (Zantedeschi et al. 2021).
name: dirichlet
learn: dirichlet
options:
  stochastic: true # false: the mean vote, at twice the bound
paper:
  epochs: 100
  batch_size: 1024
  learning_rate: 0.1
  patience: 2
