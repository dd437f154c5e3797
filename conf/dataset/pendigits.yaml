name: pendigits
title: pendigits
large: false
classes: null
split: {kind: stratified, test_share: 0.2}
categories: one_hot
scale: standard
source:
  name: pendigits
  fingerprint: 1b399740ab9142eee7a1127b81a7ae4fa8b22f28b64dea2fb739bf718f68b4b3
  urls: [https://www.csie.ntu.edu.tw/~cjlin/libsvmtools/datasets/multiclass/]
  files: [pendigits, pendigits.t]
  layout: {format: libsvm}
