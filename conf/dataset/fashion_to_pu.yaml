defaults:
  - /source: fashion
  - _self_

name: fashion_to_pu
title: "fash:TOvsPU"
large: true
classes: [0, 2] # top, pullover
split: {kind: official, train_rows: 60000}
categories: one_hot
scale: pixels
