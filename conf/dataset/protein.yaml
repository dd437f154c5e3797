# Never run: no complete copy was at hand, so there is no fingerprint, and no target lists it.
name: protein
title: protein
large: true
classes: null
split: {kind: stratified, test_share: 0.2}
categories: one_hot
scale: standard
source:
  name: protein
  fingerprint: null
  urls: [https://www.csie.ntu.edu.tw/~cjlin/libsvmtools/datasets/multiclass/]
  files: [protein.bz2, protein.t.bz2]
  layout: {format: libsvm}
