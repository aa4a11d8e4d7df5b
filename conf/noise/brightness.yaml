name: brightness
_target_: goodnoise.regularizers.corruptions.brightness
ratio: 1.0
fresh: false
severity: 3
