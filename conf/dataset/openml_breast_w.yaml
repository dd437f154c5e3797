defaults: [openml/table@_here_, _self_]
name: openml_breast_w
table: breast-w
source:
  openml: {id: 15}
  fingerprint: "8758a673ff9d78ad55de32274731199658d192f51d8f1a0761cb553be42549cf"
