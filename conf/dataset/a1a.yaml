name: a1a
title: a1a
large: false
classes: null
split: {kind: stratified, test_share: 0.2}
categories: one_hot
scale: standard
source:
  name: a1a
  fingerprint: 3377ba2d7703976610403d2e2e406188ccee40782a6936d5abb2f854f7e10011
  urls: [https://www.csie.ntu.edu.tw/~cjlin/libsvmtools/datasets/binary/]
  files: [a1a, a1a.t]
  # Features 120 to 123, four rare countries, occur in a1a.t alone, and not in every copy of it.
  layout: {format: libsvm, features: 119}
