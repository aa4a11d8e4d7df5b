# @package _global_
defaults:
  - override /recipe: variational_noise

model:
  name: softmax_regression
  _target_: goodnoise.models.Perceptron
  memory_gb: 1.5
