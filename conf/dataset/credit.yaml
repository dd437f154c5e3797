defaults:
  - /package@source.package: orange3
  - _self_

name: credit
title: credit
large: false
classes: ["+", "-"]
split: {kind: shuffled, test_share: 0.5}
categories: one_hot
scale: range
source:
  name: credit
  fingerprint: b405180e43b635670895cf14ac640f002f57de895a664f6dffa3524d50740e38
  urls: [https://archive.ics.uci.edu/ml/machine-learning-databases/credit-screening/]
  files: [crx.data]
  layout: {format: text, label: -1, drop_incomplete: true}
  openml: {id: 29}
  package:
    members: [Orange/datasets/crx.tab]
