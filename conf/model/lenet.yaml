# @package _global_
defaults:
  - override /recipe: caffe_lenet

model:
  name: lenet
  _target_: goodnoise.models.LeNet
  stages: [stage1, stage2]
  memory_gb: 1.5
