# LIBSVM's training file alone, as the follow-up papers load it. No package carries it.
name: cod_rna
title: cod-rna
large: false
classes: null
split: {kind: stratified, test_share: 0.2}
categories: one_hot
scale: standard
source:
  name: cod-rna
  fingerprint: e5d08f45086d6ba0d9f4eb0f52e943e0a72a9aedd89bc83332b6d2dde0af8be9
  urls: [https://www.csie.ntu.edu.tw/~cjlin/libsvmtools/datasets/binary/]
  files: [cod-rna]
  layout: {format: libsvm}
