# @package _global_
defaults:
  - override /model: none
  - override /recipe: none
  - override /study: resonance

dataset:
  name: signal
  threshold: 1.0
  amplitude: 0.5  # of the sine wave, and of the two levels
