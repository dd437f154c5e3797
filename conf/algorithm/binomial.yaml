# The majority of voters drawn from the weights (Lacasse et al. 2010).
name: binomial
learn: binomial
options:
  draws: 100
  sharp: false # true: a proven factor below the published 2
paper:
  epochs: 100
  batch_size: 1024
  learning_rate: 0.1
  patience: 2
