# Four times the joint error (Masegosa et al. 2020): "Masegosa" in Table 1.
name: tandem
learn: tandem
solver: paper
adam:
  epochs: 100
  batch_size: 1024
  learning_rate: 0.1
  patience: 2
