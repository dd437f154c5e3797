defaults: [openml/table@_here_, _self_]
name: openml_ilpd
table: ilpd
source:
  openml: {id: 1480}
  fingerprint: "e07dee35654da25cc46f8878be7475065109878e24d3eea70c8c8f7c0b7aa704"
