defaults: [openml/table@_here_, _self_]
name: openml_heart_statlog
table: heart-statlog
source:
  openml: {id: 53}
  fingerprint: "2ae7b530d0dab21be742163e95d8ad6f3c11df0d5cc12fd49b01530d1c451abf"
