name: salt_pepper
_target_: goodnoise.regularizers.image_noise.salt_pepper
ratio: 1.0
fresh: false
level: 0.3
