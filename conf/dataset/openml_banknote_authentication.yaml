defaults: [openml/table@_here_, _self_]
name: openml_banknote_authentication
table: banknote-authentication
source:
  openml: {id: 1462}
  fingerprint: "713595e7b2e5343fc990205a65d584b1c7f376575261eca950ad8ecc9e92b447"
