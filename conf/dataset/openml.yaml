# Any classification set on OpenML: dataset=openml dataset.id=31
id: ???
target: null # the column of classes; null for OpenML's default
name: openml_${.id}
title: ${.name}
large: false
classes: null
split: {kind: shuffled, test_share: 0.2}
categories: one_hot
scale: none
source:
  name: openml_${..id}
  fingerprint: null
  openml:
    id: ${...id}
    target: ${...target}
