# Decision stumps with evenly spaced thresholds, each with its negation. Two classes.
name: stumps
family: stumps
thresholds: 10 # for each feature
share: 0.1 # of the training rows give the features' ranges; the rest carry the certificate
