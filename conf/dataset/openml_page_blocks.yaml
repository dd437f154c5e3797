defaults: [openml/table@_here_, _self_]
name: openml_page_blocks
table: page-blocks
source:
  openml: {id: 30}
  fingerprint: "e380e737679e692e1ca844e0aecd6e3f3481eeafc396b5f92fd4b82c1ce40799"
