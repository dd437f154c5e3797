defaults: [openml/table@_here_, _self_]
name: openml_pc1
table: pc1
source:
  openml: {id: 1068}
  fingerprint: "698f4c484a4e43ed2138de1438d544b0ba5653775e49eb972dfa092dc569e3fc"
