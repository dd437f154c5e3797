defaults: [openml/table@_here_, _self_]
name: openml_vehicle
table: vehicle
source:
  openml: {id: 54}
  fingerprint: "f6cf0447a040af4b96334187244dc59269199a2f4895d3e19a4f571f4f7cb2a9"
