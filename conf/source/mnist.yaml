defaults:
  - /package: mnist_data
  - _self_

name: mnist
fingerprint: 08c0f0e631becd81d7ab78b3b57d96af5442b9943706148aacbecae2b72ed405
urls:
  - https://ossci-datasets.s3.amazonaws.com/mnist/
  - http://yann.lecun.com/exdb/mnist/ # the authors' own site, which no longer serves the files
files:
  - train-images-idx3-ubyte.gz
  - train-labels-idx1-ubyte.gz
  - t10k-images-idx3-ubyte.gz
  - t10k-labels-idx1-ubyte.gz
layout: {format: idx}
openml: {id: 554, layout: {label: -1}}
package:
  members:
    - package/data/train-images-idx3-ubyte
    - package/data/train-labels-idx1-ubyte
    - package/data/t10k-images-idx3-ubyte
    - package/data/t10k-labels-idx1-ubyte
