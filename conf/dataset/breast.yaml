# @package _global_
defaults:
  - override /model: svm
  - override /recipe: none
  - override /study: dimension_noise

dataset:
  name: breast
  reader: {_target_: goodnoise.experiments.data.tabular.read_breast}
  files:
    - [uci/breast-cancer-wisconsin.data, 402c585309c399237740f635ef9919dc512cca12cbeb20de5e563a4593f22b64]
  url: https://archive.ics.uci.edu/ml/machine-learning-databases/breast-cancer-wisconsin
