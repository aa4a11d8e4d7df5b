# @package _global_
budget: smoke
dataset:
  generated: true
recipe:
  steps: 3
  batch_size: 4
