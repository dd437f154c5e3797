defaults: [openml/table@_here_, _self_]
name: openml_spambase
table: spambase
source:
  openml: {id: 44}
  fingerprint: "2c696a5ceda8451d3a2c03c4ddc8ccdaaaab178eb0b951eba48148247e05a67e"
