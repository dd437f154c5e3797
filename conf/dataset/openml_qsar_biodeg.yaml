defaults: [openml/table@_here_, _self_]
name: openml_qsar_biodeg
table: qsar-biodeg
source:
  openml: {id: 1494}
  fingerprint: "3b138a9b12994fe9b8f4d17372dfe8c05160fa5590f17b6a7b9d6c669bd699aa"
