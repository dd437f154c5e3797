defaults:
  - /source: tictactoe
  - _self_

name: tictactoe
title: tictactoe
large: false
classes: [positive, negative]
split: {kind: shuffled, test_share: 0.5}
categories: {x: 0, b: 0.5, o: 1}
scale: range
