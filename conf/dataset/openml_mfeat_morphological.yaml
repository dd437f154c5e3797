defaults: [openml/table@_here_, _self_]
name: openml_mfeat_morphological
table: mfeat-morphological
source:
  openml: {id: 18}
  fingerprint: "1e69cf5f8c7d7c4501cb9e7255c316890cb45d1c2a4db0cc303cae500c6fff59"
