# @package _global_
defaults:
  - override /model: svm
  - override /recipe: none
  - override /study: dimension_noise

dataset:
  name: balance
  reader: {_target_: goodnoise.experiments.data.tabular.read_balance}
  files:
    - [uci/balance-scale.data, 5611187ef7345d807aa8ae22615945ade52a190537c0b1434bd44c3e877c5bb4]
  url: https://archive.ics.uci.edu/ml/machine-learning-databases/balance-scale
