# @package _global_
defaults:
  - override /model: plain_svhn

dataset:
  name: svhn
  train_size: null
  validation: 0.0
  pad: 0
  flip: false
  size: 32
  channels: 3
  classes: 10
  full_size: 73257
  reader: {_target_: goodnoise.experiments.data.formats.read_svhn}
  files:
    - [train_32x32.mat, e26dedcc434d2e4c54c9b2d4a06d8373]
    - [test_32x32.mat, eb5a983be6a315427106f1b164d9cef3]
  url: http://ufldl.stanford.edu/housenumbers
