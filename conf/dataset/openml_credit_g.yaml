defaults: [openml/table@_here_, _self_]
name: openml_credit_g
table: credit-g
source:
  openml: {id: 31}
  fingerprint: "63478a0633013dcc340ce42ab72dc3853b708269fa23f4d02371598583dcd1d3"
