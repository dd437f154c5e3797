defaults:
  - /package@source.package: orange3
  - _self_

name: usvotes
title: usvotes
large: false
classes: [republican, democrat]
split: {kind: shuffled, test_share: 0.5}
categories: one_hot
scale: range
source:
  name: usvotes
  fingerprint: 1690509dc2d40c2c8f762dbdd1bba7a0a7a13f60052fe4c1a1b69ce055b51510
  urls: [https://archive.ics.uci.edu/ml/machine-learning-databases/voting-records/]
  files: [house-votes-84.data]
  layout: {format: text, label: 0}
  openml: {id: 56, layout: {label: -1}}
  package:
    members: [Orange/datasets/voting.tab]
