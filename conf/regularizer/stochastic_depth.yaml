name: stochastic_depth
_target_: goodnoise.regularizers.stochastic_depth.StochasticDepth
rate: 0.5  # at the last unit
branches: null
search:
  rate: interval(0.05,0.5)
