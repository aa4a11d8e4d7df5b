# The paper gives none: He et al.'s proportions over 205 epochs of STL-10, with no augmentation.
name: resnet_stl10
steps: 8000
epochs: null
batch_size: 128
lr: 0.1
momentum: 0.9
weight_decay: 0.0001
schedule: {length: 8000, factors: [[4000, 0.1], [6000, 0.01]]}
preprocessing: {subtract: mean, divide: 64}
pad: 0
flip: false
