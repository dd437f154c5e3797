defaults: [openml/table@_here_, _self_]
name: openml_first_order_theorem_proving
table: first-order-theorem-proving
source:
  openml: {id: 1475}
  fingerprint: "4c7cca7ae470a43caa838a4a9d8157321cc0f5117aef356aa7800387ee4b2d30"
