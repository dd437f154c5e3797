name: svmguide1
title: svmguide1
large: false
classes: null
split: {kind: stratified, test_share: 0.2}
categories: one_hot
scale: standard
source:
  name: svmguide1
  fingerprint: 59adad46bfab008a23cc9f2f09fcecfaf0732ceb4cc24746c64c2c8acf6a2068
  urls: [https://www.csie.ntu.edu.tw/~cjlin/libsvmtools/datasets/binary/]
  files: [svmguide1, svmguide1.t]
  layout: {format: libsvm}
