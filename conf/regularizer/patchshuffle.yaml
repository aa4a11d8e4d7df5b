name: patchshuffle
epsilon: 0.05
patch: 2x2
layers: input
layer:
  _target_: goodnoise.regularizers.PatchShuffle
  patch_size: ${..patch}
  epsilon: ${..epsilon}
  permute: elements
on_input:
  per_channel: false  # a pixel's colours move together
search:
  epsilon: tag(log,interval(0.02,0.5))
  patch: 2x2,4x4
  layers: input,all
