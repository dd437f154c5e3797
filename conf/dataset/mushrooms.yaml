name: mushrooms
title: mushrooms
large: false
classes: null
split: {kind: stratified, test_share: 0.2}
categories: first_seen
scale: standard
source:
  name: mushrooms
  fingerprint: 4206526e84d40e9c50067cc7ac310b1ec79b7f6ff19d2d5ceb16805a257a6ac8
  urls: [https://archive.ics.uci.edu/ml/machine-learning-databases/mushroom/]
  files: [agaricus-lepiota.data]
  layout: {format: text, label: 0}
