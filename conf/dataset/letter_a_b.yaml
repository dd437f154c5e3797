defaults:
  - /source: letter
  - _self_

name: letter_a_b
title: "letter:AvsB"
large: false
classes: [A, B]
split: {kind: shuffled, test_share: 0.15}
categories: one_hot
scale: range
