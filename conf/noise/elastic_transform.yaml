name: elastic_transform
_target_: goodnoise.regularizers.corruptions.elastic_transform
ratio: 1.0
fresh: false
severity: 3
