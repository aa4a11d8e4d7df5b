name: occlusion
_target_: goodnoise.regularizers.image_noise.occlusion
ratio: 1.0
fresh: false
level: 0.1
