name: impulse_noise
_target_: goodnoise.regularizers.corruptions.impulse_noise
ratio: 1.0
fresh: false
severity: 3
