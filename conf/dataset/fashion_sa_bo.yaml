defaults:
  - /source: fashion
  - _self_

name: fashion_sa_bo
title: "fash:SAvsBO"
large: true
classes: [5, 9] # sandal, ankle boot
split: {kind: official, train_rows: 60000}
categories: one_hot
scale: pixels
