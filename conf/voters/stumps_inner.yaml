# Stumps as in Viallard's thesis: no cut at the minimum, and none on a constant feature. The ranges
# come from the rows that carry the bound, so the results say `certified` false.
name: stumps_inner
family: inner_stumps
split: same_rows
thresholds: 10 # for each feature
