# The solver of Network in Network's Caffe release.
name: nin
steps: 120000
epochs: null
batch_size: 128
lr: 0.1
momentum: 0.9
weight_decay: 0.0001
schedule: {length: 120000, factors: [[100000, 0.1]]}
multipliers:
  - {parameters: "*.bias", rate: 2, decay: 0}
  - {parameters: classifier.weight, rate: 0.1}
  - {parameters: classifier.bias, rate: 0.1, decay: 0}
preprocessing: {whiten: true}
pad: 0
flip: false
