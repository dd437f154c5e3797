defaults: [openml/table@_here_, _self_]
name: openml_mfeat_karhunen
table: mfeat-karhunen
source:
  openml: {id: 16}
  fingerprint: "60f597c93bbf3ed931c327e75cf073b1049cc3506e6c8248b88812b217ac0291"
