# @package _global_
defaults:
  - override /recipe: resnet_stl10

model:
  name: resnet_stl10
  _target_: goodnoise.models.ResNet
  depth: 18
  widths: [32, 64, 128, 256]
  stem_kernel: 7
  stem_stride: 2
  dropout: 0.5
  stages: [stages.0.*.first_half, stages.1.*.first_half, stages.2.*.first_half, stages.3.*.first_half]
  compile_after: 300
  compile_parts: [stem, stages.*.*]
