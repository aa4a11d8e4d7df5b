# @package _global_
defaults:
  - override /model: svm
  - override /recipe: none
  - override /study: rectify

dataset:
  name: iris
  reader: {_target_: goodnoise.experiments.data.tabular.read_iris}
  project: true  # scale to [0, 1], then keep two principal components
