# The Dirichlet margin bound (Biggs et al. 2022).
name: dirichlet_margin
learn: dirichlet_margin
options:
  form: ratio # or additive, count, plurality
paper:
  epochs: 100
  batch_size: 1024
  learning_rate: 0.1
  patience: 2
