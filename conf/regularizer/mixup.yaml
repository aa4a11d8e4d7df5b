name: mixup
_target_: goodnoise.regularizers.mixup.MixUp
alpha: 1.0
search:
  alpha: tag(log,interval(0.1,2.0))
