# @package _global_
defaults:
  - override /model: svm
  - override /recipe: none
  - override /study: dimension_noise

dataset:
  name: diabetes
  reader: {_target_: goodnoise.experiments.data.tabular.read_diabetes}
  # UCI has withdrawn this file, so there is nowhere to download it from, and tables go on without it.
  optional: true
  files:
    - [uci/pima-indians-diabetes.data, 06f5b7c2cd7bca686fda4f92eab5f61e7ff6426a9acefa2e3dda04fc54293cf5]
