# @package _global_
defaults:
  - override /model: svm
  - override /recipe: none
  - override /study: rectify

dataset:
  name: wine
  reader: {_target_: goodnoise.experiments.data.tabular.read_wine}
  project: true  # scale to [0, 1], then keep two principal components
