defaults:
  - /package@source.package: mlbench
  - _self_

name: shuttle
title: shuttle
large: false
classes: null
split: {kind: stratified, test_share: 0.2}
categories: one_hot
scale: standard
source:
  name: shuttle
  fingerprint: 767b38faa65b1f1e9aa60f02f162e86a3f381baa5fcf280bdca70d5536550227
  urls: [https://archive.ics.uci.edu/ml/machine-learning-databases/statlog/shuttle/]
  files: [shuttle.trn.Z, shuttle.tst]
  layout: {format: text, separator: " ", label: -1}
  package:
    members: [usr/lib/R/site-library/mlbench/data/Shuttle.rda]
    layout:
      format: rda
      relabel:
        Rad.Flow: "1"
        Fpv.Close: "2"
        Fpv.Open: "3"
        High: "4"
        Bypass: "5"
        Bpv.Close: "6"
        Bpv.Open: "7"
