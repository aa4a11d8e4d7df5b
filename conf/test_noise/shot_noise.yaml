name: shot_noise
_target_: goodnoise.regularizers.corruptions.shot_noise
ratio: 1.0
severity: 3
