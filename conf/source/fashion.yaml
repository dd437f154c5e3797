defaults:
  - /package: fashion_mnist
  - _self_

name: fashion
fingerprint: 35766083f9d4f5be00af76f0bb1ecd815e0617ca87642e342e407994a6f52e71
urls: [https://github.com/zalandoresearch/fashion-mnist/raw/master/data/fashion/]
files:
  - train-images-idx3-ubyte.gz
  - train-labels-idx1-ubyte.gz
  - t10k-images-idx3-ubyte.gz
  - t10k-labels-idx1-ubyte.gz
layout: {format: idx}
openml: {id: 40996, layout: {label: -1}}
package:
  members:
    - usr/share/datasets/fashion-mnist/train-images-idx3-ubyte.gz
    - usr/share/datasets/fashion-mnist/train-labels-idx1-ubyte.gz
    - usr/share/datasets/fashion-mnist/t10k-images-idx3-ubyte.gz
    - usr/share/datasets/fashion-mnist/t10k-labels-idx1-ubyte.gz
