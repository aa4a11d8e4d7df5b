# @package _global_
defaults:
  - override /model: lenet5

dataset:
  name: folder
  path: ???
  train_dir: auto  # the folder of each split under `path`; `auto` looks for its usual names
  validation_dir: auto
  test_dir: auto
  size: ${oc.select:model.scale_to,32}  # a model of timm has a size of its own
  fit: crop  # or pad, or stretch
  pixel_range: null  # black and white in images of more than 8 bits, such as [0, 4095]
  channels: 3
  train_size: null
  validation: 0.0
  pad: 0
  flip: false  # true if a mirrored image keeps its class
