# Chebyshev-Cantelli with the split-kl inequality (Wu and Seldin 2022).
name: split_kl
learn: split_kl
