defaults:
  - /source: letter
  - _self_

name: letter_o_q
title: "letter:OvsQ"
large: false
classes: [O, Q]
split: {kind: shuffled, test_share: 0.15}
categories: one_hot
scale: range
