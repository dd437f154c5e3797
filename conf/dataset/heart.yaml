defaults:
  - /package@source.package: orange3
  - _self_

name: heart
title: heart
large: false
classes: [0, 1]
split: {kind: shuffled, test_share: 0.5}
categories: one_hot
scale: range
source:
  name: heart
  fingerprint: 3674b657b04219887abb3a9bfbb7db0ba25243a6ba18299e97afe97ed4ca013c
  urls: [https://archive.ics.uci.edu/ml/machine-learning-databases/heart-disease/]
  files: [processed.cleveland.data]
  layout:
    format: text
    label: -1
    drop_incomplete: true
    relabel: {"2": "1", "3": "1", "4": "1"} # any degree of disease
  openml: {id: 194}
  package:
    members: [Orange/datasets/heart_disease.tab]
    layout:
      recode:
        "1": {female: 0, male: 1}
        "2": {typical ang: 1, atypical ang: 2, non-anginal: 3, asymptomatic: 4}
        "6": {normal: 0, ST-T abnormal: 1, left vent hypertrophy: 2}
        "10": {upsloping: 1, flat: 2, downsloping: 3}
        "12": {normal: 3, fixed defect: 6, reversable defect: 7}
