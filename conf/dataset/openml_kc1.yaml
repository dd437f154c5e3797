defaults: [openml/table@_here_, _self_]
name: openml_kc1
table: kc1
source:
  openml: {id: 1067}
  fingerprint: "aa9297c223731ecf038787958b64f2ab5267652474d22946a3da55d84b4c8e16"
