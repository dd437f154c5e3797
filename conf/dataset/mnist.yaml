defaults:
  - /source: mnist
  - _self_

name: mnist
title: mnist
large: true
classes: null
split: {kind: stratified, test_share: 0.2}
categories: one_hot
scale: standard
