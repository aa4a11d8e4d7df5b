name: cutmix
_target_: goodnoise.regularizers.cutmix.CutMix
alpha: 1.0
probability: 0.5
search:
  probability: interval(0.1,1.0)
