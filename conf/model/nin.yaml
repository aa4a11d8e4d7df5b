# @package _global_
defaults:
  - override /recipe: nin

model:
  name: nin
  _target_: goodnoise.models.NetworkInNetwork
  stages: [block1, block2, block3]
  compile_after: 1000
