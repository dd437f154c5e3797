# Nearest neighbours. Copy this file, and name any scikit-learn classifier as the _target_.
name: knn
family: estimator
estimator:
  _target_: sklearn.neighbors.KNeighborsClassifier
  n_neighbors: 5
n_voters: 25
bootstrap: 0.5 # size of each voter's sample, as a share of the voters' rows; null: all rows
features: 0.5 # share of the features that each voter draws
share: 0.5 # of the training rows grow the voters; the rest carry the certificate
