# @package _global_
defaults:
  - override /model: svm
  - override /recipe: none
  - override /study: rectify

dataset:
  name: toy
  centres: [[0.3, 0.3], [0.7, 0.7]]
  variance: 0.01
  per_class: 100
