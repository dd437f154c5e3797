# A sorted list of chess positions, not a sample.
defaults: [openml/table@_here_, _self_]
name: openml_kr_vs_kp
table: kr-vs-kp
source:
  openml: {id: 3}
  fingerprint: "6ee0d1091b7bffc370134e4752414fde3f7e7ce962670b0705a26a836c2f9871"
