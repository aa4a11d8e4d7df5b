# @package _global_
defaults:
  - override /model: lenet5

dataset:
  name: folder
  path: ???
  size: 32
  channels: 3
  train_size: null
  validation: 0.0
  pad: 0
  flip: false  # true if a mirrored image keeps its class
