# Its rows are dependent: they are one recording, in order of time.
defaults: [openml/table@_here_, _self_]
name: openml_eeg_eye_state
table: eeg-eye-state
source:
  openml: {id: 1471}
  fingerprint: "deb3766de54f44f5a7d4867ff947d636734b293d6a110148772106731aeab02c"
