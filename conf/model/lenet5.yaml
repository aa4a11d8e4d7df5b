# @package _global_
defaults:
  - override /recipe: constant

model:
  name: lenet5
  _target_: goodnoise.models.LeNet5
  stages: [stage1, stage2]
  memory_gb: 2
