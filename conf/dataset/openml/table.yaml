# What the 30 tables of task_lists.openml share. Each gives its `table`, OpenML id and fingerprint.
title: ${.table}
large: false
classes: null
split: {kind: shuffled, test_share: 0.2}
categories: one_hot
scale: none
source:
  name: ${..name}
  urls: ["https://raw.githubusercontent.com/datasets/openml-datasets/33fdb1a/data/${...table}/"]
  files: ["${...table}.csv"]
  folder: openml # where copies on this machine may lie together
  layout:
    format: text
    skip_lines: 1
    quote: "'"
    label: -1
    relabel: {"True": "true", "False": "false"}
