defaults: [openml/table@_here_, _self_]
name: openml_cmc
table: cmc
source:
  openml: {id: 23}
  fingerprint: "7e28bcbcae1192343b0ab008192a986e07a6afc68bf5c6edef8aaa06be8f5e28"
