defaults: [openml/table@_here_, _self_]
name: openml_satimage
table: satimage
source:
  openml: {id: 182}
  fingerprint: "600b4c1f5c616ed07d9e0092c484b4ce286557fc0e88bd5e094cf85b0e904d28"
