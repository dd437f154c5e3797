# A weight vector for each region of the input space: a copy of each stump for each leaf of a small
# tree, which abstains outside its leaf. Any family takes `regions`, as in +voters.regions=4.
name: specialists
family: stumps
thresholds: 10 # for each feature
regions: 8 # K; choosing it by its certificate needs a share of delta for each K tried
share: 0.1 # of the training rows give the regions and the ranges; the rest carry the certificate
