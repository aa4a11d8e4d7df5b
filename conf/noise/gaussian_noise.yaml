name: gaussian_noise
_target_: goodnoise.regularizers.corruptions.gaussian_noise
ratio: 1.0
fresh: false
severity: 3
