name: gaussian
_target_: goodnoise.regularizers.gaussian.GaussianNoise
sd: 0.1  # in the units of the preprocessed images
search:
  sd: tag(log,interval(0.02,0.5))
