# @package _global_
defaults:
  - override /model: svm
  - override /recipe: none
  - override /study: dimension_noise

dataset:
  name: cars
  reader: {_target_: goodnoise.experiments.data.tabular.read_cars}
  files:
    - [uci/auto-mpg.data, 48b830e11feee5572525f8f1691ddb9d38d3d7b7063edcd8fca672c2a5e17d8d]
  url: https://archive.ics.uci.edu/ml/machine-learning-databases/auto-mpg
