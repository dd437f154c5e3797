defaults:
  - /package@source.package: orange3
  - _self_

name: wdbc
title: wdbc
large: false
classes: [M, B]
split: {kind: shuffled, test_share: 0.5}
categories: one_hot
scale: range
source:
  name: wdbc
  fingerprint: 8f5d79a648103386fb1a306a020f511c62b0f5c1748314b814680d02b3d9e376
  urls: [https://archive.ics.uci.edu/ml/machine-learning-databases/breast-cancer-wisconsin/]
  files: [wdbc.data]
  layout: {format: text, label: 1, drop: [0]}
  # No openml: its copy has six values rounded.
  package:
    members: [Orange/datasets/wdbc.tab]
