# An unweighted vote of a few voters.
name: sparse
learn: sparse
