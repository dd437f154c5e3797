defaults:
  - /package: mlbench
  - _self_

name: letter
fingerprint: 3afcaa94c936b0e4a3eb97e3bc71122b3cb685c2b9b646b245f6c0526182e73c
urls: [https://archive.ics.uci.edu/ml/machine-learning-databases/letter-recognition/]
files: [letter-recognition.data]
layout: {format: text, label: 0}
# No openml: its copy is shuffled.
package:
  members: [usr/lib/R/site-library/mlbench/data/LetterRecognition.rda]
  layout: {format: rda}
