defaults:
  - /package@source.package: wildwood
  - _self_

name: sensorless
title: sensorless
large: false
classes: null
split: {kind: stratified, test_share: 0.2}
categories: one_hot
scale: standard
source:
  name: sensorless
  fingerprint: e0048501b46a0960b2ace8d0daa07758a30617fdbcc9c818d9b2741bceadc989
  urls: [https://archive.ics.uci.edu/ml/machine-learning-databases/00325/]
  files: [Sensorless_drive_diagnosis.txt]
  layout: {format: text, separator: " ", label: -1}
  package:
    members: [wildwood/datasets/data/sensorless.csv.gz]
