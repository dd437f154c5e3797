defaults: [openml/table@_here_, _self_]
name: openml_hill_valley
table: hill-valley
source:
  openml: {id: 1479}
  fingerprint: "37180dde3151811d1cc98620ad313e251989c5132822ab35a4e3fbccbaf0a4c5"
