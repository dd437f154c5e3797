defaults: [openml/table@_here_, _self_]
name: openml_yeast
table: yeast
source:
  openml: {id: 181}
  fingerprint: "3e2f196b4882eb8473108d83f49e9c37954e40cff2c642ee446e6ff36435386e"
