# tictactoe as the follow-up papers code and split it.
defaults:
  - /source: tictactoe
  - _self_

name: tictactoe_ordinal
title: tictactoe
large: false
classes: null
split: {kind: stratified, test_share: 0.2}
categories: first_seen
scale: standard
