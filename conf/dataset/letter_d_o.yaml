defaults:
  - /source: letter
  - _self_

name: letter_d_o
title: "letter:DvsO"
large: false
classes: [D, O]
split: {kind: shuffled, test_share: 0.15}
categories: one_hot
scale: range
