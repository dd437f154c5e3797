name: haberman
title: haberman
large: false
classes: null
split: {kind: stratified, test_share: 0.2}
categories: one_hot
scale: standard
source:
  name: haberman
  fingerprint: a3e6ba53c5dc3ceb13e54603c4134c4447da9c4227a0f2c430adfba23895cb3e
  urls: [https://archive.ics.uci.edu/ml/machine-learning-databases/haberman/]
  files: [haberman.data]
  layout: {format: text, label: -1}
