# Any table of votes that `selfbound certify` reads, or votes or scores saved with NumPy:
# dataset=votes voters=given dataset.path=FILE dataset.target=COLUMN
# dataset=votes voters=given dataset.path=probs.npy dataset.labels=y.npy
path: ???
target: null # the column, or the array of a .npz file, that holds the true labels
labels: null # a .npy file of true labels
array: null # the array of votes, where a .npz file holds others too
abstain: null # the text that means no answer; '' if only empty cells do
options: {} # what cannot be detected, such as +dataset.options.ignore=[comment]
name: votes
title: ${.name}
large: false
classes: null # needed with `abstain`: rows without any answer go to the first
split: {kind: shuffled, test_share: 0.2}
categories: votes
scale: none
source:
  name: ${..name}
  reader: votes
  path: ${..path}
  target: ${..target}
  labels: ${..labels}
  array: ${..array}
  options: ${..options}
  abstain: ${..abstain}
