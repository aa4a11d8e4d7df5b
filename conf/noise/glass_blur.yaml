name: glass_blur
_target_: goodnoise.regularizers.corruptions.glass_blur
ratio: 1.0
fresh: false
severity: 3
