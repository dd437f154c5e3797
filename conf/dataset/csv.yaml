# Any table that `selfbound fit` reads: dataset=csv dataset.path=FILE
path: ??? # in a sweep or a grid also a folder, which gives a task for each table
target: null # the column of classes; null for the last
options: {} # what cannot be detected, such as +dataset.options.sheet=Results
name: csv
title: ${.name}
large: false
classes: null
split: {kind: shuffled, test_share: 0.2}
categories: one_hot
scale: none
source:
  name: ${..name}
  reader: table
  path: ${..path}
  target: ${..target}
  options: ${..options}
