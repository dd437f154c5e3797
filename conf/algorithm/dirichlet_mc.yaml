# The Dirichlet stochastic vote, trained by Monte Carlo and certified exactly.
name: dirichlet_mc
learn: dirichlet_mc
options:
  samples: 10
  stochastic: true # false: the mean vote, at twice the bound
paper:
  epochs: 100
  batch_size: 1024
  learning_rate: 0.1
  patience: 2
