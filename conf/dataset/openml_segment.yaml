defaults: [openml/table@_here_, _self_]
name: openml_segment
table: segment
source:
  openml: {id: 36}
  fingerprint: "6ffe41b96894405e0d28d2ed115f9047e0d0a2ebbf3f900dd731a640717527da"
