# Chebyshev-Cantelli with the PAC-Bayes-Bennett inequality (Wu et al. 2021).
name: ccpbb
learn: ccpbb
