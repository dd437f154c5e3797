# Its rows are dependent: they come from a few objects, at neighbouring angles.
defaults: [openml/table@_here_, _self_]
name: openml_sonar
table: sonar
source:
  openml: {id: 40}
  fingerprint: "82d4500d7528b352a72d67915202a71b6b25d3cbf98ad07cef915fd073dcc4c1"
