name: zoom_blur
_target_: goodnoise.regularizers.corruptions.zoom_blur
ratio: 1.0
fresh: false
severity: 3
