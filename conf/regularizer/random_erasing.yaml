name: random_erasing
_target_: goodnoise.regularizers.random_erasing.RandomErasing
probability: 0.5
min_area: 0.02
max_area: 0.4
min_aspect: 0.3
search:
  probability: interval(0.1,1.0)
