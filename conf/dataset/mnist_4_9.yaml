defaults:
  - /source: mnist
  - _self_

name: mnist_4_9
title: "mnist:4vs9"
large: true
classes: [4, 9]
split: {kind: official, train_rows: 60000}
categories: one_hot
scale: pixels
