defaults: [openml/table@_here_, _self_]
name: openml_steel_plates_fault
table: steel-plates-fault
source:
  openml: {id: 1504}
  fingerprint: "9ddc494bb7d13bbc99fdf4251721ec764f0e643e36012e73241ae1731d4e36db"
