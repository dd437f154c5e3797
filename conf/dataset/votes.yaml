# Any table of votes that `selfbound certify` reads:
# dataset=votes voters=given dataset.path=FILE dataset.target=COLUMN
path: ???
target: ???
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
  options: ${..options}
  abstain: ${..abstain}
