# Chebyshev-Cantelli with the tandem loss (Wu et al. 2021).
name: cctnd
learn: cctnd
