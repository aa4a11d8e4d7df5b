# @package _global_
defaults:
  - override /recipe: resnet_cifar

model:
  name: resnet110_modified
  _target_: goodnoise.models.ResNet
  depth: 110
  widths: [16, 32, 64]
  preactivation: false
  stages: [stages.0.*.first_half, stages.1.*.first_half, stages.2.*.first_half]
  compile_after: 300
  compile_parts: [stem, stages.*.*]
