name: uniform
_target_: goodnoise.regularizers.image_noise.uniform
ratio: 1.0
fresh: false
low: 0.0
high: 1.0
