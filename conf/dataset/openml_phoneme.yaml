defaults: [openml/table@_here_, _self_]
name: openml_phoneme
table: phoneme
source:
  openml: {id: 1489}
  fingerprint: "97a996736f76ac2356f2b3a45435d163ce96c13132a8689825f1c38ec8ab4e48"
