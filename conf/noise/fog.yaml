name: fog
_target_: goodnoise.regularizers.corruptions.fog
ratio: 1.0
fresh: false
severity: 3
