# One draw from the learned Dirichlet distribution; `draw` numbers the repetitions.
name: dirichlet_draw
learn: dirichlet_draw
