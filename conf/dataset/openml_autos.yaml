# Its rows are dependent: cars of one make are alike.
defaults: [openml/table@_here_, _self_]
name: openml_autos
table: autos
source:
  openml: {id: 9}
  fingerprint: "dff1bbf498d9a5a8d8a2bdb30005f42d3141d7600e54c1b14dd61e651159e7ee"
