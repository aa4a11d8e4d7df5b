# @package _global_
defaults:
  - override /model: lda
  - override /recipe: none
  - override /study: rectify

dataset:
  name: toy_wide
  centres: [[0.3, 0.3], [1.3, 0.3]]
  variance: 0.01
  per_class: 100
