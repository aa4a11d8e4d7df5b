name: cutout
_target_: goodnoise.regularizers.cutout.Cutout
size: 0.5  # of the image's side
search:
  size: interval(0.15,0.7)
