# @package _global_
defaults:
  - override /model: svm
  - override /recipe: none
  - override /study: dimension_noise

dataset:
  name: australian
  reader: {_target_: goodnoise.experiments.data.tabular.read_australian}
  files:
    - [uci/australian.dat, 3abe5af151afa50b999a9ba21cbc884e80d80a4050b716cf88b34a2e6ecb731c]
  url: https://archive.ics.uci.edu/ml/machine-learning-databases/statlog/australian
