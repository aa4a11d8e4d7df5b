name: motion_blur
_target_: goodnoise.regularizers.corruptions.motion_blur
ratio: 1.0
fresh: false
severity: 3
