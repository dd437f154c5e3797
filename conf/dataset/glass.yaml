defaults:
  - /package@source.package: orange3
  - _self_

name: glass
title: glass
large: false
classes: [[1, 2, 3], [5, 6, 7]]
split: {kind: shuffled, test_share: 0.5}
categories: one_hot
scale: range
source:
  name: glass
  fingerprint: bf03294f03b0ca7d46981c9328871af5060b320fb6b2472f4276a276c0fc5e7d
  urls: [https://archive.ics.uci.edu/ml/machine-learning-databases/glass/]
  files: [glass.data]
  layout: {format: text, label: -1, drop: [0]}
  # No openml: its copy is shuffled.
  package:
    members: [Orange/datasets/glass.tab]
