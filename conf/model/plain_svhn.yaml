# @package _global_
defaults:
  - override /recipe: caffe_full

model:
  name: plain_svhn
  _target_: goodnoise.models.PlainSVHN
  stages: [conv1, conv2, conv3]
  compile_after: 3000
  memory_gb: 2
