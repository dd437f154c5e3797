defaults: [openml/table@_here_, _self_]
name: openml_one_hundred_plants_shape
table: one-hundred-plants-shape
source:
  openml: {id: 1492}
  fingerprint: "0202f6f024be01f807f1adf5f60010180cf18b3f05ea8eabaf9f46981b41f6be"
