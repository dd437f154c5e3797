name: kernels
family: estimator
estimator:
  _target_: sklearn.svm.SVC
  C: 10
  gamma: 2
share: 0.5
n_voters: 30
bootstrap: 0.5
