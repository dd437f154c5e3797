defaults: [openml/table@_here_, _self_]
name: openml_soybean
table: soybean
source:
  openml: {id: 42}
  fingerprint: "44f7906d0ff7a09c8f864672b186b63bf80e866ec827627d8503b3fe2ecbec2b"
