# Stumps as in Zantedeschi et al. (2021): the ranges come from the rows that carry the bound.
# The voters then depend on those rows, so the results say `certified` false.
name: stumps_published
family: stumps
split: same_rows
thresholds: 10 # for each feature
