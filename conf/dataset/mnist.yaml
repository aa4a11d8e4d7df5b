# @package _global_
defaults:
  - override /model: lenet

dataset:
  name: mnist
  train_size: null
  validation: 0.0
  pad: 2
  flip: false
  size: 28
  channels: 1
  classes: 10
  full_size: 60000
  reader: {_target_: goodnoise.experiments.data.formats.read_mnist}
  files:
    - [MNIST/raw/train-images-idx3-ubyte, 6bbc9ace898e44ae57da46a324031adb]
    - [MNIST/raw/train-labels-idx1-ubyte, a25bea736e30d166cdddb491f175f624]
    - [MNIST/raw/t10k-images-idx3-ubyte, 2646ac647ad5339dbf082846283269ea]
    - [MNIST/raw/t10k-labels-idx1-ubyte, 27ae3e4e09519cfbb04c329615203637]
  url: https://ossci-datasets.s3.amazonaws.com/mnist
  archives:
    - [MNIST/raw/train-images-idx3-ubyte.gz, f68b3c2dcbeaaa9fbdd348bbdeb94873]
    - [MNIST/raw/train-labels-idx1-ubyte.gz, d53e105ee54ea40749a09fcbcd1e9432]
    - [MNIST/raw/t10k-images-idx3-ubyte.gz, 9fb629c4189551a2d022fa330f9573f3]
    - [MNIST/raw/t10k-labels-idx1-ubyte.gz, ec29112dd5afa0611ce80d1b7f02629c]
