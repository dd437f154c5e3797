defaults: [openml/table@_here_, _self_]
name: openml_ionosphere
table: ionosphere
source:
  openml: {id: 59}
  fingerprint: "d50033290471017b8c587fb1ce677d6ec128acf320d5e91fe0d6e07b254252b5"
