# The heads of one network, trained together with their weights.
name: network
family: network
share: 0.5 # of the training rows train the network; the rest carry the certificate
heads: 25
image: auto # [height, width] or [channels, height, width]; null: a table; auto: by the source
channels: [[16], [32, 32], [32]] # images: the convolutions; each inner list halves the sides
hidden: [96] # the dense layers
loss: cross_entropy # or a bound of selfbound.torch, such as the C-bound `lacasse`
warm_up: 0.3 # share of the steps that use cross-entropy before a bound takes over
concentration: 1000 # the prior is the trained weights times this; null: the uniform prior
epochs: 22
batch_size: 96
learning_rate: 0.008 # the peak of one cycle
weight_decay: 0.05
smoothing: 0.05 # of the labels, in the cross-entropy
shift: 2 # images: at most this many pixels,
rotation: 12 # degrees,
zoom: 0.12 # and this share of each side
device: cpu
