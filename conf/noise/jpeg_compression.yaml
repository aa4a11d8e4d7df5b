name: jpeg_compression
_target_: goodnoise.regularizers.corruptions.jpeg_compression
ratio: 1.0
fresh: false
severity: 3
