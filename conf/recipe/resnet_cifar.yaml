# He et al.'s schedule for 110 layers, with its warm-up.
name: resnet_cifar
steps: 64000
epochs: null
batch_size: 128
lr: 0.1
momentum: 0.9
weight_decay: 0.0001
schedule: {length: 64000, factors: [[0, 0.1], [400, 1], [32000, 0.1], [48000, 0.01]]}
preprocessing: {subtract: mean, divide: 64}
pad: ${dataset.pad}
flip: ${dataset.flip}
