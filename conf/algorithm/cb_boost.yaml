# CB-Boost (Bauvin et al. 2020), with the lacasse certificate. Two classes.
name: cb_boost
learn: cb_boost
options:
  steps: 200 # the first voter and 199 additions
