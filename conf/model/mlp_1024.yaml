# @package _global_
defaults:
  - override /recipe: variational_noise

model:
  name: mlp_1024
  _target_: goodnoise.models.Perceptron
  widths: [1024, 1024]
  stages: [hidden.0, hidden.1]
  memory_gb: 1.5
