name: pixelate
_target_: goodnoise.regularizers.corruptions.pixelate
ratio: 1.0
fresh: false
severity: 3
