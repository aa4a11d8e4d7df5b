# The solver of Caffe's MNIST example.
name: caffe_lenet
steps: 10000
epochs: null
batch_size: 64
lr: 0.01
momentum: 0.9
weight_decay: 0.0005
schedule: {length: 10000, gamma: 0.0001, power: 0.75}
multipliers:
  - {parameters: "*.bias", rate: 2}
preprocessing: {divide: 256}
pad: 0
flip: false
