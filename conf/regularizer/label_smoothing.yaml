name: label_smoothing
_target_: goodnoise.regularizers.label_smoothing.LabelSmoothing
smoothing: 0.1
search:
  smoothing: tag(log,interval(0.02,0.3))
