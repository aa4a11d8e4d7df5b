# The "full" solver of Caffe's CIFAR-10 example.
name: caffe_full
steps: 70000
epochs: null
batch_size: 100
lr: 0.001
momentum: 0.9
weight_decay: 0.004
schedule: {length: 70000, factors: [[60000, 0.1], [65000, 0.01]]}
multipliers:
  - {parameters: "*.bias", rate: 2}
  - {parameters: conv3.bias, rate: 1}
  - {parameters: classifier.weight, decay: 250}
  - {parameters: classifier.bias, rate: 2, decay: 0}
preprocessing: {subtract: mean}
pad: 0
flip: false
