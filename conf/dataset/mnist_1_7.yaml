defaults:
  - /source: mnist
  - _self_

name: mnist_1_7
title: "mnist:1vs7"
large: true
classes: [1, 7]
split: {kind: official, train_rows: 60000}
categories: one_hot
scale: pixels
