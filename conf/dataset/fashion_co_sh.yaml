defaults:
  - /source: fashion
  - _self_

name: fashion_co_sh
title: "fash:COvsSH"
large: true
classes: [4, 6] # coat, shirt
split: {kind: official, train_rows: 60000}
categories: one_hot
scale: pixels
