# @package _global_
defaults:
  - override /model: svm
  - override /recipe: none
  - override /study: dimension_noise

dataset:
  name: diabetes
  reader: {_target_: goodnoise.experiments.data.tabular.read_diabetes}
  # UCI has withdrawn this file. We rebuild it from OpenML's copy, and go on without it if that fails.
  fetcher: {_target_: goodnoise.experiments.data.tabular.fetch_diabetes}
  optional: true
  files:
    - [uci/pima-indians-diabetes.data, 06f5b7c2cd7bca686fda4f92eab5f61e7ff6426a9acefa2e3dda04fc54293cf5]
