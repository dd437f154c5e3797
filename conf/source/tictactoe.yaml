defaults:
  - /package: orange3
  - _self_

name: tictactoe
fingerprint: 7b3d4a8649c0b1d6efb941400ba2d6b4d3286b5d0c13abaf5c85be1e12c6ed30
urls: [https://archive.ics.uci.edu/ml/machine-learning-databases/tic-tac-toe/]
files: [tic-tac-toe.data]
layout: {format: text, label: -1}
openml: {id: 50}
package:
  members: [Orange/datasets/tic_tac_toe.tab]
  layout: {relabel: {p: positive, "n": negative}}
