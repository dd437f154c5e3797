# Two moons as in Viallard's thesis: evenly spaced angles and equal classes. Such rows are not
# independent, so the results say `certified` false.
name: moons_even
title: two moons
large: false
classes: null
split: {kind: shuffled, test_share: 0.16667} # 1,000 rows
categories: one_hot
scale: range
source: {name: moons, reader: even_moons, rows: 6000, noise: 0.02}
