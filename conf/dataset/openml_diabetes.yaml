defaults: [openml/table@_here_, _self_]
name: openml_diabetes
table: diabetes
source:
  openml: {id: 37}
  fingerprint: "0483ad58cf0e076859ce87bac0c6a892f331d7e75ccef6a23e2d865216c71a90"
