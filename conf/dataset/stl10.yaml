# @package _global_
defaults:
  - override /model: resnet_stl10

dataset:
  name: stl10
  train_size: null
  validation: 0.0
  pad: 12
  flip: true
  size: 96
  channels: 3
  classes: 10
  full_size: 5000
  reader: {_target_: goodnoise.experiments.data.formats.read_stl10}
  files:
    - [stl10_binary/train_X.bin, 918c2871b30a85fa023e0c44e0bee87f]
    - [stl10_binary/train_y.bin, 5a34089d4802c674881badbb80307741]
    - [stl10_binary/test_X.bin, 7f263ba9f9e0b06b93213547f721ac82]
    - [stl10_binary/test_y.bin, 36f9794fa4beb8a2c72628de14fa638e]
  url: http://ai.stanford.edu/~acoates/stl10
  archives:
    - [stl10_binary.tar.gz, 91f7769df0f17e558f3565bffb0c7dfb]
