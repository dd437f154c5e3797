# The same arrays as wdbc, from the copy that scikit-learn ships: no download.
name: wdbc_sklearn
title: wdbc
large: false
classes: [M, B]
split: {kind: shuffled, test_share: 0.5}
categories: one_hot
scale: range
source: {name: wdbc_sklearn, reader: sklearn_wdbc}
