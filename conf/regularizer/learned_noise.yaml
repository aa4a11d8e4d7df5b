name: learned_noise
_target_: goodnoise.regularizers.learned_noise.LearnedNoise
label_scale: 0.01
weight_sd: 0.002
control: none
search:
  weight_sd: tag(log,interval(0.002,0.03))
