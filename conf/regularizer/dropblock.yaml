name: dropblock
epsilon: 0.1
layers: input
layer:
  _target_: torchvision.ops.DropBlock2d
  p: ${..epsilon}
  block_size: 3
search:
  epsilon: tag(log,interval(0.02,0.3))
  layers: input,all
