name: phishing
title: phishing
large: false
classes: null
split: {kind: stratified, test_share: 0.2}
categories: one_hot
scale: standard
source:
  name: phishing
  fingerprint: a79b09fae6bc8643e13ab635cc175cb0382c00f72366676b46eeeaf769c3ddb7
  urls: [https://www.csie.ntu.edu.tw/~cjlin/libsvmtools/datasets/binary/]
  files: [phishing]
  # Every entry is 0 or 1/√30, to however many digits a copy keeps.
  layout: {format: libsvm, indicators: true, relabel: {"-1": "0"}}
