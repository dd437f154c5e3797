defaults:
  - /source: fashion
  - _self_

name: fashion
title: fashion
large: true
classes: null
split: {kind: stratified, test_share: 0.2}
categories: one_hot
scale: standard
