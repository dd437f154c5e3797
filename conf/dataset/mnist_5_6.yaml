defaults:
  - /source: mnist
  - _self_

name: mnist_5_6
title: "mnist:5vs6"
large: true
classes: [5, 6]
split: {kind: official, train_rows: 60000}
categories: one_hot
scale: pixels
