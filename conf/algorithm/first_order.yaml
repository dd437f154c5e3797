# Twice the Gibbs risk: "2r" in Table 1.
name: first_order
learn: first_order
solver: paper
paper:
  steps: ${if:${dataset.large},200,2000}
adam:
  epochs: 100
  batch_size: 1024
  learning_rate: 0.1
  patience: 2
