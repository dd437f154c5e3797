# Drawn anew for each seed.
name: moons
title: two moons
large: false
classes: null
split: {kind: shuffled, test_share: 0.5}
categories: one_hot
scale: standard
source: {name: moons, reader: moons, rows: 2000, noise: 0.05}
