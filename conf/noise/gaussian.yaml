name: gaussian
_target_: goodnoise.regularizers.image_noise.gaussian
ratio: 1.0
fresh: false
mean: 0.5
sd: 0.5
