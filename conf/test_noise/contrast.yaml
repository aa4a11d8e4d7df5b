name: contrast
_target_: goodnoise.regularizers.corruptions.contrast
ratio: 1.0
severity: 3
