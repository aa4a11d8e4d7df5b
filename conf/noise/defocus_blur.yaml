name: defocus_blur
_target_: goodnoise.regularizers.corruptions.defocus_blur
ratio: 1.0
fresh: false
severity: 3
