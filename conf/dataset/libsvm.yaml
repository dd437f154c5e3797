# A LIBSVM file, plain or compressed: dataset=libsvm dataset.path=FILE dataset.name=NAME
path: ???
name: libsvm
title: ${.name}
large: false
classes: null
split: {kind: shuffled, test_share: 0.2}
categories: one_hot
scale: none
source:
  name: ${..name}
  reader: libsvm
  path: ${..path}
